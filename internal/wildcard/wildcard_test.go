package wildcard_test

import (
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/wildcard"
)

// words returns every text of at most n of the letters.
func words(letters string, n int) []string {
	all := []string{""}
	for i := 0; len(all[i]) < n; i++ {
		for _, r := range letters {
			all = append(all, all[i]+string(r))
		}
	}
	return all
}

func TestNamesAgreesWithTryingEveryName(t *testing.T) {
	patterns, names := words("ab?*", 4), words("ab", 6)
	matches := map[string][2]uint64{} // A bit for each name.
	for _, p := range patterns {
		var bits [2]uint64
		for i, name := range names {
			if ok, _ := path.Match(p, name); ok {
				bits[i/64] |= 1 << (i % 64)
			}
		}
		matches[p] = bits
	}
	for a, x := range matches {
		for b, y := range matches {
			require.Equal(t, x[0]&y[0]|x[1]&y[1] != 0, wildcard.Names(wildcard.Tokens(a), wildcard.Tokens(b)), "%q and %q", a, b)
		}
	}
}

func TestPathsKeepsItsSidesInOrder(t *testing.T) {
	ordered := func(x, y string) bool { return x == "a" && y == "b" }
	for _, a := range [][]string{{"a"}, {"a", "**"}, {"**", "a"}} {
		for _, b := range [][]string{{"b"}, {"b", "**"}, {"**", "b"}} {
			assert.True(t, wildcard.Paths(a, b, ordered), "%q and %q", a, b)
		}
	}
}
