package openai

import (
	"encoding/json"
	"slices"
	"strings"
)

// object is JSON whose unknown members must be kept.
type object map[string]json.RawMessage

// text returns a member if it is a string.
func (o object) text(member string) (s string) {
	_ = json.Unmarshal(o[member], &s)
	return s
}

// growing names the members whose text comes in pieces.
var growing = []string{"content", "refusal", "reasoning", "reasoning_content", "text", "summary", "thinking"}

// piecemeal is an object that a stream sends in pieces. Those of a growing member
// are joined, and any other member has its latest value.
type piecemeal struct {
	latest object
	joined map[string]*strings.Builder
}

func newPiecemeal() *piecemeal {
	return &piecemeal{latest: object{}, joined: map[string]*strings.Builder{}}
}

func (p *piecemeal) add(piece object) {
	for member, value := range piece {
		var text string
		isText := json.Unmarshal(value, &text) == nil

		switch {
		case len(value) == 0 || string(value) == "null":
		case isText && slices.Contains(growing, member):
			if p.joined[member] == nil {
				p.joined[member] = &strings.Builder{}
			}
			_, _ = p.joined[member].WriteString(text) // It cannot fail.
		case isText && text == "":
		default:
			p.latest[member] = value
		}
	}
}

// continuedBy reports whether a piece belongs to this block of reasoning. A
// signature ends a block, and an encrypted one comes whole.
func (p *piecemeal) continuedBy(piece object) bool {
	closed := p.latest["signature"] != nil || p.latest["data"] != nil
	return !closed && piece.text("type") == p.latest.text("type") && string(piece["index"]) == string(p.latest["index"])
}

func (p *piecemeal) whole() map[string]any {
	members := map[string]any{}
	for member, value := range p.latest {
		members[member] = value
	}
	for member, text := range p.joined {
		members[member] = text.String()
	}
	return members
}
