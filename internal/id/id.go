// Package id makes and checks the identifiers of stored records.
package id

import (
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"
)

// MaxLen is the length of the longest id that a caller may choose.
const MaxLen = 128

const alphabet = "0123456789abcdefghjkmnpqrstvwxyz"

// New returns prefix, an underscore and 24 characters that sort by the given
// time to the millisecond, so that new records land at the end of an index.
func New(prefix string, now time.Time) string {
	var b [17]byte
	binary.BigEndian.PutUint64(b[:], uint64(now.UnixMilli()))
	_, _ = rand.Read(b[8:]) // It never fails.
	return prefix + "_" + encoding.EncodeToString(b[2:])
}

// Series returns n new ids in rising order.
func Series(prefix string, now time.Time, n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = New(prefix, now)
	}
	slices.Sort(ids)
	return ids
}

var encoding = base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)

// Check returns an error unless s is a plain name: safe as a file name, a URL
// path segment and a command-line argument.
func Check(s string) error {
	if s == "" {
		return errors.New("is empty")
	}
	if len(s) > MaxLen {
		return fmt.Errorf("is longer than the limit of %d characters", MaxLen)
	}
	for i, r := range s {
		alnum := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		if !alnum && (i == 0 || r != '-' && r != '_' && r != '.') {
			return fmt.Errorf(`%q is not a plain name: start with a letter or digit, then use letters, digits, "-", "_" and "."`, s)
		}
	}
	return nil
}
