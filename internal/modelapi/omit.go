package modelapi

import (
	"encoding/json"
	"slices"

	"github.com/steward/steward/port/llm"
)

// formatOmission is the format of the opaque part that records an omission.
const formatOmission = "omitted"

// omission says what a request went without, after the server had refused it.
//
// It is recorded in the reply, so that every later request of the conversation
// leaves the same out, in any process. Otherwise each would be refused first, and
// the reply's own reasoning would not match what precedes it.
type omission struct {
	Reasoning bool `json:"reasoning,omitempty"`
	Images    bool `json:"images,omitempty"`
}

func (o omission) with(more omission) omission {
	return omission{Reasoning: o.Reasoning || more.Reasoning, Images: o.Images || more.Images}
}

// mark records o in a reply.
func (o omission) mark(reply llm.Message) llm.Message {
	if o == (omission{}) {
		return reply
	}
	data, _ := json.Marshal(o) // Two booleans always encode.
	reply.Parts = append(reply.Parts, llm.Part{Opaque: &llm.Opaque{Format: formatOmission, Data: data}})
	return reply
}

// omitAsBefore takes out of each message what a later reply went without.
func omitAsBefore(messages []llm.Message) {
	var later omission
	for i, m := range slices.Backward(messages) {
		messages[i], _ = later.from(m)
		for _, p := range m.Parts {
			var o omission
			if p.Opaque != nil && p.Opaque.Format == formatOmission && json.Unmarshal(p.Opaque.Data, &o) == nil {
				later = later.with(o)
			}
		}
	}
}

// apply returns a copy of messages without what o names, and whether they had any.
func (o omission) apply(messages []llm.Message) (out []llm.Message, changed bool) {
	for _, m := range messages {
		m, had := o.from(m)
		out = append(out, m)
		changed = changed || had
	}
	return out, changed
}

func (o omission) from(m llm.Message) (_ llm.Message, changed bool) {
	if o == (omission{}) {
		return m, false
	}

	out := llm.Message{Role: m.Role}
	for _, p := range m.Parts {
		switch {
		case o.Reasoning && p.Opaque != nil && isReasoning(p.Opaque):
			changed = true
			continue
		case o.Images && p.Result != nil && len(p.Result.Images) > 0:
			changed = true
			result := *p.Result
			result.Images = nil
			result.Content += "\n[The result's images are left out, since the server refused them.]"
			p.Result = &result
		}
		out.Parts = append(out.Parts, p)
	}
	return out, changed
}

// isReasoning knows the reasoning of the Messages, Responses and Chat Completions formats.
func isReasoning(o *llm.Opaque) bool {
	var data struct {
		Type    string          `json:"type"`
		Message json.RawMessage `json:"message"`
	}
	if json.Unmarshal(o.Data, &data) != nil {
		return false
	}
	return slices.Contains([]string{"thinking", "redacted_thinking", "reasoning"}, data.Type) || o.Format == "openai" && data.Message != nil
}
