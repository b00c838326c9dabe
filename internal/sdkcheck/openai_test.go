package sdkcheck

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"testing"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"

	"github.com/steward/steward/adapter/openai"
	"github.com/steward/steward/port/llm"
)

var parameters = map[string]any{"type": "object", "properties": map[string]any{"path": map[string]string{"type": "string"}}, "required": []string{"path"}}

func openAI(url string) sdk.Client {
	return sdk.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey("key"), option.WithMaxRetries(0))
}

func TestChatCompletions(t *testing.T) {
	party{
		sdk: func(url string, stream bool) ([]heard, error) { return chat(t.Context(), url, stream) },
		adapter: func(url string, client *http.Client) (llm.Model, error) {
			return openai.New(openai.Config{Model: shared.ChatModelGPT5_5, Effort: "high", API: openai.Chat, BaseURL: url, HTTPClient: client})
		},
		retype: retype[sdk.ChatCompletionNewParams],
	}.check(t)
}

func chat(ctx context.Context, url string, stream bool) ([]heard, error) {
	params := sdk.ChatCompletionNewParams{
		Model: shared.ChatModelGPT5_5, MaxCompletionTokens: sdk.Int(maxTokens), ReasoningEffort: shared.ReasoningEffortHigh,
		Messages: []sdk.ChatCompletionMessageParamUnion{sdk.SystemMessage(system), sdk.UserMessage(prompt)},
		Tools: []sdk.ChatCompletionToolUnionParam{
			sdk.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{Name: toolName, Description: sdk.String(description), Parameters: parameters}),
		},
	}

	var all []heard
	for range 2 {
		completion, err := askChat(ctx, openAI(url), params, stream)
		if err != nil {
			return nil, err
		}
		message := completion.Choices[0].Message
		u := completion.Usage
		h := heard{Text: message.Content, Usage: llm.Usage{
			InputTokens: int(u.PromptTokens), OutputTokens: int(u.CompletionTokens), ReasoningTokens: int(u.CompletionTokensDetails.ReasoningTokens),
			CachedTokens: int(u.PromptTokensDetails.CachedTokens), CacheWriteTokens: int(u.PromptTokensDetails.CacheWriteTokens),
		}}

		params.Messages = append(params.Messages, message.ToParam())
		var last string
		for _, c := range message.ToolCalls {
			h.call(c.ID, c.Function.Name, c.Function.Arguments)
			params.Messages = append(params.Messages, sdk.ToolMessage(resultText, c.ID))
			last = c.ID
		}
		params.Messages = append(params.Messages, sdk.UserMessage([]sdk.ChatCompletionContentPartUnionParam{
			sdk.TextContentPart("The result of call " + last + " holds these images:"),
			sdk.ImageContentPart(sdk.ChatCompletionContentPartImageImageURLParam{URL: image.URL()}),
		}))
		params.ToolChoice.OfAuto = sdk.String("none")
		all = append(all, h)
	}
	return all, nil
}

func askChat(ctx context.Context, client sdk.Client, params sdk.ChatCompletionNewParams, stream bool) (*sdk.ChatCompletion, error) {
	if !stream {
		return client.Chat.Completions.New(ctx, params)
	}
	params.StreamOptions.IncludeUsage = sdk.Bool(true)
	chunks := client.Chat.Completions.NewStreaming(ctx, params)
	defer chunks.Close()
	var whole sdk.ChatCompletionAccumulator
	for chunks.Next() {
		if !whole.AddChunk(chunks.Current()) {
			return nil, errors.New("a chunk does not fit the others")
		}
		whole.Usage = chunks.Current().Usage // The accumulator leaves out cache writes.
	}
	if refusal, ok := errors.AsType[*sdk.Error](chunks.Err()); ok {
		return nil, errors.New(refusal.Message)
	}
	return &whole.ChatCompletion, chunks.Err()
}

func TestResponses(t *testing.T) {
	party{
		sdk: func(url string, stream bool) ([]heard, error) { return respond(t.Context(), url, stream) },
		adapter: func(url string, client *http.Client) (llm.Model, error) {
			return openai.New(openai.Config{Model: shared.ChatModelGPT6_2Sol, Effort: "high", API: openai.Responses, BaseURL: url, HTTPClient: client})
		},
		retype: retypeResponses,
	}.check(t)
}

// retypeResponses tells the model's messages from the user's, which the SDK's union does not as it reads.
func retypeResponses(body []byte) ([]byte, error) {
	var params responses.ResponseNewParams
	var replies struct {
		Input []responses.ResponseOutputItemUnion
	}
	if err := errors.Join(json.Unmarshal(body, &params), json.Unmarshal(body, &replies)); err != nil {
		return nil, err
	}

	for i, item := range replies.Input {
		if item.Type != "message" || item.ID == "" {
			continue
		}
		var message responses.ResponseOutputMessageParam
		if err := json.Unmarshal([]byte(item.RawJSON()), &message); err != nil {
			return nil, err
		}
		params.Input.OfInputItemList[i] = responses.ResponseInputItemUnionParam{OfOutputMessage: &message}
	}
	return json.Marshal(params)
}

func respond(ctx context.Context, url string, stream bool) ([]heard, error) {
	input := responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage(prompt, responses.EasyInputMessageRoleUser)}
	params := responses.ResponseNewParams{
		Model: shared.ChatModelGPT6_2Sol, MaxOutputTokens: sdk.Int(maxTokens), Instructions: sdk.String(system), Store: sdk.Bool(false),
		Reasoning: shared.ReasoningParam{Effort: shared.ReasoningEffortHigh},
		Tools: []responses.ToolUnionParam{{OfFunction: &responses.FunctionToolParam{
			Name: toolName, Description: sdk.String(description), Parameters: parameters, Strict: sdk.Bool(false),
		}}},
	}

	var all []heard
	for range 2 {
		params.Input.OfInputItemList = input
		response, err := askResponses(ctx, openAI(url), params, stream)
		if err != nil {
			return nil, err
		}
		u := response.Usage
		h := heard{Text: response.OutputText(), Usage: llm.Usage{
			InputTokens: int(u.InputTokens), OutputTokens: int(u.OutputTokens), ReasoningTokens: int(u.OutputTokensDetails.ReasoningTokens),
			CachedTokens: int(u.InputTokensDetails.CachedTokens), CacheWriteTokens: int(u.InputTokensDetails.CacheWriteTokens),
		}}

		var results responses.ResponseInputParam
		for _, item := range response.Output {
			switch item := item.AsAny().(type) {
			case responses.ResponseReasoningItem:
				input = append(input, responses.ResponseInputItemUnionParam{OfReasoning: new(item.ToParam())})
			case responses.ResponseOutputMessage:
				input = append(input, responses.ResponseInputItemUnionParam{OfOutputMessage: new(item.ToParam())})
			case responses.ResponseFunctionToolCall:
				h.call(item.CallID, item.Name, item.Arguments)
				input = append(input, responses.ResponseInputItemUnionParam{OfFunctionCall: new(item.ToParam())})
				results = append(results, output(item.CallID, len(results) == 1))
			}
		}
		input = append(input, results...)
		params.ToolChoice.OfToolChoiceMode = sdk.Opt(responses.ToolChoiceOptionsNone)
		all = append(all, h)
	}
	return all, nil
}

func output(callID string, withImage bool) responses.ResponseInputItemUnionParam {
	result := &responses.ResponseInputItemFunctionCallOutputParam{CallID: sdk.String(callID)}
	if withImage {
		result.Output.OfResponseFunctionCallOutputItemArray = responses.ResponseFunctionCallOutputItemListParam{
			{OfInputText: &responses.ResponseInputTextContentParam{Text: resultText}},
			{OfInputImage: &responses.ResponseInputImageContentParam{ImageURL: sdk.String(image.URL())}},
		}
	} else {
		result.Output.OfString = sdk.String(resultText)
	}
	return responses.ResponseInputItemUnionParam{OfFunctionCallOutput: result}
}

func askResponses(ctx context.Context, client sdk.Client, params responses.ResponseNewParams, stream bool) (*responses.Response, error) {
	if !stream {
		return client.Responses.New(ctx, params)
	}
	events := client.Responses.NewStreaming(ctx, params)
	defer events.Close()

	text := ""
	for events.Next() {
		switch e := events.Current().AsAny().(type) {
		case nil:
			return nil, errors.New("an unknown event: " + events.Current().RawJSON())
		case responses.ResponseTextDeltaEvent:
			text += e.Delta
		case responses.ResponseErrorEvent:
			return nil, errors.New(e.Message)
		case responses.ResponseFailedEvent:
			return nil, errors.New(e.Response.Error.Message)
		case responses.ResponseCompletedEvent:
			if text != e.Response.OutputText() {
				return nil, errors.New("the deltas do not add up to the text")
			}
			return &e.Response, nil
		}
	}
	return nil, errors.Join(errors.New("the stream has no end"), events.Err())
}
