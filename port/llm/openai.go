package llm

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/steward/steward/internal/jsonx"
)

// FromOpenAI reads one message of the Chat Completions API. A message with no
// role is the assistant's, a refusal becomes text, and a call that lacks an id
// of its own is given one.
func FromOpenAI(message []byte) (Message, error) { return readOne(message, formatOpenAI) }

// ToOpenAI writes the "messages" list of a Chat Completions request. That
// format cannot flag a failed result, so its text starts with "Error: ". Nor can
// a result hold images, so they follow the results in a user's message.
func ToOpenAI(messages []Message) (json.RawMessage, error) {
	if err := checkRoles(messages); err != nil {
		return nil, err
	}

	list := make([]openAIMessage, 0, len(messages))
	var images []openAIContent
	for i, m := range messages {
		for _, r := range m.Results() {
			if r.IsError && !strings.HasPrefix(r.Content, "Error") {
				r.Content = "Error: " + r.Content
			}
			list = append(list, openAIMessage{Role: RoleTool, Content: r.Content, ToolCallID: r.CallID})
			images = append(images, openAIImages(r)...)
		}

		// Nothing may come between the results of one reply's calls.
		lastResult := i+1 == len(messages) || messages[i+1].Role != RoleTool
		if lastResult && len(images) > 0 {
			list = append(list, openAIMessage{Role: RoleUser, Content: images})
			images = nil
		}

		out, err := toOpenAIMessage(m)
		if err != nil {
			return nil, fmt.Errorf("messages[%d]: %w", i, err)
		}
		if m.Role == RoleTool {
			if out.Content == "" {
				continue
			}
			out.Role = RoleUser
		}
		list = append(list, out)
	}
	return jsonx.Marshal(list)
}

// openAIContent is text or an image in a list of content.
type openAIContent struct {
	Type  string            `json:"type"`
	Text  string            `json:"text,omitempty"`
	Image map[string]string `json:"image_url,omitempty"`
}

func openAIImages(r ToolResult) []openAIContent {
	if len(r.Images) == 0 {
		return nil
	}
	list := []openAIContent{{Type: "text", Text: "The result of call " + r.CallID + " holds these images:"}}
	for _, image := range r.Images {
		list = append(list, openAIContent{Type: "image_url", Image: map[string]string{"url": image.URL()}})
	}
	return list
}

// openAIMessage is a message as it is written.
type openAIMessage struct {
	Role       Role         `json:"role"`
	Content    any          `json:"content,omitempty"` // A string, or a list of blocks.
	ToolCalls  []openAICall `json:"tool_calls,omitempty"`
	ToolCallID string       `json:"tool_call_id,omitempty"`
	openAIReasoning
}

// openAIFields is what is read from a message beside its role and content.
type openAIFields struct {
	Refusal      string          `json:"refusal"`
	ToolCalls    []openAICall    `json:"tool_calls"`
	FunctionCall *openAIFunction `json:"function_call"` // The forerunner of ToolCalls.
	ToolCallID   string          `json:"tool_call_id"`
	openAIReasoning
}

// openAIReasoning has the fields in which compatible servers put reasoning.
type openAIReasoning struct {
	ReasoningContent verbatim `json:"reasoning_content,omitempty"`
	Reasoning        verbatim `json:"reasoning,omitempty"`
	ReasoningDetails verbatim `json:"reasoning_details,omitempty"`
	ThinkingBlocks   verbatim `json:"thinking_blocks,omitempty"`
	ExtraContent     verbatim `json:"extra_content,omitempty"`
}

type openAICall struct {
	ID           string         `json:"id"`
	Type         string         `json:"type"`
	Function     openAIFunction `json:"function"`
	ExtraContent verbatim       `json:"extra_content,omitempty"` // Gemini signs each call here.
}

type openAIFunction struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// verbatim is JSON that is kept as it came, except that null counts as absent.
type verbatim string

func (v verbatim) MarshalJSON() ([]byte, error) { return []byte(v), nil }

func (v *verbatim) UnmarshalJSON(data []byte) error {
	if !isNull(data) {
		*v = verbatim(data)
	}
	return nil
}

// openAIOpaque is the [Opaque.Data] of this format, with one field set.
type openAIOpaque struct {
	Message openAIReasoning `json:"message,omitzero"`
	Call    verbatim        `json:"call,omitempty"`  // The extra_content of the call before it.
	Block   json.RawMessage `json:"block,omitempty"` // Content other than text.
}

func (o openAIOpaque) part() (Part, error) {
	data, err := jsonx.Marshal(o)
	return Part{Opaque: &Opaque{Format: formatOpenAI, Data: data}}, err
}

// around returns a message's parts in the order in which a model writes them:
// reasoning, then the given content, then calls.
func (f openAIFields) around(content []Part) ([]Part, error) {
	var parts []Part
	if f.openAIReasoning != (openAIReasoning{}) {
		reasoning, err := openAIOpaque{Message: f.openAIReasoning}.part()
		if err != nil {
			return nil, err
		}
		parts = append(parts, reasoning)
	}
	parts = append(parts, content...)
	if f.Refusal != "" {
		parts = append(parts, Part{Text: f.Refusal})
	}
	if len(f.ToolCalls) == 0 && f.FunctionCall != nil && f.FunctionCall.Name != "" {
		f.ToolCalls = []openAICall{{Function: *f.FunctionCall}}
	}
	for _, c := range f.ToolCalls {
		parts = append(parts, Part{Call: &ToolCall{ID: c.ID, Name: c.Function.Name, Input: readArguments(c.Function.Arguments)}})
		if c.ExtraContent != "" {
			signature, err := openAIOpaque{Call: c.ExtraContent}.part()
			if err != nil {
				return nil, err
			}
			parts = append(parts, signature)
		}
	}
	return parts, nil
}

// toOpenAIMessage converts all of m but its results.
func toOpenAIMessage(m Message) (openAIMessage, error) {
	out := openAIMessage{Role: m.Role}
	var blocks []any
	onlyText := true
	for _, p := range m.Parts {
		switch {
		case p.Text != "":
			blocks = append(blocks, block{Type: "text", Text: p.Text})
		case p.Call != nil:
			arguments, err := jsonx.Marshal(string(p.Call.arguments()))
			if err != nil {
				return out, err
			}
			out.ToolCalls = append(out.ToolCalls, openAICall{
				ID: p.Call.ID, Type: "function", Function: openAIFunction{Name: p.Call.Name, Arguments: arguments},
			})
		case p.Opaque != nil && p.Opaque.Format == formatOpenAI:
			var o openAIOpaque
			if err := unmarshal(p.Opaque.Data, &o); err != nil {
				return out, fmt.Errorf("opaque data: %w", err)
			}
			switch {
			case o.Block != nil:
				blocks, onlyText = append(blocks, o.Block), false
			case o.Call != "" && len(out.ToolCalls) > 0:
				out.ToolCalls[len(out.ToolCalls)-1].ExtraContent = o.Call
			default:
				out.openAIReasoning = o.Message
			}
		}
	}
	if !onlyText {
		out.Content = blocks
	} else if len(blocks) > 0 || len(out.ToolCalls) == 0 {
		out.Content = m.Text()
	}
	return out, nil
}
