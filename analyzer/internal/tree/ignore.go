package tree

import (
	"slices"
	"strings"

	"github.com/steward/steward/internal/gitignore"
)

func (t *Tree) parsePatterns(outer *gitignore.Patterns, d *Dir, text string) *gitignore.Patterns {
	ps, whole := outer.With(d.Path, text)
	if !whole {
		t.Warn("too_large", d.Path, "has more than the limit of %d ignore patterns; the rest do not apply", gitignore.MaxPatterns)
	}
	return ps
}

// marked returns, in the form of .gitignore, what a .gitattributes file gives a mark.
func marked(text, mark string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if !strings.Contains(line, mark) {
			continue
		}
		words := strings.Fields(line)
		if slices.Contains(words, mark) || slices.Contains(words, mark+"=true") {
			b.WriteString(words[0] + "\n")
		} else if slices.Contains(words, "-"+mark) || slices.Contains(words, mark+"=false") {
			b.WriteString("!" + words[0] + "\n")
		}
	}
	return b.String()
}
