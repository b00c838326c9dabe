package openai

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/internal/modelapi"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/llm"
)

// formatResponses is the format of this API's opaque parts. Each is an item of a
// reply, or the head of the message or call that is the next part.
const formatResponses = "openai-responses"

func responsesAPI(model, effort string) modelapi.API {
	return modelapi.API{
		Provider: "openai", DefaultURL: defaultURL, Path: endpoint(responsesPath), Header: header,
		Encode: responsesEncoder{model, effort}.encode, Decode: decodeResponse, Fold: newResponseFolder,
		Optional: []modelapi.Option{modelapi.Field("include"), modelapi.Field("prompt_cache_key"), modelapi.Field("stream")},
	}
}

type responsesEncoder struct{ model, effort string }

type responsesTool struct {
	Type string `json:"type"`
	function
	Strict bool `json:"strict"` // Left out, it would make every optional argument required.
}

func (e responsesEncoder) encode(req llm.Request, takes func(string) bool) (map[string]any, error) {
	instructions, input, err := toItems(req.Messages)
	if err != nil {
		return nil, err
	}

	// The provider would otherwise keep every conversation for a month.
	fields := map[string]any{"model": e.model, "input": input, "store": false}
	if instructions != "" {
		fields["instructions"] = instructions
	}
	if e.effort != "" {
		fields["reasoning"] = map[string]string{"effort": e.effort}
	}
	if req.MaxTokens > 0 {
		fields["max_output_tokens"] = req.MaxTokens
	}

	if takes("stream") {
		fields["stream"] = true
	}
	if takes("include") {
		fields["include"] = []string{"reasoning.encrypted_content"}
	}
	if takes("prompt_cache_key") {
		// It steers the requests of one conversation to the machine that has its cache.
		fields["prompt_cache_key"] = digest(instructions)
	}

	if len(req.Tools) > 0 {
		tools := make([]responsesTool, len(req.Tools))
		for i, t := range req.Tools {
			tools[i] = responsesTool{Type: "function", function: function{t.Name, t.Description, t.Schema}}
		}
		fields["tools"] = tools
		if req.NoCalls {
			fields["tool_choice"] = "none"
		}
	}
	return fields, nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:16])
}

// item is an entry of a request's input or a reply's output.
type item struct {
	Type      string          `json:"type"`
	ID        string          `json:"id,omitempty"`
	Role      llm.Role        `json:"role,omitempty"`
	Status    string          `json:"status,omitempty"`
	Phase     string          `json:"phase,omitempty"`
	Content   json.RawMessage `json:"content,omitempty"`
	CallID    string          `json:"call_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments string          `json:"arguments,omitempty"`
	Output    json.RawMessage `json:"output,omitempty"`
	Summary   json.RawMessage `json:"summary,omitempty"`
	Encrypted string          `json:"encrypted_content,omitempty"`
}

// toItems returns the text of the system messages, and the rest as input.
func toItems(messages []llm.Message) (string, []item, error) {
	var instructions []string
	input := []item{}
	for i, m := range messages {
		switch m.Role {
		case llm.RoleSystem:
			instructions = append(instructions, m.Text())
		case llm.RoleAssistant:
			input = append(input, replyItems(m)...)
		case llm.RoleUser, llm.RoleTool:
			for _, r := range m.Results() {
				input = append(input, resultItem(r))
			}
			if m.Role == llm.RoleUser || m.Text() != "" {
				input = append(input, item{Type: "message", Role: llm.RoleUser, Content: userContent(m)})
			}
		default:
			return "", nil, invalid.Field(fmt.Sprintf("messages[%d].role", i), "%.40q is not system, user, assistant or tool", m.Role)
		}
	}
	return strings.Join(instructions, "\n\n"), input, nil
}

// replyItems writes a reply back as it came.
func replyItems(m llm.Message) []item {
	var items []item
	var head item
	reasoned := false
	for _, p := range m.Parts {
		if p.Opaque != nil && p.Opaque.Format == formatResponses {
			head = item{}
			_ = json.Unmarshal(p.Opaque.Data, &head) // What cannot be read is left out.
			if head.Type == "reasoning" || head.Content != nil {
				reasoned = reasoned || head.Type == "reasoning"
				items = append(items, head)
				head = item{}
			}
			continue
		}

		switch {
		case p.Text != "":
			text := map[string]any{"type": "output_text", "text": p.Text, "annotations": []string{}}
			items = append(items, item{
				Type: "message", ID: head.ID, Role: llm.RoleAssistant, Status: "completed", Phase: head.Phase, Content: encode([]any{text}),
			})
		case p.Call != nil:
			items = append(items, item{
				Type: "function_call", ID: head.ID, CallID: callID(p.Call.ID), Name: p.Call.Name, Arguments: arguments(p.Call.Input),
			})
		}
		head = item{}
	}

	// The server refuses reasoning that leads to nothing, and an id whose reasoning is missing.
	for len(items) > 0 && items[len(items)-1].Type == "reasoning" {
		items = items[:len(items)-1]
	}
	for i, it := range items {
		if !reasoned || it.ID == "" {
			items[i] = withoutID(it)
		}
	}
	return items
}

// withoutID returns an item in the form that needs no id.
func withoutID(it item) item {
	it.ID = ""
	if it.Type == "message" {
		text, _ := it.text()
		it.Status = ""
		it.Content = encode(text)
	}
	return it
}

func resultItem(r llm.ToolResult) item {
	if r.IsError && !strings.HasPrefix(r.Content, "Error") {
		r.Content = "Error: " + r.Content // The format has no flag for it.
	}
	result := item{Type: "function_call_output", CallID: callID(r.CallID), Output: encode(r.Content)}
	if len(r.Images) == 0 {
		return result
	}

	content := []map[string]string{inputText(r.Content)}
	for _, image := range r.Images {
		content = append(content, inputImage(image.URL()))
	}
	result.Output = encode(content)
	return result
}

// userContent keeps the images of a message that was read from Chat Completions.
func userContent(m llm.Message) json.RawMessage {
	var content []map[string]string
	for _, p := range m.Parts {
		var chat struct {
			Block struct {
				Image struct{ URL string } `json:"image_url"`
			}
		}
		switch {
		case p.Text != "":
			content = append(content, inputText(p.Text))
		case p.Opaque != nil && json.Unmarshal(p.Opaque.Data, &chat) == nil && chat.Block.Image.URL != "":
			content = append(content, inputImage(chat.Block.Image.URL))
		}
	}
	if !slices.ContainsFunc(content, func(c map[string]string) bool { return c["type"] == "input_image" }) {
		return encode(m.Text())
	}
	return encode(content)
}

func inputText(text string) map[string]string {
	return map[string]string{"type": "input_text", "text": text}
}

func inputImage(url string) map[string]string {
	return map[string]string{"type": "input_image", "image_url": url, "detail": "auto"}
}

// callID shortens the ids that other providers make, since the API takes 64 characters.
func callID(id string) string {
	if id == "" || len(id) > 64 {
		return "call_" + digest(id)
	}
	return id
}

// arguments returns a call's input as an object, which is all that some servers take back.
func arguments(input json.RawMessage) string {
	input = bytes.TrimSpace(input)
	switch {
	case len(input) == 0 || string(input) == "null":
		return "{}"
	case input[0] == '{':
		return string(input)
	}
	return fmt.Sprintf(`{"invalid_arguments":%s}`, input)
}

// encode is for values made of strings and valid JSON, which always encode.
func encode[T any](v T) json.RawMessage {
	data, _ := jsonx.Marshal(v)
	return data
}
