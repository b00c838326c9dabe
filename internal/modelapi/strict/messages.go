package strict

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// messages is Anthropic's Messages API, for a model that thinks only adaptively.
type messages struct{}

const maxOutput = 128_000

type cacheControl struct{ Type, TTL string }

type messagesRequest struct {
	Model     string
	MaxTokens int `json:"max_tokens"`
	Stream    bool
	System    json.RawMessage
	Messages  []struct {
		Role    string
		Content json.RawMessage
	}
	Tools []struct {
		Name, Description string
		Schema            json.RawMessage `json:"input_schema"`
		Mark              *cacheControl   `json:"cache_control"`
	}
	ToolChoice struct{ Type string }   `json:"tool_choice"`
	Thinking   struct{ Type string }   `json:"thinking"`
	Output     struct{ Effort string } `json:"output_config"`
	Mark       *cacheControl           `json:"cache_control"`
}

type contentBlock struct {
	Type, Text, ID, Name string
	Thinking             *string
	Signature            string
	Input, Content       json.RawMessage
	ToolUseID            string `json:"tool_use_id"`
	IsError              bool   `json:"is_error"`
	Source               struct {
		Type, Data string
		MediaType  string `json:"media_type"`
	}
	Mark *cacheControl `json:"cache_control"`
}

func textBlock(text string) contentBlock { return contentBlock{Type: "text", Text: text} }

func (messages) read(h http.Header, body []byte) (Request, error) {
	var in messagesRequest
	if err := decode(body, &in); err != nil {
		return Request{}, err
	}
	req := Request{
		API: Messages, Model: in.Model, Stream: in.Stream, MaxTokens: in.MaxTokens, Effort: in.Output.Effort,
		NoCalls: in.ToolChoice.Type == "none",
	}
	switch {
	case h.Get("Anthropic-Version") == "":
		return req, refuse("", "anthropic-version: header is required")
	case in.MaxTokens < 1:
		return req, refuse("", "max_tokens: Field required")
	case in.MaxTokens > maxOutput:
		return req, refuse("", "max_tokens: %d > %d, which is the maximum allowed number of output tokens for %s", in.MaxTokens, maxOutput, in.Model)
	}

	for _, t := range in.Tools {
		tool, err := newTool(t.Name, t.Description, t.Schema)
		if err != nil {
			return req, err
		}
		tool.mark = t.Mark != nil
		req.Tools = append(req.Tools, tool)
	}

	system, err := list(in.System, textBlock)
	if err != nil {
		return req, err
	}
	for _, b := range system {
		req.System += b.Text
		req.systemMark = b.Mark != nil
	}

	for i, m := range in.Messages {
		blocks, err := readTurn(m.Role, m.Content)
		if err != nil {
			return req, fmt.Errorf("messages.%d: %w", i, err)
		}
		req.Blocks = append(req.Blocks, blocks...)
	}
	if in.Mark != nil && len(req.Blocks) > 0 {
		req.Blocks[len(req.Blocks)-1].mark = true
	}
	return req, req.checkMessages()
}

func readTurn(role string, content json.RawMessage) ([]Block, error) {
	parts, err := list(content, textBlock)
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		return nil, refuse("", "all messages must have non-empty content")
	}

	var blocks []Block
	for _, p := range parts {
		b, err := p.block(role)
		if err != nil {
			return nil, err
		}
		b.mark = p.Mark != nil
		blocks = append(blocks, b)
	}
	return blocks, nil
}

var callID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

func (p contentBlock) block(role string) (Block, error) {
	if p.Type == "text" && strings.TrimSpace(p.Text) == "" {
		return Block{}, refuse("", "text content blocks must contain non-whitespace text")
	}

	switch role + " " + p.Type {
	case "user text":
		return Block{Kind: User, Text: p.Text}, nil
	case "user image":
		return Block{Kind: User, Images: 1}, checkImage("data:" + p.Source.MediaType + ";" + p.Source.Type + "," + p.Source.Data)
	case "user tool_result":
		return p.result()
	case "assistant text":
		return Block{Kind: Text, Text: p.Text}, nil
	case "assistant thinking":
		if p.Thinking == nil || p.Mark != nil {
			return Block{}, refuse("", "thinking: the field is required, and the block cannot be marked for the cache")
		}
		return Block{Kind: Thinking, Text: *p.Thinking, signature: p.Signature}, nil
	case "assistant tool_use":
		if !callID.MatchString(p.ID) {
			return Block{}, refuse("", "tool_use.id: String should match pattern '%s'", callID)
		}
		input, err := canonical(p.Input)
		return Block{Kind: Call, ID: p.ID, Name: p.Name, Text: input}, err
	}
	return Block{}, refuse("", "a message of role %q cannot hold a block of type %q", role, p.Type)
}

func (p contentBlock) result() (Block, error) {
	parts, err := list(p.Content, textBlock)
	if err != nil {
		return Block{}, err
	}
	if p.IsError && len(parts) == 0 {
		return Block{}, refuse("", "tool_result: content cannot be empty if `is_error` is true")
	}

	result := Block{Kind: Result, ID: p.ToolUseID, Failed: p.IsError}
	for _, part := range parts {
		inner, err := part.block("user")
		if err != nil {
			return Block{}, err
		}
		result.Text += inner.Text
		result.Images += inner.Images
	}
	return result, nil
}

func (req Request) checkMessages() error {
	marks := 0
	for _, p := range req.prefixes("") {
		if p.mark {
			marks++
		}
	}
	if marks > 4 {
		return refuse("", "A maximum of 4 blocks may be marked for the cache. Found %d.", marks)
	}

	var ids []string
	for _, b := range req.Blocks {
		if b.Kind != Call {
			continue
		}
		if slices.Contains(ids, b.ID) {
			return refuse("", "`tool_use` ids must be unique")
		}
		ids = append(ids, b.ID)
	}
	if len(ids) > 0 && len(req.Tools) == 0 {
		return refuse("", "Requests which include `tool_use` or `tool_result` blocks must define `tools`.")
	}

	if n := len(req.Blocks); n > 0 && req.Blocks[n-1].Kind != User && req.Blocks[n-1].Kind != Result {
		return refuse("", "This model does not support assistant message prefill. The conversation must end with a user message.")
	}
	return nil
}

func (messages) overflow(tokens, window int) *refusal {
	return &refusal{message: fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, window)}
}

func (messages) refuse(w http.ResponseWriter, _ Request, r *refusal) {
	writeJSON(w, http.StatusBadRequest, object{"type": "error", "error": object{"type": "invalid_request_error", "message": r.message}})
}

func (messages) whole(a answer) object {
	// The model always thinks, though it may show none of it.
	content := []object{{"type": "thinking", "thinking": a.Thinking, "signature": a.signature}}
	if a.Text != "" {
		content = append(content, object{"type": "text", "text": a.Text})
	}
	stop := "end_turn"
	for _, c := range a.Calls {
		content = append(content, object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": json.RawMessage(c.Text)})
		stop = "tool_use"
	}
	if a.CutOff {
		stop = "max_tokens"
	}

	return object{
		"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": a.req.Model,
		"content": content, "stop_reason": stop, "stop_sequence": nil,
		"usage": object{
			"input_tokens":                a.usage.input - a.usage.cached - a.usage.written,
			"cache_read_input_tokens":     a.usage.cached,
			"cache_creation_input_tokens": a.usage.written,
			"output_tokens":               a.usage.output,
			"output_tokens_details":       object{"thinking_tokens": a.usage.reasoning},
		},
	}
}

func (m messages) events(a answer) ([]object, object) {
	whole := m.whole(a)
	start := m.whole(a)
	start["content"] = []object{}
	start["stop_reason"] = nil
	start["usage"].(object)["output_tokens"] = 1
	delete(start["usage"].(object), "output_tokens_details")
	events := []object{{"type": "message_start", "message": start}, {"type": "ping"}}

	for i, block := range whole["content"].([]object) {
		open := func(empty object) {
			events = append(events, object{"type": "content_block_start", "index": i, "content_block": empty})
		}
		add := func(kind, member string, texts ...string) {
			for _, text := range texts {
				events = append(events, object{"type": "content_block_delta", "index": i, "delta": object{"type": kind, member: text}})
			}
		}

		switch block["type"] {
		case "thinking":
			open(object{"type": "thinking", "thinking": "", "signature": ""})
			add("thinking_delta", "thinking", pieces(a.Thinking)...)
			add("signature_delta", "signature", a.signature)
		case "text":
			open(object{"type": "text", "text": ""})
			add("text_delta", "text", pieces(a.Text)...)
		default:
			open(object{"type": "tool_use", "id": block["id"], "name": block["name"], "input": object{}})
			add("input_json_delta", "partial_json", "")
			add("input_json_delta", "partial_json", pieces(string(block["input"].(json.RawMessage)))...)
		}
		events = append(events, object{"type": "content_block_stop", "index": i})
	}

	events = append(events,
		object{
			"type": "message_delta", "delta": object{"stop_reason": whole["stop_reason"], "stop_sequence": nil},
			"usage": object{"input_tokens": nil, "output_tokens": a.usage.output, "output_tokens_details": object{"thinking_tokens": a.usage.reasoning}},
		},
		object{"type": "message_stop"})
	return events, object{"type": "error", "error": object{"type": "overloaded_error", "message": "Overloaded"}}
}
