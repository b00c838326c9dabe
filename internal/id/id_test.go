package id_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/id"
)

func TestNewSortsByTimeAndNeverRepeats(t *testing.T) {
	now := time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)
	last := ""
	for i := range 2000 {
		at := now.Add(time.Duration(i*i) * time.Millisecond)
		next := id.New("run", at)
		require.Greater(t, next, last)
		require.NotEqual(t, next, id.New("run", at))
		require.NoError(t, id.Check(next))
		last = next
	}
	assert.Regexp(t, `^run_[0-9a-z]{24}$`, last)
}

func TestCheck(t *testing.T) {
	for _, good := range []string{"a", "9", "Daily-digest_v1.2", strings.Repeat("a", id.MaxLen)} {
		assert.NoError(t, id.Check(good))
	}
	for _, bad := range []string{"..", ".a", "-rf", "a/b", `a\b`, "a b", "a:b", "é", "a\n", "a\xff"} {
		assert.ErrorContains(t, id.Check(bad), "is not a plain name", bad)
	}
	assert.EqualError(t, id.Check(""), "is empty")
	assert.ErrorContains(t, id.Check(strings.Repeat("a", id.MaxLen+1)), "limit of 128")
}
