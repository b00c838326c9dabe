package openai

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/internal/modelapi"
	"github.com/steward/steward/port/llm"
)

// chatFolder puts a streamed chat completion together.
type chatFolder struct {
	emit    func(llm.Delta)
	model   string
	finish  string
	usage   usage
	message *piecemeal
	calls   []*openCall
	lists   map[string][]*piecemeal // Reasoning that comes as a list of blocks, by its field.
}

type openCall struct {
	index     int
	id, name  string
	arguments strings.Builder
	extra     json.RawMessage
}

func newChatFolder(emit func(llm.Delta)) modelapi.Folder {
	return &chatFolder{emit: emit, message: newPiecemeal(), lists: map[string][]*piecemeal{}}
}

type chunk struct {
	Model   string `json:"model"`
	Choices []struct {
		Index        int    `json:"index"`
		Delta        object `json:"delta"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Usage *usage `json:"usage"`
	Groq  struct {
		Usage *usage `json:"usage"`
	} `json:"x_groq"`
}

type callDelta struct {
	Index    int    `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"` // A piece in a string, or all of them as an object.
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

func (f *chatFolder) Add(event []byte) (bool, error) {
	var c chunk
	if err := json.Unmarshal(event, &c); err != nil {
		return false, err
	}
	f.model = cmp.Or(c.Model, f.model)
	if u := cmp.Or(c.Usage, c.Groq.Usage); u != nil {
		f.usage = *u
	}

	for _, choice := range c.Choices {
		if choice.Index != 0 {
			continue
		}
		f.finish = cmp.Or(choice.FinishReason, f.finish)
		if err := f.extend(choice.Delta); err != nil {
			return false, err
		}
	}
	return false, nil // The usage comes after the finish reason, and "[DONE]" last.
}

func (f *chatFolder) extend(delta object) error {
	f.emit(llm.Delta{Kind: llm.DeltaReasoning, Text: cmp.Or(delta.text("reasoning_content"), delta.text("reasoning"))})

	// Mistral's reasoning models send a list of blocks for content.
	var blocks []object
	if json.Unmarshal(delta["content"], &blocks) == nil {
		delete(delta, "content")
		for _, block := range blocks {
			f.message.add(object{"content": block["text"]})
			f.emit(llm.Delta{Kind: llm.DeltaText, Text: block.text("text")})
		}
	}
	f.emit(llm.Delta{Kind: llm.DeltaText, Text: delta.text("content") + delta.text("refusal")})

	for _, field := range []string{"reasoning_details", "thinking_blocks"} {
		var pieces []object
		if json.Unmarshal(delta[field], &pieces) == nil {
			f.extendList(field, pieces)
			delete(delta, field)
		}
	}

	var calls []callDelta
	if raw := delta["tool_calls"]; raw != nil {
		if err := json.Unmarshal(raw, &calls); err != nil {
			return err
		}
	}
	var legacy callDelta
	if json.Unmarshal(delta["function_call"], &legacy.Function) == nil && string(delta["function_call"]) != "null" {
		calls = append(calls, legacy)
	}
	for _, call := range calls {
		f.extendCall(call)
	}

	delete(delta, "tool_calls")
	delete(delta, "function_call")
	f.message.add(delta)
	return nil
}

// extendList adds each piece to the last block, if it continues that one.
func (f *chatFolder) extendList(field string, pieces []object) {
	for _, piece := range pieces {
		list := f.lists[field]
		if len(list) == 0 || !list[len(list)-1].continuedBy(piece) {
			list = append(list, newPiecemeal())
		}
		list[len(list)-1].add(piece)
		f.lists[field] = list
	}
}

func (f *chatFolder) extendCall(d callDelta) {
	var call *openCall
	for _, c := range slices.Backward(f.calls) {
		if c.index == d.Index {
			call = c
			break
		}
	}

	// Gemini and Ollama give every call the same index, and each comes whole.
	another := call != nil && d.Function.Name != "" && call.name != "" &&
		(d.ID != "" && d.ID != call.id || json.Valid([]byte(call.arguments.String())) && len(d.Function.Arguments) > len(`""`))
	if call == nil || another {
		call = &openCall{index: d.Index}
		f.calls = append(f.calls, call)
	}

	call.id = cmp.Or(call.id, d.ID)
	if call.name == "" {
		call.name = d.Function.Name
		f.emit(llm.Delta{Kind: llm.DeltaCall, Text: call.name})
	}
	if len(d.Extra) > 0 && string(d.Extra) != "null" {
		call.extra = d.Extra
	}

	var piece string
	if json.Unmarshal(d.Function.Arguments, &piece) != nil {
		piece = string(d.Function.Arguments)
	}
	call.arguments.WriteString(piece)
}

func (f *chatFolder) Reply() ([]byte, bool, error) {
	message := f.message.whole()
	for field, list := range f.lists {
		var blocks []map[string]any
		for _, block := range list {
			blocks = append(blocks, block.whole())
		}
		message[field] = blocks
	}

	var calls []map[string]any
	for _, c := range f.calls {
		function := map[string]string{"name": c.name, "arguments": c.arguments.String()}
		calls = append(calls, map[string]any{"id": c.id, "function": function, "extra_content": c.extra})
	}
	message["tool_calls"] = calls

	choice := map[string]any{"message": message, "finish_reason": f.finish}
	reply, err := jsonx.Marshal(map[string]any{"model": f.model, "usage": f.usage, "choices": []any{choice}})
	return reply, f.finish != "", err
}
