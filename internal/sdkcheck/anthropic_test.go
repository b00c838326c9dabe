package sdkcheck

import (
	"context"
	"encoding/base64"
	"net/http"
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/steward/steward/adapter/anthropic"
	"github.com/steward/steward/port/llm"
)

func TestMessages(t *testing.T) {
	party{
		sdk: func(url string, stream bool) ([]heard, error) { return messages(t.Context(), url, stream) },
		adapter: func(url string, client *http.Client) (llm.Model, error) {
			return anthropic.New(anthropic.Config{Model: sdk.ModelClaudeSonnet5_6, Effort: "high", BaseURL: url, HTTPClient: client})
		},
		retype: retype[sdk.MessageNewParams],
	}.check(t)
}

func messages(ctx context.Context, url string, stream bool) ([]heard, error) {
	client := sdk.NewClient(option.WithBaseURL(url), option.WithAPIKey("key"), option.WithMaxRetries(0))
	mark := sdk.NewCacheControlEphemeralParam()
	params := sdk.MessageNewParams{
		Model: sdk.ModelClaudeSonnet5_6, MaxTokens: maxTokens,
		OutputConfig: sdk.OutputConfigParam{Effort: sdk.OutputConfigEffortHigh},
		System:       []sdk.TextBlockParam{{Text: system, CacheControl: mark}},
		Messages:     []sdk.MessageParam{sdk.NewUserMessage(sdk.ContentBlockParamUnion{OfText: &sdk.TextBlockParam{Text: prompt, CacheControl: mark}})},
		Tools: []sdk.ToolUnionParam{{OfTool: &sdk.ToolParam{
			Name: toolName, Description: sdk.String(description), CacheControl: mark,
			InputSchema: sdk.ToolInputSchemaParam{Properties: map[string]any{"path": map[string]string{"type": "string"}}, Required: []string{"path"}},
		}}},
	}

	var all []heard
	for range 2 {
		message, err := askMessages(ctx, client, params, stream)
		if err != nil {
			return nil, err
		}
		u := message.Usage
		h := heard{Usage: llm.Usage{
			InputTokens: int(u.InputTokens + u.CacheReadInputTokens + u.CacheCreationInputTokens), OutputTokens: int(u.OutputTokens),
			CachedTokens: int(u.CacheReadInputTokens), CacheWriteTokens: int(u.CacheCreationInputTokens),
			ReasoningTokens: int(u.OutputTokensDetails.ThinkingTokens),
		}}

		var results []sdk.ContentBlockParamUnion
		for _, block := range message.Content {
			h.Text += block.Text
			if block.Type != "tool_use" {
				continue
			}
			h.call(block.ID, block.Name, string(block.Input))
			results = append(results, sdk.NewToolResultBlock(block.ID, resultText, false))
		}
		if len(results) == 2 {
			last := results[1].OfToolResult
			picture := sdk.NewImageBlockBase64(image.MediaType, base64.StdEncoding.EncodeToString(image.Data))
			last.Content = append(last.Content, sdk.ToolResultBlockParamContentUnion{OfImage: picture.OfImage})
			last.CacheControl = mark
		}

		all = append(all, h)
		params.Messages = append(params.Messages, message.ToParam(), sdk.NewUserMessage(results...))
		params.ToolChoice = sdk.ToolChoiceUnionParam{OfNone: &sdk.ToolChoiceNoneParam{}}
	}
	return all, nil
}

func askMessages(ctx context.Context, client sdk.Client, params sdk.MessageNewParams, stream bool) (*sdk.Message, error) {
	if !stream {
		return client.Messages.New(ctx, params)
	}
	events := client.Messages.NewStreaming(ctx, params)
	defer events.Close()
	var message sdk.Message
	for events.Next() {
		if err := message.Accumulate(events.Current()); err != nil {
			return nil, err
		}
	}
	return &message, events.Err()
}
