// Package mermaid keeps users' text from being read as Mermaid, Markdown or HTML in a diagram.
package mermaid

import (
	"fmt"
	"strings"
	"unicode"
)

// Escape returns text for a quoted label, with an entity for each character
// that is neither part of a word nor in plain.
func Escape(text, plain string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.L, unicode.M, unicode.N) || strings.ContainsRune(plain, r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
