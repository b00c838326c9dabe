package template

import (
	"regexp"
	"strings"
)

type kind int

const (
	literal kind = iota
	placeholder
	lookalike // Text between double braces that is no name, such as {{ a }} or {{a-b}}.
)

// part is a stretch of a template.
type part struct {
	kind kind
	text string // With its braces, unless it is a literal.
	line int
}

func (p part) name() string { return p.text[2 : len(p.text)-2] }

var (
	namePattern   = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)
	markerPattern = regexp.MustCompile(`\{\{(?:"([{}]+)"|[^{}\n]+)\}\}`)
	// A last brace could pair with the first of whatever comes next.
	bracesPattern = regexp.MustCompile(`\{\{+|\{$`)
)

func isName(s string) bool { return namePattern.MatchString(s) }

func parse(text string) []part {
	var parts []part
	end, line := 0, 1
	for _, m := range markerPattern.FindAllStringSubmatchIndex(text, -1) {
		before := text[end:m[0]]
		end, line = m[1], line+strings.Count(before, "\n")
		p := part{kind: lookalike, text: text[m[0]:m[1]], line: line}
		if m[2] >= 0 {
			p.kind, p.text = literal, text[m[2]:m[3]]
		} else if isName(p.name()) {
			p.kind = placeholder
		}
		parts = append(parts, part{text: before}, p)
	}
	return append(parts, part{text: text[end:]})
}

// Escape returns a template that renders as exactly text. It stays so when it
// is joined with placeholders and other escaped text.
func Escape(text string) string { return bracesPattern.ReplaceAllString(text, `{{"$0"}}`) }
