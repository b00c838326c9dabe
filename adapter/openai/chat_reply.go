package openai

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/steward/steward/internal/modelapi"
	"github.com/steward/steward/port/llm"
)

type completion struct {
	Model   string `json:"model"`
	Choices []struct {
		Message      json.RawMessage `json:"message"`
		FinishReason string          `json:"finish_reason"`
	} `json:"choices"`
	Usage usage `json:"usage"`
}

type usage struct {
	Prompt        int `json:"prompt_tokens"`
	Completion    int `json:"completion_tokens"`
	Total         int `json:"total_tokens"`
	PromptDetails struct {
		Cached  int `json:"cached_tokens"`
		Written int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
	Cost json.RawMessage `json:"cost"`
}

// reportedCost reads the dollars that a router such as OpenRouter has charged. Others
// use the key for an object, and zero may mean only that the user's own key paid.
func reportedCost(raw json.RawMessage) llm.Cost {
	var cost float64
	if json.Unmarshal(raw, &cost) != nil || cost <= 0 {
		return llm.Cost{}
	}
	return llm.Dollars(cost)
}

func (u usage) convert() llm.Usage {
	input := max(u.Prompt, 0)
	return llm.Usage{
		InputTokens: input,
		// Some servers count reasoning in the total only.
		OutputTokens:     max(u.Completion, max(u.Total, 0)-input, 0),
		CachedTokens:     max(u.PromptDetails.Cached, 0),
		CacheWriteTokens: max(u.PromptDetails.Written, 0),
		ReasoningTokens:  max(u.CompletionDetails.Reasoning, 0),
		Cost:             reportedCost(u.Cost),
	}
}

func decodeChat(body []byte) (llm.Response, error) {
	var c completion
	if json.Unmarshal(body, &c) != nil {
		return llm.Response{}, errors.New("it is not a chat completion")
	}
	if len(c.Choices) == 0 {
		return llm.Response{}, errors.New("it has no choices")
	}
	choice := c.Choices[0]
	stop, err := readStop(choice.FinishReason)
	if err != nil {
		return llm.Response{}, err
	}
	resp := llm.Response{Message: llm.Message{Role: llm.RoleAssistant}, Stop: stop, Usage: c.Usage.convert(), Model: c.Model}
	var message *struct {
		Refusal string `json:"refusal"`
	}
	if json.Unmarshal(choice.Message, &message) != nil || message == nil {
		if stop != llm.StopEnd {
			return resp, nil // A filter may withhold the whole message.
		}
		return llm.Response{}, errors.New("it has no message")
	}
	resp.Message, err = llm.FromOpenAI(choice.Message)
	if err != nil {
		return llm.Response{}, err
	}
	switch {
	case resp.Message.Role != llm.RoleAssistant:
		return llm.Response{}, errors.New("its message is not the assistant's")
	case message.Refusal != "":
		resp.Stop = llm.StopRefusal
	case stop != llm.StopEnd:
	case len(resp.Message.Calls()) > 0:
		resp.Stop = llm.StopTools // Many servers say "stop" here.
	case choice.FinishReason == "tool_calls":
		return llm.Response{}, errors.New("it stops for tool calls but holds none")
	case choice.FinishReason == "" && len(resp.Message.Parts) == 0:
		return llm.Response{}, errors.New("its message is empty")
	}
	return resp, nil
}

// readStop maps every whole reply to StopEnd. An unknown reason is an error,
// since it might be another word for a reply that was cut off.
func readStop(reason string) (llm.Stop, error) {
	// Gemini drops a call that its model botched, and says so in several spellings.
	if strings.Contains(strings.ToLower(reason), "malformed_function_call") {
		return "", fmt.Errorf("%w: the model wrote a malformed call", modelapi.ErrAskAgain)
	}

	switch strings.ToLower(reason) {
	case "", "stop", "tool_calls", "tool_call", "function_call", "tool_use",
		"eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed":
		return llm.StopEnd, nil
	case "length", "max_tokens", "model_length", "model_context_window_exceeded":
		return llm.StopLength, nil
	case "content_filter", "sensitive", "safety", "recitation", "prohibited_content", "blocklist", "spii":
		return llm.StopFiltered, nil
	case "refusal":
		return llm.StopRefusal, nil
	case "error", "abort", "aborted", "network_error", "insufficient_system_resource", "schema_enforcement_failed":
		return "", modelapi.ErrAskAgain
	}
	if strings.HasPrefix(reason, "content_filter") { // Gemini adds the filter's name.
		return llm.StopFiltered, nil
	}
	return "", fmt.Errorf("its finish_reason %q is unknown", reason)
}
