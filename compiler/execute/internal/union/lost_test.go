package union

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLost(t *testing.T) {
	for name, c := range map[string]struct {
		base, side, other, result string
		want                      []string
	}{
		"both kept":                  {"x", "a", "b", "b\n  a\r\n", nil},
		"edits of one line combined": {"old(x)", "old(x, y)", "new(x)", "new(x, y)", nil},
		"other taken":                {"n = 1", "n = 2", "n = 3", "n = 3", []string{`"n = 2"`}},
		"other taken and reworded":   {"n = 1", "n = 2", "n = 3", "n = 3 // Merged.", []string{`"n = 2"`}},
		"clean change dropped":       {"x\nmid", "a\nmid\nend", "b\nmid", "a\nb\nmid", []string{`"end"`}},
		"line that is elsewhere too": {"f()\nx", "f()\nf()", "f()\nb", "f()\nb", []string{`"f()"`}},
		"removal undone":             {"x\ngone", "a", "b\ngone", "a\nb\ngone", []string{`removal of "gone"`}},
		"removal overruled":          {"k\nx", "k", "k\nb", "k\nb", []string{`removal of "x"`}},
	} {
		assert.Equal(t, c.want, Lost(c.base, c.side, c.other, c.result), name)
	}
}
