package openai

import (
	"encoding/json"
	"regexp"

	"github.com/steward/steward/internal/modelapi"
	"github.com/steward/steward/port/llm"
)

var reasoningModel = regexp.MustCompile(`(^|/)(o[1-9]|gpt-[5-9])`)

func chatAPI(model, effort string) modelapi.API {
	return modelapi.API{
		Provider: "openai", DefaultURL: defaultURL, Path: endpoint(chatPath), Header: header,
		Encode: chatEncoder{model, effort}.encode, Decode: decodeChat, Fold: newChatFolder, DoneEnds: true,
		Optional: []modelapi.Option{
			{Name: "max_tokens", Objection: regexp.MustCompile(`\buse \W*max_completion_tokens`)},
			modelapi.Field("stream_options"),
			modelapi.Field("stream"),
			modelapi.Field("tool_choice"),
		},
	}
}

type chatEncoder struct{ model, effort string }

type chatTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

func (e chatEncoder) encode(req llm.Request, takes func(string) bool) (map[string]any, error) {
	messages, err := llm.ToOpenAI(req.Messages)
	if err != nil {
		return nil, err
	}
	fields := map[string]any{"model": e.model, "messages": messages}
	if e.effort != "" {
		fields["reasoning_effort"] = e.effort
	}

	if takes("stream") {
		fields["stream"] = true
		if takes("stream_options") {
			fields["stream_options"] = map[string]bool{"include_usage": true}
		}
	}

	// Reasoning models refuse max_tokens, while Ollama ignores anything else. A
	// name need not show a reasoning model, so the server's complaint settles it.
	switch {
	case req.MaxTokens == 0:
	case takes("max_tokens") && !reasoningModel.MatchString(e.model):
		fields["max_tokens"] = req.MaxTokens
	default:
		fields["max_completion_tokens"] = req.MaxTokens
	}

	if len(req.Tools) == 0 || req.NoCalls && !takes("tool_choice") {
		return fields, nil
	}
	tools := make([]chatTool, len(req.Tools))
	for i, t := range req.Tools {
		tools[i] = chatTool{"function", function{t.Name, t.Description, t.Schema}}
	}
	fields["tools"] = tools
	if req.NoCalls {
		fields["tool_choice"] = "none"
	}
	return fields, nil
}
