package openai_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/openai"
	"github.com/steward/steward/internal/modelapi/apitest"
	"github.com/steward/steward/port/llm"
)

const hello = `{"choices":[{"finish_reason":"stop","message":{"content":"Hello."}}],"usage":{"prompt_tokens":5,"completion_tokens":2}}`

var hi = llm.Request{Messages: []llm.Message{llm.User("Hi")}}

func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, hello) }))
	defer server.Close()

	model, err := openai.New(openai.Config{Model: "qwen3", BaseURL: server.URL + "/v1"})
	if err != nil {
		panic(err)
	}
	resp, err := model.Generate(context.Background(), llm.Request{Messages: []llm.Message{llm.User("Hi")}})
	if err != nil {
		panic(err)
	}
	fmt.Println(model, resp.Message.Text(), resp.Stop, resp.Usage.Total())
	// Output: openai/qwen3 Hello. end 7
}

func open(t *testing.T, cfg openai.Config) *openai.Model {
	t.Helper()
	require.NotEmpty(t, cfg.BaseURL)
	m, err := openai.New(cfg)
	require.NoError(t, err)
	return m
}

func TestRecordings(t *testing.T) {
	for name, c := range map[string]struct {
		maxTokens int
		extra     map[string]any
		text      string
		usage     llm.Usage
	}{
		"openai-simple":     {4000, nil, "Oi!", llm.Usage{InputTokens: 20, OutputTokens: 2}},
		"openai-tool":       {4000, nil, "40°C", llm.Usage{InputTokens: 321, OutputTokens: 383, ReasoningTokens: 320}},
		"openai-multi-tool": {4000, nil, "is 6", llm.Usage{InputTokens: 286, OutputTokens: 78}},
		"groq-multi-tool":   {4000, nil, "**6**", llm.Usage{InputTokens: 500, OutputTokens: 84}},
		"llamacpp-tool":     {0, map[string]any{"max_completion_tokens": 4000}, "**40", llm.Usage{InputTokens: 352, OutputTokens: 76}},
		"openrouter-tool":   {4000, map[string]any{"usage": map[string]bool{"include": true}}, "40°C", llm.Usage{InputTokens: 158, OutputTokens: 40, Cost: llm.Dollars(8.16e-05)}},
		"zai-thinking": {0, map[string]any{"reasoning_effort": "high"}, "40°C",
			llm.Usage{InputTokens: 441, OutputTokens: 196, CachedTokens: 212, ReasoningTokens: 129}},
	} {
		t.Run(name, func(t *testing.T) {
			exchanges, server := apitest.Recording(t, name)
			first := exchanges[0]
			opening := apitest.Decode[[]struct{ Content string }](t, first.Request["messages"])
			req := llm.Request{System: opening[0].Content, Messages: []llm.Message{llm.User(opening[1].Content)}, MaxTokens: c.maxTokens}
			type function struct {
				Name, Description string
				Parameters        json.RawMessage
			}
			for _, tool := range apitest.Decode[[]struct{ Function function }](t, first.Request["tools"]) {
				req.Tools = append(req.Tools, llm.Tool{Name: tool.Function.Name, Description: tool.Function.Description, Schema: tool.Function.Parameters})
			}
			model := open(t, openai.Config{
				Model: apitest.Decode[string](t, first.Request["model"]), APIKey: "key", Extra: c.extra,
				BaseURL: server.URL + strings.TrimSuffix(first.Path, "/chat/completions"),
			})

			resp := apitest.Converse(t, model, req, map[string]string{"weather": "40 C", "add": "5", "multiply": "6"})
			assert.Equal(t, llm.StopEnd, resp.Stop)
			assert.Contains(t, resp.Message.Text(), c.text)
			assert.Equal(t, c.usage, resp.Usage)
			assert.Equal(t, apitest.Decode[struct{ Model string }](t, first.Response).Model, resp.Model)

			// The recorded client spells out two defaults, and storing a call drops the spaces in its arguments.
			same := strings.NewReplacer(`"strict":false,`, "", `\": `, `\":`, `, \"`, `,\"`)
			require.Len(t, server.Requests(), len(exchanges))
			for i, got := range server.Requests() {
				delete(exchanges[i].Request, "tool_choice")
				delete(got.Fields, "stream")
				delete(got.Fields, "stream_options")
				assert.JSONEq(t, same.Replace(apitest.Encode(t, exchanges[i].Request)), same.Replace(apitest.Encode(t, got.Fields)))
				assert.Equal(t, exchanges[i].Path, got.URI)
				assert.Equal(t, "Bearer key", got.Header.Get("Authorization"))
			}
		})
	}
}

func TestReplies(t *testing.T) {
	const calls = `"tool_calls":[{"function":{"name":"f","arguments":{"a":1}}}]`
	generate := func(body string) (llm.Response, error) {
		return open(t, openai.Config{Model: "m", Attempts: 1, BaseURL: apitest.Serve(t, apitest.Reply{Body: body}).URL}).Generate(t.Context(), hi)
	}
	for choice, want := range map[string]llm.Stop{
		`"message":{"content":"a"}`:                            llm.StopEnd,
		`"finish_reason":"stop","message":{` + calls + `}`:     llm.StopTools,
		`"finish_reason":"length","message":{` + calls + `}`:   llm.StopLength,
		`"finish_reason":"content_filter"`:                     llm.StopFiltered,
		`"finish_reason":"stop","message":{"refusal":"No."}`:   llm.StopRefusal,
		`"finish_reason":"eos","message":{"content":["text"]}`: llm.StopEnd,
	} {
		resp, err := generate(`{"error":null,"choices":[{` + choice + `}]}`)
		require.NoError(t, err, choice)
		assert.Equal(t, want, resp.Stop, choice)
	}
	for body, want := range map[string]string{
		`[]`:                           "not a chat completion",
		`null`:                         "no choices",
		`{"choices":[{}]}`:             "no message",
		`{"choices":[{"message":{}}]}`: "message is empty",
		`{"choices":[{"message":{"content":7}}]}`:                                         "content: must be a string",
		`{"choices":[{"message":{"role":"user"}}]}`:                                       "not the assistant's",
		`{"choices":[{"finish_reason":"tool_calls","message":{}}]}`:                       "holds none",
		`{"choices":[{"finish_reason":"bored"}]}`:                                         `"bored" is unknown`,
		`{"choices":[{"finish_reason":"function_call_filter: MALFORMED_FUNCTION_CALL"}]}`: llm.ErrUnavailable.Error(),
		`{"choices":[{"finish_reason":"error"}]}`:                                         llm.ErrUnavailable.Error(),
		`{"choices":[{"finish_reason":"aborted"}]}`:                                       llm.ErrUnavailable.Error(),
	} {
		_, err := generate(body)
		assert.ErrorContains(t, err, want)
	}
}

func TestTheServerSettlesTheNameOfTheLimit(t *testing.T) {
	complaint := apitest.Reply{Status: 400, Body: `{"error":{"message":"'max_tokens' is not supported. Use 'max_completion_tokens' instead."}}`}
	server := apitest.Serve(t, complaint, apitest.Reply{Body: hello})
	model := open(t, openai.Config{Model: "my-deployment", BaseURL: server.URL, MaxTokens: 9})
	for range 2 {
		_, err := model.Generate(t.Context(), hi)
		require.NoError(t, err)
	}
	var limits []string
	for _, r := range server.Requests() {
		limits = append(limits, fmt.Sprintf("%s/%s", r.Fields["max_tokens"], r.Fields["max_completion_tokens"]))
	}
	assert.Equal(t, []string{"9/", "/9", "/9"}, limits)
}

func TestBaseURL(t *testing.T) {
	for base, want := range map[string]string{"": "/v1", "/v1/": "/v1", "/api/v4": "/api/v4", "/v1/chat/completions": "/v1"} {
		server := apitest.Serve(t, apitest.Reply{Body: hello})
		_, err := open(t, openai.Config{Model: "m", BaseURL: server.URL + base}).Generate(t.Context(), hi)
		require.NoError(t, err)
		assert.Equal(t, want+"/chat/completions", server.Requests()[0].URI)
		assert.NotContains(t, server.Requests()[0].Header, "Authorization")
	}
}
