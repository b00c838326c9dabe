package llm

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/steward/steward/internal/jsonx"
)

// FromAnthropic reads one message of the Messages API, or a whole reply. A
// message with no role is the assistant's, and one that holds tool results has
// [RoleTool]. Blocks other than text, calls and results are kept as [Opaque].
func FromAnthropic(message []byte) (Message, error) { return readOne(message, formatAnthropic) }

// ToAnthropic writes the "messages" list of a Messages API request, and returns
// the text of the system messages apart, as that API takes it. Neighbours from
// the same side are merged, so the results of parallel calls travel together.
// Blank text, which the API refuses, is left out.
func ToAnthropic(messages []Message) (system string, list json.RawMessage, err error) {
	if err := checkRoles(messages); err != nil {
		return "", nil, err
	}
	type turn struct {
		Role    Role  `json:"role"`
		Content []any `json:"content"` // Of block and json.RawMessage.
	}
	var instructions []string
	turns := make([]turn, 0, len(messages))
	ids := callIDs{latest: map[string]string{}, uses: map[string]int{}}
	for _, m := range messages {
		if m.Role == RoleSystem {
			if text := m.Text(); strings.TrimSpace(text) != "" {
				instructions = append(instructions, text)
			}
			continue
		}
		if m.Role == RoleTool {
			m.Role = RoleUser
		}
		blocks, err := anthropicBlocks(m.Parts, ids)
		if err != nil {
			return "", nil, err
		}
		if last := len(turns) - 1; last >= 0 && turns[last].Role == m.Role {
			turns[last].Content = append(turns[last].Content, blocks...)
		} else if len(blocks) > 0 {
			turns = append(turns, turn{m.Role, blocks})
		}
	}
	list, err = jsonx.Marshal(turns)
	return strings.Join(instructions, "\n\n"), list, err
}

func anthropicBlocks(parts []Part, ids callIDs) (blocks []any, err error) {
	for _, p := range parts {
		switch {
		case strings.TrimSpace(p.Text) != "":
			blocks = append(blocks, block{Type: "text", Text: p.Text})
		case p.Call != nil:
			blocks = append(blocks, block{Type: "tool_use", ID: ids.assign(p.Call.ID), Name: p.Call.Name, Input: p.Call.arguments()})
		case p.Result != nil:
			r := *p.Result
			b := block{Type: "tool_result", ToolUseID: cmp.Or(ids.latest[r.CallID], r.CallID), IsError: r.IsError}
			if r.IsError && strings.TrimSpace(r.Content) == "" {
				r.Content = "Error" // The API refuses a failure with no text.
			}
			if strings.TrimSpace(r.Content) != "" {
				if b.Content, err = jsonx.Marshal([]block{{Type: "text", Text: r.Content}}); err != nil {
					return nil, err
				}
			}
			blocks = append(blocks, b)
		case p.Opaque != nil && p.Opaque.Format == formatAnthropic:
			blocks = append(blocks, p.Opaque.Data)
		}
	}
	return blocks, nil
}

// callIDs gives calls ids that Anthropic accepts: plain, and unique in the
// conversation. Those of other providers, such as "functions.add:0", are neither.
type callIDs struct {
	latest map[string]string // From a call's own id to the one last written for it.
	uses   map[string]int
}

func (c callIDs) assign(id string) string {
	base := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, cmp.Or(id, "call"))
	plain := base
	for c.uses[plain] > 0 {
		c.uses[base]++
		plain = base + "_" + strconv.Itoa(c.uses[base])
	}
	c.uses[plain]++
	c.latest[id] = plain
	return plain
}
