package view

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/port/llm"
)

// Query is the input of the tool [ReadTool].
type Query struct {
	Result  int    `json:"result"` // The index of its message in the transcript; zero searches all.
	Pattern string `json:"pattern"`
	Offset  int    `json:"offset"` // In bytes.
}

const (
	maxPattern   = 4096
	matchContext = 150 // Bytes of a line on each side of a match.
	footerBytes  = 150
)

// Read returns a page of a result, or the lines that match a pattern, in no more
// than the view shows whole.
func (v *View) Read(q Query, transcript []llm.Message) (string, error) {
	limit := v.shown() - footerBytes
	if q.Result == 0 && q.Pattern == "" {
		return "", errors.New("give a result's number, a pattern, or both")
	}
	if len(q.Pattern) > maxPattern {
		return "", fmt.Errorf("pattern: is longer than the limit of %d bytes", maxPattern)
	}
	pattern, err := regexp.Compile("(?m)" + q.Pattern)
	if err != nil {
		return "", fmt.Errorf("pattern: %w", err)
	}
	if q.Result == 0 {
		return searchAll(pattern, transcript, limit), nil
	}

	if q.Result < 0 || q.Result >= len(transcript) || transcript[q.Result].Role != llm.RoleTool {
		return "", fmt.Errorf("there is no result %d", q.Result)
	}
	text := unfold(transcript[q.Result].Parts[0].Result.Content)
	if q.Offset < 0 || q.Offset > len(text) {
		return "", fmt.Errorf("offset: must be from 0 to %d", len(text))
	}
	offset := startAt(text, q.Offset)
	if q.Pattern == "" {
		return page(text, offset, limit), nil
	}

	var found strings.Builder
	next := search(&found, pattern, text, "", offset, limit)
	switch {
	case next < len(text):
		fmt.Fprintf(&found, "[More lines match. Go on with offset=%d.]", next)
	case found.Len() == 0:
		return "No line matches.", nil
	}
	return found.String(), nil
}

func page(text string, offset, limit int) string {
	if len(text)-offset <= limit {
		return text[offset:] + "\n[The result ends here.]"
	}
	piece := wholeLines(runes.Head(text[offset:], limit))
	return fmt.Sprintf("%s\n[The result has %d bytes. Go on with offset=%d.]", piece, len(text), offset+len(piece))
}

// searchAll searches the newest result first, and passes over those of earlier searches.
func searchAll(pattern *regexp.Regexp, transcript []llm.Message, limit int) string {
	tools := map[int]string{}
	names := map[string]string{}
	for i, m := range transcript {
		for _, call := range m.Calls() {
			names[call.ID] = call.Name
		}
		if m.Role == llm.RoleTool {
			tools[i] = names[m.Parts[0].Result.CallID]
		}
	}

	var found strings.Builder
	for i := len(transcript) - 1; i > 0; i-- {
		name, isResult := tools[i]
		if !isResult || name == ReadTool {
			continue
		}
		text := unfold(transcript[i].Parts[0].Result.Content)
		if search(&found, pattern, text, fmt.Sprintf("result %d (%s), ", i, name), 0, limit) < len(text) {
			return found.String() + "[More lines match. Narrow the pattern, or name a result.]"
		}
	}
	if found.Len() == 0 {
		return "No line matches."
	}
	return found.String()
}

// search writes the matches from offset on, until found would pass the limit. It
// returns where it stopped, which is the end of the text if all were written.
func search(found *strings.Builder, pattern *regexp.Regexp, text, label string, offset, limit int) int {
	for offset < len(text) {
		match := pattern.FindStringIndex(text[offset:])
		if match == nil {
			break
		}
		at := offset + match[0]

		// A line may be megabytes long, so only its part round the match is shown.
		start := min(startAt(text, max(offset, at-matchContext)), at)
		start += strings.LastIndexByte(text[start:at], '\n') + 1
		line, _, ended := strings.Cut(runes.Head(text[start:], 2*matchContext), "\n")

		entry := fmt.Sprintf("%soffset %d: %s\n", label, start, line)
		if found.Len() > 0 && found.Len()+len(entry) > limit {
			return start
		}
		found.WriteString(entry)

		offset = start + len(line)
		if ended || len(line) == 0 {
			offset++
		}
	}
	return len(text)
}
