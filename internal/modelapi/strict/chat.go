package strict

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// chat is OpenAI's Chat Completions API.
type chat struct{}

type chatRequest struct {
	Model         string
	Messages      []chatMessage
	MaxTokens     int    `json:"max_tokens"`
	MaxCompletion int    `json:"max_completion_tokens"`
	Effort        string `json:"reasoning_effort"`
	ToolChoice    string `json:"tool_choice"`
	Stream        bool
	StreamOptions *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Tools []struct {
		Type     string
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
		}
	}
}

type chatMessage struct {
	Role       string
	Content    json.RawMessage
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

type chatPart struct {
	Type, Text string
	Image      struct{ URL string } `json:"image_url"`
}

var (
	reasons       = regexp.MustCompile(`^gpt-[5-9]`)
	responsesOnly = regexp.MustCompile(`^gpt-(5\.[6-9]|[6-9])`)
)

func (chat) read(_ http.Header, body []byte) (Request, error) {
	var in chatRequest
	if err := decode(body, &in); err != nil {
		return Request{}, err
	}
	req := Request{
		API: Chat, Model: in.Model, Stream: in.Stream, MaxTokens: in.MaxTokens + in.MaxCompletion, Effort: in.Effort,
		NoCalls: in.ToolChoice == "none", reportUsage: in.StreamOptions != nil && in.StreamOptions.IncludeUsage,
	}
	switch {
	case in.StreamOptions != nil && !in.Stream:
		return req, refuse("stream_options", "The 'stream_options' parameter is only allowed when 'stream' is enabled.")
	case in.MaxTokens > 0 && reasons.MatchString(in.Model):
		return req, refuse("max_tokens", "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
	case len(in.Tools) > 0 && responsesOnly.MatchString(in.Model):
		return req, refuse("reasoning_effort", "Function tools with reasoning_effort are not supported for %s in /v1/chat/completions.", in.Model)
	case len(in.Tools) > 128:
		message := fmt.Sprintf("Invalid 'tools': array too long. Expected an array with maximum length 128, but got an array with length %d instead.", len(in.Tools))
		return req, &refusal{message: message, code: "array_above_max_length", param: "tools"}
	}

	for _, t := range in.Tools {
		tool, err := newTool(t.Function.Name, t.Function.Description, t.Function.Parameters)
		if err != nil {
			return req, err
		}
		req.Tools = append(req.Tools, tool)
	}
	for i, m := range in.Messages {
		if err := req.addChat(m); err != nil {
			return req, fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	return req, nil
}

func (req *Request) addChat(m chatMessage) error {
	parts, err := list(m.Content, func(text string) chatPart { return chatPart{Type: "text", Text: text} })
	if err != nil {
		return err
	}
	if len(parts) == 0 && len(m.ToolCalls) == 0 {
		return refuse("", "Invalid value for 'content': expected a string, got null.")
	}

	var b Block
	for _, p := range parts {
		b.Text += p.Text
		if p.Type == "text" {
			continue
		}
		if m.Role != "user" {
			return refuse("", "Image URLs are only allowed for messages with role 'user'.")
		}
		if err := checkImage(p.Image.URL); err != nil {
			return err
		}
		b.Images++
	}

	switch m.Role {
	case "system", "developer":
		req.System += b.Text
		return nil
	case "user":
		b.Kind = User
	case "assistant":
		b.Kind = Text
	case "tool":
		b.Kind = Result
		b.ID = m.ToolCallID
		b.Failed = strings.HasPrefix(b.Text, "Error")
	default:
		return refuse("", "Invalid value for 'role': %q", m.Role)
	}
	if b.Kind != Text || b.Text != "" {
		req.Blocks = append(req.Blocks, b)
	}

	for _, c := range m.ToolCalls {
		input, err := canonical([]byte(c.Function.Arguments))
		if err != nil {
			return err
		}
		req.Blocks = append(req.Blocks, Block{Kind: Call, ID: c.ID, Name: c.Function.Name, Text: input})
	}
	return nil
}

func (chat) overflow(tokens, window int) *refusal {
	const format = "This model's maximum context length is %d tokens. However, your messages resulted in %d tokens."
	return &refusal{message: fmt.Sprintf(format, window, tokens), code: "context_length_exceeded", param: "messages"}
}

func (chat) refuse(w http.ResponseWriter, _ Request, r *refusal) {
	writeJSON(w, http.StatusBadRequest, object{"error": r.openAI()})
}

func (r *refusal) openAI() object {
	e := object{"message": r.message, "type": "invalid_request_error", "code": nil, "param": nil}
	if r.code != "" {
		e["code"] = r.code
	}
	if r.param != "" {
		e["param"] = r.param
	}
	return e
}

func (a answer) finishReason() string {
	switch {
	case a.CutOff:
		return "length"
	case len(a.Calls) > 0:
		return "tool_calls"
	}
	return "stop"
}

func (a answer) chatUsage() object {
	return object{
		"prompt_tokens": a.usage.input, "completion_tokens": a.usage.output, "total_tokens": a.usage.input + a.usage.output,
		"prompt_tokens_details":     object{"cached_tokens": a.usage.cached, "cache_write_tokens": a.usage.written},
		"completion_tokens_details": object{"reasoning_tokens": a.usage.reasoning},
	}
}

func (a answer) completion(kind string, choices ...object) object {
	return object{"id": "chatcmpl-" + a.id, "object": kind, "created": 1, "model": a.req.Model, "choices": append([]object{}, choices...)}
}

func (chat) whole(a answer) object {
	message := object{"role": "assistant", "content": nil, "refusal": nil}
	if a.Text != "" || len(a.Calls) == 0 {
		message["content"] = a.Text
	}
	var calls []object
	for _, c := range a.Calls {
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Text}})
		message["tool_calls"] = calls
	}

	whole := a.completion("chat.completion", object{"index": 0, "message": message, "finish_reason": a.finishReason(), "logprobs": nil})
	whole["usage"] = a.chatUsage()
	return whole
}

func (chat) events(a answer) ([]object, object) {
	const kind = "chat.completion.chunk"
	var events []object
	add := func(delta object) {
		events = append(events, a.completion(kind, object{"index": 0, "delta": delta, "finish_reason": nil}))
	}

	add(object{"role": "assistant", "content": "", "refusal": nil})
	for _, text := range pieces(a.Text) {
		add(object{"content": text})
	}
	for i, c := range a.Calls {
		add(object{"tool_calls": []object{{"index": i, "id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": ""}}}})
		for _, text := range pieces(c.Text) {
			add(object{"tool_calls": []object{{"index": i, "function": object{"arguments": text}}}})
		}
	}
	events = append(events, a.completion(kind, object{"index": 0, "delta": object{}, "finish_reason": a.finishReason()}))

	if a.req.reportUsage {
		last := a.completion(kind)
		last["usage"] = a.chatUsage()
		events = append(events, last)
	}
	return events, object{"error": object{"message": "The server is overloaded.", "type": "server_error", "code": nil, "param": nil}}
}
