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
			content, err := anthropicResult(*p.Result)
			if err != nil {
				return nil, err
			}
			id := cmp.Or(ids.latest[p.Result.CallID], p.Result.CallID)
			blocks = append(blocks, block{Type: "tool_result", ToolUseID: id, Content: content, IsError: p.Result.IsError})
		case p.Opaque != nil && p.Opaque.Format == formatAnthropic:
			blocks = append(blocks, p.Opaque.Data)
		}
	}
	return blocks, nil
}

// anthropicResult returns the content of a tool_result block, or nil if it has none.
func anthropicResult(r ToolResult) (json.RawMessage, error) {
	type source struct {
		Type      string `json:"type"`
		MediaType string `json:"media_type"`
		Data      []byte `json:"data"`
	}
	type content struct {
		Type   string `json:"type"`
		Text   string `json:"text,omitempty"`
		Source source `json:"source,omitzero"`
	}

	var list []content
	if strings.TrimSpace(r.Content) != "" {
		list = append(list, content{Type: "text", Text: r.Content})
	} else if r.IsError {
		list = append(list, content{Type: "text", Text: "Error"}) // The API refuses a failure with no text.
	}
	for _, image := range r.Images {
		list = append(list, content{Type: "image", Source: source{"base64", image.MediaType, image.Data}})
	}
	if len(list) == 0 {
		return nil, nil
	}
	return jsonx.Marshal(list)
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
