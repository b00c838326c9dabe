package strict

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

// responses is OpenAI's Responses API, for a client that has it store nothing.
type responses struct{}

type responsesRequest struct {
	Model, Instructions string
	Input               json.RawMessage
	MaxTokens           int `json:"max_output_tokens"`
	Reasoning           struct{ Effort string }
	Store               *bool
	Stream              bool
	Include             []string
	CacheKey            string `json:"prompt_cache_key"`
	ToolChoice          string `json:"tool_choice"`
	Tools               []struct {
		Type, Name, Description string
		Parameters              json.RawMessage
		Strict                  *bool
	}
}

type inputItem struct {
	Type, ID, Role, Status, Phase string
	Name, Arguments               string
	CallID                        string `json:"call_id"`
	Content, Output               json.RawMessage
	Summary                       []struct{ Type, Text string }
	Encrypted                     string `json:"encrypted_content"`
}

type inputPart struct {
	Type, Text, Detail string
	Image              string `json:"image_url"`
	Annotations        []object
	Logprobs           []object
}

func (responses) read(_ http.Header, body []byte) (Request, error) {
	var in responsesRequest
	if err := decode(body, &in); err != nil {
		return Request{}, err
	}
	req := Request{
		API: Responses, Model: in.Model, System: in.Instructions, Stream: in.Stream, MaxTokens: in.MaxTokens,
		Effort: in.Reasoning.Effort, NoCalls: in.ToolChoice == "none",
	}
	switch {
	case in.Store == nil || *in.Store:
		return req, refuse("store", "This organization keeps no data: set 'store' to false.")
	case len(in.CacheKey) > 64:
		return req, refuse("prompt_cache_key", "Invalid 'prompt_cache_key': string too long.")
	}

	for _, t := range in.Tools {
		if t.Type != "function" || t.Strict == nil {
			return req, refuse("tools", "Missing required parameter: a function tool needs 'type' and 'strict'.")
		}
		tool, err := newTool(t.Name, t.Description, t.Parameters)
		if err != nil {
			return req, err
		}
		req.Tools = append(req.Tools, tool)
	}

	items, err := list(in.Input, func(text string) inputItem { return inputItem{Role: "user", Content: json.RawMessage(encode(text))} })
	if err != nil {
		return req, err
	}
	for i, it := range items {
		b, err := it.block()
		if err != nil {
			return req, fmt.Errorf("input[%d]: %w", i, err)
		}
		req.Blocks = append(req.Blocks, b)
	}
	return req, checkItems(items)
}

func (it inputItem) block() (Block, error) {
	if len(it.CallID) > 64 {
		return Block{}, refuse("", "Invalid 'call_id': string too long. Expected a string with maximum length 64.")
	}

	switch it.Type + " " + it.Role {
	case " user", "message user":
		return readParts(User, "input_text", it.Content)
	case " assistant", "message assistant":
		if strings.HasPrefix(it.ID, "msg_") && it.Phase == "" {
			return Block{}, refuse("", "Item '%s' has lost its 'phase'.", it.ID)
		}
		return readParts(Text, "output_text", it.Content)
	case "function_call ":
		input, err := canonical([]byte(it.Arguments))
		return Block{Kind: Call, ID: it.CallID, Name: it.Name, Text: input}, err
	case "function_call_output ":
		b, err := readParts(Result, "input_text", it.Output)
		b.ID = it.CallID
		b.Failed = strings.HasPrefix(b.Text, "Error")
		return b, err
	case "reasoning ":
		if it.Summary == nil {
			return Block{}, refuse("", "Missing required parameter: 'summary'.")
		}
		if it.Encrypted == "" {
			return Block{}, refuse("", "Item with id '%s' not found. Items are not persisted when `store` is set to false.", it.ID)
		}
		return Block{Kind: Thinking, signature: it.Encrypted}, nil
	}
	return Block{}, refuse("", "Invalid value: an item of type %q and role %q", it.Type, it.Role)
}

func readParts(kind Kind, textType string, content json.RawMessage) (Block, error) {
	parts, err := list(content, func(text string) inputPart { return inputPart{Type: textType, Text: text} })
	if err != nil {
		return Block{}, err
	}
	if parts == nil {
		return Block{}, refuse("", "Missing required parameter: the item has no content.")
	}

	b := Block{Kind: kind}
	for _, p := range parts {
		switch {
		case p.Type == textType:
			b.Text += p.Text
		case p.Type == "input_image" && kind != Text:
			if err := checkImage(p.Image); err != nil {
				return Block{}, err
			}
			b.Images++
		default:
			return Block{}, refuse("", "Invalid value: %q. Supported values are: %q.", p.Type, textType)
		}
	}
	return b, nil
}

// checkItems wants reasoning together with what it led to. The ids of one reply's items share a number.
func checkItems(items []inputItem) error {
	reply := func(id string) string {
		parts := strings.Split(id, "_")
		return parts[min(1, len(parts)-1)]
	}
	reasoned := map[string]bool{}
	for i, it := range items {
		switch {
		case it.Type == "reasoning":
			reasoned[reply(it.ID)] = true
			if i+1 == len(items) || reply(items[i+1].ID) != reply(it.ID) {
				return refuse("input", "Item '%s' of type 'reasoning' was provided without its required following item.", it.ID)
			}
		case it.ID != "" && !reasoned[reply(it.ID)]:
			return refuse("input", "Item '%s' was provided without its required 'reasoning' item.", it.ID)
		}
	}
	return nil
}

func (responses) overflow(int, int) *refusal {
	const message = "Your input exceeds the context window of this model. Please adjust your input and try again."
	return &refusal{message: message, code: "context_length_exceeded", param: "input"}
}

// refuse reports an overflow inside the stream, if there is one.
func (r responses) refuse(w http.ResponseWriter, req Request, why *refusal) {
	if !req.Stream || why.code != "context_length_exceeded" {
		writeJSON(w, http.StatusBadRequest, object{"error": why.openAI()})
		return
	}

	failed := answer{req: req, id: "refused"}.response("failed", nil)
	failed["error"] = object{"code": why.code, "message": why.message}
	writeEvents(w, numbered([]object{
		{"type": "response.created", "response": answer{req: req, id: "refused"}.response("in_progress", nil)},
		{"type": "response.failed", "response": failed},
	}))
}

func (a answer) response(status string, output []object) object {
	return object{
		"id": "resp_" + a.id, "object": "response", "created_at": 1, "model": a.req.Model, "status": status,
		"output": append([]object{}, output...), "error": nil, "incomplete_details": nil,
	}
}

func (responses) whole(a answer) object {
	summary := []object{}
	if a.Thinking != "" {
		summary = append(summary, object{"type": "summary_text", "text": a.Thinking})
	}
	output := []object{{"type": "reasoning", "id": "rs_" + a.id, "summary": summary, "encrypted_content": a.signature}}

	if a.Text != "" {
		phase := "final_answer"
		if len(a.Calls) > 0 {
			phase = "commentary"
		}
		output = append(output, object{
			"type": "message", "id": "msg_" + a.id, "role": "assistant", "status": "completed", "phase": phase,
			"content": []object{{"type": "output_text", "text": a.Text, "annotations": []object{}}},
		})
	}
	for i, c := range a.Calls {
		id := fmt.Sprintf("fc_%s_%d", a.id, i)
		output = append(output, object{"type": "function_call", "id": id, "call_id": c.ID, "name": c.Name, "arguments": c.Text, "status": "completed"})
	}

	whole := a.response("completed", output)
	if a.CutOff {
		whole["status"] = "incomplete"
		whole["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	whole["usage"] = object{
		"input_tokens": a.usage.input, "output_tokens": a.usage.output, "total_tokens": a.usage.input + a.usage.output,
		"input_tokens_details":  object{"cached_tokens": a.usage.cached, "cache_write_tokens": a.usage.written},
		"output_tokens_details": object{"reasoning_tokens": a.usage.reasoning},
	}
	return whole
}

func (r responses) events(a answer) ([]object, object) {
	whole := r.whole(a)
	events := []object{{"type": "response.created", "response": a.response("in_progress", nil)}}

	for i, item := range whole["output"].([]object) {
		open := func(empty object) {
			begun := maps.Clone(item)
			maps.Copy(begun, empty)
			events = append(events, object{"type": "response.output_item.added", "output_index": i, "item": begun})
		}
		add := func(kind, text string, more object) {
			for _, piece := range pieces(text) {
				e := object{"type": "response." + kind + ".delta", "output_index": i, "item_id": item["id"], "delta": piece}
				maps.Copy(e, more)
				events = append(events, e)
			}
		}

		switch item["type"] {
		case "reasoning":
			open(object{"summary": []object{}, "encrypted_content": "unfinished"})
			add("reasoning_summary_text", a.Thinking, object{"summary_index": 0})
		case "message":
			open(object{"content": []object{}, "status": "in_progress"})
			events = append(events, object{
				"type": "response.content_part.added", "output_index": i, "item_id": item["id"], "content_index": 0,
				"part": object{"type": "output_text", "text": "", "annotations": []object{}},
			})
			add("output_text", a.Text, object{"content_index": 0, "logprobs": []object{}})
		default:
			open(object{"arguments": "", "status": "in_progress"})
			add("function_call_arguments", item["arguments"].(string), nil)
		}
		events = append(events, object{"type": "response.output_item.done", "output_index": i, "item": item})
	}

	events = append(events, object{"type": fmt.Sprint("response.", whole["status"]), "response": whole})
	return numbered(events), object{"type": "error", "code": "server_error", "message": "The server is overloaded.", "param": nil, "sequence_number": len(events)}
}

func numbered(events []object) []object {
	for i, e := range events {
		e["sequence_number"] = i
	}
	return events
}
