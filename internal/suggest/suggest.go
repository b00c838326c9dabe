// Package suggest finds the name that a misspelt one was meant to be.
package suggest

import (
	"fmt"
	"strings"
)

// maxLen bounds the quadratic comparison; nobody types a longer name.
const maxLen = 128

// Hint returns `; did you mean "name"?` for the known name that is closest to
// word, or "" if none is close. Case, "_" and "-" make no difference, and the
// first of equally close names wins.
func Hint(word string, known []string) string {
	if len(word) > maxLen {
		return ""
	}
	typed := fold(word)
	best, limit := "", min(max(len(typed)/3, 1), 3)
	for _, name := range known {
		folded := fold(name)
		if name == word || len(folded) > len(typed)+limit {
			continue
		}
		if d := distance(typed, folded); d <= limit && d < max(len(typed), len(folded)) {
			best, limit = name, d-1
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

func fold(s string) []rune {
	return []rune(strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(s, "_", ""), "-", "")))
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func distance(a, b []rune) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			replace := last[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}
