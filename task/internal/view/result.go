package view

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/port/llm"
)

// ReadTool is the name of the tool that reaches what a view leaves out of a result.
const ReadTool = "read_result"

// In bytes.
const (
	maxShown    = 32_000 // Of one result.
	minShown    = 600
	defaultRoom = 64_000 // For the results of one reply together.
	maxRoom     = 256_000
)

// roomIn returns the room for one reply's results. A byte for each token of the
// window comes to less than a third of it.
func roomIn(window int) int {
	if window == 0 {
		return 0
	}
	return min(window, maxRoom)
}

func (v *View) room() int { return cmp.Or(v.Room, defaultRoom) }

// shown returns how much of a lone result the model sees.
func (v *View) shown() int { return max(min(v.room()/2, maxShown), minShown) }

// place is a result, by its message in the transcript, at one size.
type place struct{ index, limit int }

// shorten replaces the large results in messages, whose first is at the given
// index of the transcript. A result has a message of its own.
func (v *View) shorten(messages []llm.Message, first int) {
	for start := 0; start < len(messages); start++ {
		var sizes []int
		for _, m := range messages[start:] {
			if m.Role != llm.RoleTool {
				break
			}
			sizes = append(sizes, min(len(m.Parts[0].Result.Content), v.shown()))
		}

		limit := max(min(fairShare(sizes, v.room()), v.shown()), minShown)
		for range sizes {
			result := *messages[start].Parts[0].Result
			if len(result.Content) > limit {
				result.Content = v.shortResult(result.Content, place{first + start, limit})
				messages[start].Parts = []llm.Part{{Result: &result}}
			}
			start++
		}
	}
}

// fairShare returns the size to which the larger of the sizes must be cut for all to fit the room.
func fairShare(sizes []int, room int) int {
	sorted := slices.Sorted(slices.Values(sizes))
	left := room
	for i, size := range sorted {
		if share := left / (len(sorted) - i); size > share {
			return share
		}
		left -= size
	}
	return room
}

func (v *View) shortResult(content string, at place) string {
	if short, ok := v.shortened[at]; ok {
		return short
	}
	if v.shortened == nil {
		v.shortened = map[place]string{}
	}

	text := unfold(content)
	if len(text) > at.limit {
		const noteBytes = 260
		each := (at.limit - noteBytes) / 2
		head := wholeLines(runes.Head(text, each))
		tail := lineAfter(text, len(text)-each)
		text = fmt.Sprintf("%s\n[Bytes %d to %d of %d are left out here. To see them, call %s with result=%d "+
			"and either a pattern to search for or offset=%[2]d.]\n%[7]s", head, len(head), tail, len(text), ReadTool, at.index, text[tail:])
	}
	v.shortened[at] = text
	return text
}

// unfold writes JSON so that it can be read and searched by lines. A command's
// output, above all, would otherwise be one line of escapes.
func unfold(content string) string {
	data := bytes.TrimSpace([]byte(content))
	if len(data) == 0 || data[0] != '{' || !json.Valid(data) {
		return content
	}

	// The JSON is valid, so nothing below can fail.
	var b strings.Builder
	dec := json.NewDecoder(bytes.NewReader(data))
	_, _ = dec.Token()
	for dec.More() {
		key, _ := dec.Token()
		var value json.RawMessage
		_ = dec.Decode(&value)

		var text string
		if value[0] == '"' && json.Unmarshal(value, &text) == nil && strings.Contains(text, "\n") {
			fmt.Fprintf(&b, "%s:\n%s\n", key, strings.TrimSuffix(text, "\n"))
		} else {
			fmt.Fprintf(&b, "%s: %s\n", key, value)
		}
	}
	return b.String()
}

// nearby is how far a cut moves in order to fall between lines.
const nearby = 200

// wholeLines drops the part of a line at the end of text, unless that is long.
func wholeLines(text string) string {
	if i := strings.LastIndexByte(text, '\n'); i > 0 && len(text)-i <= min(nearby, len(text)/2) {
		return text[:i+1]
	}
	return text
}

// lineAfter returns the start of the first line from offset on, unless that is far.
func lineAfter(text string, offset int) int {
	if i := strings.IndexByte(text[offset:], '\n'); i >= 0 && i < min(nearby, (len(text)-offset)/2) {
		return offset + i + 1
	}
	return startAt(text, offset)
}

// startAt returns the start of the first character from offset on.
func startAt(text string, offset int) int {
	for offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset++
	}
	return offset
}
