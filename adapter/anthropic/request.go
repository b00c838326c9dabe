package anthropic

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/internal/modelapi"
	"github.com/steward/steward/port/llm"
)

// What older models and compatible servers may refuse.
var optional = []modelapi.Option{
	modelapi.Field("cache_control"),
	modelapi.Field("stream"),
	{Name: "adaptive", Objection: regexp.MustCompile(`adaptive thinking is not supported|tag .adaptive.`)},
}

// encoder writes the requests of one model.
type encoder struct {
	model  string
	effort string
	budget int
	cache  Cache
}

type cacheMark struct {
	Type string `json:"type"`
	TTL  Cache  `json:"ttl,omitempty"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
	Mark        *cacheMark      `json:"cache_control,omitempty"`
}

type systemBlock struct {
	Type string     `json:"type"`
	Text string     `json:"text"`
	Mark *cacheMark `json:"cache_control,omitempty"`
}

// encode sets all four of the cache marks that the API allows: after the tools,
// which a task's runs share; after the instructions, which outlast a compaction;
// and two in the conversation.
func (e encoder) encode(req llm.Request, takes func(string) bool) (map[string]any, error) {
	system, messages, err := llm.ToAnthropic(req.Messages)
	if err != nil {
		return nil, err
	}
	var mark *cacheMark
	if takes("cache_control") {
		mark = e.mark()
	}

	fields := map[string]any{"model": e.model, "messages": messages, "max_tokens": req.MaxTokens}
	if takes("stream") {
		fields["stream"] = true
	}
	if system != "" {
		fields["system"] = []systemBlock{{Type: "text", Text: system, Mark: mark}}
	}
	if mark != nil {
		fields["messages"], err = markTurns(messages, mark, len(req.Tools) > 0)
		if err != nil {
			return nil, err
		}
	}

	if len(req.Tools) > 0 {
		tools := make([]tool, len(req.Tools))
		for i, t := range req.Tools {
			tools[i] = tool{Name: t.Name, Description: t.Description, Schema: t.Schema}
		}
		tools[len(tools)-1].Mark = mark
		fields["tools"] = tools
		if req.NoCalls {
			fields["tool_choice"] = map[string]string{"type": "none"}
		}
	}

	e.addThinking(fields, req.MaxTokens, takes("adaptive"))
	return fields, nil
}

func (e encoder) mark() *cacheMark {
	switch e.cache {
	case CacheOff:
		return nil
	case CacheLong:
		return &cacheMark{Type: "ephemeral", TTL: CacheLong}
	}
	return &cacheMark{Type: "ephemeral"}
}

func (e encoder) addThinking(fields map[string]any, limit int, adaptive bool) {
	if e.effort != "" {
		fields["output_config"] = map[string]string{"effort": e.effort}
	}

	budget := e.budget
	if budget >= limit {
		budget = limit / 2
	}
	switch {
	case budget >= minThinkingBudget:
		fields["thinking"] = map[string]any{"type": "enabled", "budget_tokens": budget}
	case e.budget == 0 && e.effort != "" && adaptive:
		fields["thinking"] = map[string]string{"type": "adaptive"}
	}
}

type turn struct {
	Role    llm.Role          `json:"role"`
	Content []json.RawMessage `json:"content"`
}

// markTurns marks the ends of the user's last two turns. The last is written to
// the cache. The one before is where the previous request ended, which the server
// would not find by itself behind a reply with many calls.
func markTurns(messages json.RawMessage, mark *cacheMark, hasTools bool) ([]turn, error) {
	var turns []turn
	if err := json.Unmarshal(messages, &turns); err != nil {
		return nil, err
	}
	if len(turns) == 1 && !hasTools {
		return turns, nil // A lone question is seldom followed up, and writing costs extra.
	}
	encoded, err := jsonx.Marshal(mark)
	if err != nil {
		return nil, err
	}

	left := 2
	for _, t := range slices.Backward(turns) {
		if t.Role != llm.RoleUser || left == 0 {
			continue
		}
		left--

		last := &t.Content[len(t.Content)-1]
		var members map[string]json.RawMessage
		if json.Unmarshal(*last, &members) == nil && len(members) > 0 && members["cache_control"] == nil {
			*last = fmt.Appendf(nil, `%s,"cache_control":%s}`, (*last)[:len(*last)-1], encoded)
		}
	}
	return turns, nil
}
