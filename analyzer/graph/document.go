package graph

import (
	"context"
	"fmt"
	"strings"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
)

// Document is a kind of document that a graph can write.
type Document string

// The kinds of document.
const (
	Overview Document = "overview" // What the repository holds, with a Mermaid diagram of its modules.
	Agents   Document = "agents"   // A draft AGENTS.md.
)

// Render returns a Markdown document, between two marker comments. Given the text
// of an existing file, it replaces only the marked block there, or appends one, and
// keeps every other byte. The result depends on neither the time nor the revision.
func (g *Graph) Render(ctx context.Context, kind Document, existing string) (string, error) {
	var page markdown
	switch kind {
	case Overview:
		g.overview(&page)
	case Agents:
		g.agents(&page)
	default:
		return "", invalid.Field("document", "is %q, and must be %q or %q", kind, Overview, Agents)
	}
	text, err := splice(existing, kind, page.String())
	if err == nil {
		event.Emit(ctx, g.sink, event.New(NoticeDocument, g.profile.RepositoryName, g.clock.Now(), map[string]Document{"document": kind}))
	}
	return text, err
}

func splice(existing string, kind Document, body string) (string, error) {
	if strings.Contains(existing, "\x00") {
		return "", invalid.Field("", "is not UTF-8 text; save it as UTF-8")
	}
	begin, end := fmt.Sprintf("<!-- steward:%s:begin -->", kind), fmt.Sprintf("<!-- steward:%s:end -->", kind)
	from, to, err := findBlock(existing, begin, end)
	if err != nil {
		return "", err
	}
	newline := "\n"
	if strings.Contains(existing, "\r\n") {
		newline = "\r\n"
	}
	block := strings.ReplaceAll(begin+"\n"+body+end, "\n", newline)
	if from >= 0 {
		return existing[:from] + block + existing[to:], nil
	}
	for existing != "" && !strings.HasSuffix(existing, newline+newline) {
		existing += newline
	}
	return existing + block + newline, nil
}

// findBlock returns where the block lies, or -1. A marker counts only on a line of
// its own, outside fenced code.
func findBlock(text, begin, end string) (from, to int, err error) {
	from, to = -1, -1
	offset, number, opened, fence := 0, 0, 0, ""
	fail := func(line int, message string) (int, int, error) {
		return 0, 0, &invalid.Error{Problems: []invalid.Problem{{Line: line, Message: message}}}
	}
	for line := range strings.Lines(text) {
		number++
		trimmed := strings.Trim(line, "\ufeff \t\r\n")
		switch {
		case fence != "":
			if strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, fence[:1]) == "" {
				fence = ""
			}
		case strings.HasPrefix(trimmed, "~~~") || strings.HasPrefix(trimmed, "```") && !strings.Contains(strings.TrimLeft(trimmed, "`"), "`"):
			fence, opened = trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, trimmed[:1]))], number
		case trimmed == begin && from < 0:
			from, opened = offset+strings.Index(line, begin), number
		case trimmed == end && from >= 0 && to < 0:
			to = offset + strings.Index(line, end) + len(end)
		case trimmed == begin || trimmed == end:
			return fail(number, "this marker is out of place: keep one begin marker, and one end marker after it")
		}
		offset += len(line)
	}
	switch {
	case to < 0 && fence != "":
		return fail(opened, "this code fence is never closed, so the block would land inside it")
	case from >= 0 && to < 0:
		return fail(1+strings.Count(text[:from], "\n"), "the block has no end: add "+end+" where it stops")
	}
	return from, to, nil
}
