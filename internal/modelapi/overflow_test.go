package modelapi

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/modelapi/apitest"
	"github.com/steward/steward/port/llm"
)

func TestEachServersOverflowIsTyped(t *testing.T) {
	for name, c := range map[string]struct {
		status         int
		error          string
		window, tokens int
	}{
		"Anthropic":       {400, `{"message":"prompt is too long: 213462 tokens > 200000 maximum"}`, 200000, 213462},
		"Anthropic, sum":  {400, "{\"message\":\"input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000\"}", 200000, 190000},
		"Anthropic, size": {413, `{"type":"request_too_large","message":"Request exceeds the maximum size"}`, 0, 0},
		"OpenAI, Chat":    {400, `{"message":"This model's maximum context length is 128000 tokens. However, your messages resulted in 130000 tokens."}`, 128000, 130000},
		"OpenAI, limit":   {400, `{"message":"Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 300000 tokens."}`, 272000, 300000},
		"OpenAI, code":    {400, `{"message":"No.","code":"context_length_exceeded"}`, 0, 0},
		"Gemini":          {400, `{"code":400,"message":"The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."}`, 1048575, 1196265},
		"OpenRouter":      {200, `{"code":400,"message":"Provider returned error","metadata":{"error_type":"context_length_exceeded"}}`, 0, 0},
		"OpenRouter, raw": {400, `{"code":400,"message":"Provider returned error","metadata":{"raw":"prompt is too long: 9 tokens > 8 maximum"}}`, 8, 9},
		"llama.cpp":       {500, `{"code":500,"type":"exceed_context_size_error","message":"Too much","n_prompt_tokens":5000,"n_ctx":4096}`, 4096, 5000},
		"vLLM":            {400, `{"message":"This model's maximum context length is 32768 tokens. However, you requested 41000 tokens (40000 in the messages, 1000 in the completion)."}`, 32768, 40000},
		"Ollama":          {400, `"the input length exceeds the context length"`, 0, 0},
	} {
		server := apitest.Serve(t, apitest.Reply{Status: c.status, Body: `{"error":` + c.error + `}`})
		overflow, ok := errors.AsType[*llm.OverflowError](post(t.Context(), Config{BaseURL: server.URL}))
		require.True(t, ok, name)
		assert.Equal(t, [2]int{c.window, c.tokens}, [2]int{overflow.Window, overflow.Tokens}, name)
		assert.Len(t, server.Requests(), 1, name)
	}

	// vLLM used to put the error at the top.
	server := apitest.Serve(t, apitest.Reply{Status: 400, Body: `{"object":"error","message":"This model's maximum context length is 8192 tokens."}`})
	overflow, ok := errors.AsType[*llm.OverflowError](post(t.Context(), Config{BaseURL: server.URL}))
	require.True(t, ok)
	assert.Equal(t, 8192, overflow.Window)
}

func TestAPromptThatWasSilentlyCut(t *testing.T) {
	ask := func(text string, counted int) error {
		return checkWhole(llm.Request{Messages: []llm.Message{llm.User(text)}}, llm.Usage{InputTokens: counted})
	}
	prose := strings.Repeat("The quick brown fox jumps over the lazy dog. ", 1000) // 10,000 tokens.

	overflow, ok := errors.AsType[*llm.OverflowError](ask(prose, 4096))
	require.True(t, ok)
	assert.True(t, overflow.Cut)
	assert.ErrorContains(t, overflow, "OLLAMA_CONTEXT_LENGTH")

	assert.NoError(t, ask(prose, 9000))
	assert.NoError(t, checkWhole(llm.Request{Messages: []llm.Message{llm.User(prose)}}, llm.Usage{InputTokens: 2000, CachedTokens: 8000}))
	assert.NoError(t, ask(prose, 0), "the server does not count")
	assert.NoError(t, ask(strings.Repeat(strings.Repeat("=", 79)+"\n", 2000), 2000), "long tokens")
}
