package graph

import (
	"fmt"
	"strings"
	"unicode"
)

const maxRows = 50 // Of one table or list.

// markdown builds a page. Whatever comes from the repository goes through code.
type markdown struct{ strings.Builder }

func (m *markdown) paragraph(format string, args ...any) { fmt.Fprintf(m, format+"\n\n", args...) }

// section writes a heading and its lines, or nothing if there are no lines.
func (m *markdown) section(title, head string, lines []string) {
	if len(lines) == 0 {
		return
	}
	m.paragraph("## %s", title)
	m.paragraph("%s%s", head, strings.Join(lines[:min(len(lines), maxRows)], "\n"))
	if len(lines) > maxRows {
		m.paragraph("And %d more.", len(lines)-maxRows)
	}
}

func header(names ...string) string {
	return row(names...) + "\n" + strings.Repeat("|---", len(names)) + "|\n"
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |"
}

// code makes a code span of each text, on one line.
func code(texts ...string) string {
	var spans []string
	for _, text := range texts[:min(len(texts), maxRows)] {
		if text == "" {
			continue
		}
		text = strings.Map(func(r rune) rune {
			if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
				return ' '
			}
			return r
		}, text)
		ticks := "`"
		for strings.Contains(text, ticks) {
			ticks += "`"
		}
		if ticks != "`" {
			text = " " + text + " "
		}
		spans = append(spans, ticks+text+ticks)
	}
	if len(texts) > maxRows {
		spans = append(spans, fmt.Sprintf("and %d more", len(texts)-maxRows))
	}
	return strings.Join(spans, ", ")
}
