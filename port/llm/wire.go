package llm

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/steward/steward/port/invalid"
)

// The values of [Opaque.Format] that this package writes.
const (
	formatOpenAI    = "openai"
	formatAnthropic = "anthropic"
)

// wireMessage is a message in any of the forms that can be read. Their fields
// do not clash, so one type serves for all.
type wireMessage struct {
	Role    string          `json:"role"`
	Content json.RawMessage `json:"content"`
	Parts   []Part          `json:"parts"`
	openAIFields
}

// block is an entry in a list of content.
type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Refusal   string          `json:"refusal,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   json.RawMessage `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
}

// readOne reads a message in a provider's format.
func readOne(data []byte, format string) (Message, error) {
	if err := checkLimits(data); err != nil {
		return Message{}, err
	}
	var w wireMessage
	if err := unmarshal(data, &w); err != nil {
		return Message{}, err
	}
	w.Role = cmp.Or(w.Role, string(RoleAssistant))
	return w.message(format)
}

// message converts w. An empty format means that it is not known.
func (w wireMessage) message(format string) (Message, error) {
	role, err := readRole(w.Role)
	if err != nil {
		return Message{}, err
	}
	content, err := readContent(w.Content, format)
	if err != nil {
		return Message{}, err
	}
	m := Message{Role: role, Parts: append(w.Parts, content...)}
	if role == RoleTool && len(m.Results()) == 0 {
		m.Parts = []Part{{Result: &ToolResult{CallID: w.ToolCallID, Content: m.Text()}}}
	}
	if m.Parts, err = w.around(m.Parts); err != nil {
		return Message{}, err
	}
	if role == RoleUser && len(m.Results()) > 0 {
		m.Role = RoleTool
	}
	// Some servers give calls no id, or all the same one.
	seen := map[string]bool{"": true}
	for _, p := range m.Parts {
		if p.Call == nil {
			continue
		}
		if p.Call.Name == "" {
			return Message{}, invalid.Field("", "a tool call has no name")
		}
		if seen[p.Call.ID] {
			p.Call.ID = "call_" + rand.Text()
		}
		seen[p.Call.ID] = true
		if len(p.Call.Input) == 0 {
			p.Call.Input = json.RawMessage("{}")
		}
	}
	return m, nil
}

func readRole(name string) (Role, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "system", "developer":
		return RoleSystem, nil
	case "user", "human":
		return RoleUser, nil
	case "assistant", "ai", "model":
		return RoleAssistant, nil
	case "tool", "function":
		return RoleTool, nil
	case "":
		return "", invalid.Field("role", "is missing: use system, user, assistant or tool")
	}
	return "", invalid.Field("role", "%.40q is unknown: use system, user, assistant or tool", name)
}

// readContent reads a string, or a list of strings and blocks.
func readContent(content json.RawMessage, format string) ([]Part, error) {
	if isNull(content) {
		return nil, nil
	}
	entries := []json.RawMessage{content}
	if content[0] != '"' {
		entries = nil
		if json.Unmarshal(content, &entries) != nil {
			return nil, invalid.Field("content", "must be a string or a list of blocks")
		}
	}
	var parts []Part
	for i, entry := range entries {
		part, err := readBlock(entry, format)
		if err != nil {
			var problems invalid.Error
			problems.Merge(fmt.Sprintf("content[%d]", i), err)
			return nil, &problems
		}
		if part != (Part{}) {
			parts = append(parts, part)
		}
	}
	return parts, nil
}

func readBlock(data json.RawMessage, format string) (Part, error) {
	var text string
	if json.Unmarshal(data, &text) == nil {
		return Part{Text: text}, nil
	}
	var b block
	err := unmarshal(data, &b) // It matters only for the types whose fields are known.
	switch b.Type {
	case "text", "input_text", "output_text", "refusal":
		return Part{Text: b.Text + b.Refusal}, err
	case "tool_use":
		return Part{Call: &ToolCall{ID: b.ID, Name: b.Name, Input: readArguments(b.Input)}}, err
	case "tool_result":
		parts, inner := readContent(b.Content, format)
		return Part{Result: &ToolResult{CallID: b.ToolUseID, Content: Message{Parts: parts}.Text(), IsError: b.IsError}}, cmp.Or(err, inner)
	case "":
		return Part{}, cmp.Or(err, invalid.Field("type", "is missing"))
	case "image_url", "input_audio", "file":
		format = cmp.Or(format, formatOpenAI)
	}
	if format == formatOpenAI {
		return openAIOpaque{Block: data}.part()
	}
	return Part{Opaque: &Opaque{Format: formatAnthropic, Data: data}}, nil
}

// readArguments makes a [ToolCall.Input] of arguments that came as JSON, as a
// string that holds JSON, or as nothing.
func readArguments(arguments json.RawMessage) json.RawMessage {
	var text string
	if len(arguments) > 0 && json.Unmarshal(arguments, &text) != nil {
		return arguments
	}
	inner := bytes.TrimSpace([]byte(text))
	switch {
	case isNull(inner):
		return json.RawMessage("{}")
	case checkLimits(inner) == nil && json.Valid(inner):
		return inner
	}
	return arguments
}

// arguments returns c's input as an object. Servers refuse a conversation in
// which a call has anything else, even when their own model wrote it.
func (c ToolCall) arguments() json.RawMessage {
	input := bytes.TrimSpace(c.Input)
	switch {
	case isNull(input):
		return json.RawMessage("{}")
	case input[0] == '{':
		return input
	}
	return fmt.Appendf(nil, `{"invalid_arguments":%s}`, input)
}

func isNull(data []byte) bool { return len(data) == 0 || string(data) == "null" }

// unmarshal is [json.Unmarshal] with errors that name no Go type.
func unmarshal(data []byte, v any) error {
	err := json.Unmarshal(data, v)
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case ok && mismatch.Field == "":
		return invalid.Field("", "must be an object, not a JSON %s", mismatch.Value)
	case ok:
		field := strings.NewReplacer("openAIFields.", "", "openAIReasoning.", "").Replace(mismatch.Field)
		return invalid.Field(field, "cannot be a JSON %s", mismatch.Value)
	case err != nil:
		return invalid.Field("", "is not JSON: %v", err)
	}
	return nil
}

// checkRoles refuses messages that no provider has a role for.
func checkRoles(messages []Message) error {
	for i, m := range messages {
		if role, _ := readRole(string(m.Role)); role == "" || role != m.Role {
			return invalid.Field(fmt.Sprintf("messages[%d].role", i), "%.40q is not system, user, assistant or tool", m.Role)
		}
	}
	return nil
}
