// Package cursor pages through records that are numbered as they are stored,
// newest first, so that every store hands out and refuses cursors alike.
package cursor

import (
	"math"
	"strconv"

	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
)

// Before returns the number below which the page lies.
func Before(p store.Paging) (int64, error) {
	if p.Cursor == "" {
		return math.MaxInt64, nil
	}
	seq, err := strconv.ParseInt(p.Cursor, 10, 64)
	if err != nil || seq <= 0 {
		return 0, invalid.Field("cursor", "%q did not come from this listing", p.Cursor)
	}
	return seq, nil
}

// After returns the cursor of the page that follows record seq.
func After(seq int64) string { return strconv.FormatInt(seq, 10) }
