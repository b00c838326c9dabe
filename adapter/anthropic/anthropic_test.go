package anthropic_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/anthropic"
	"github.com/steward/steward/internal/modelapi/apitest"
	"github.com/steward/steward/port/llm"
)

const hello = `{"content":[{"type":"text","text":"Hello."}],"stop_reason":"end_turn",
	"usage":{"input_tokens":5,"cache_read_input_tokens":100,"cache_creation_input_tokens":20,"output_tokens":2}}`

func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, hello) }))
	defer server.Close()

	model, err := anthropic.New(anthropic.Config{Model: "claude-sonnet-5-6", APIKey: "key", BaseURL: server.URL})
	if err != nil {
		panic(err)
	}
	resp, err := model.Generate(context.Background(), llm.Request{Messages: []llm.Message{llm.User("Hi")}})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%s %d tokens in, %d of them cached\n", resp.Message.Text(), resp.Usage.InputTokens, resp.Usage.CachedTokens)
	// Output: Hello. 125 tokens in, 100 of them cached
}

func TestRecordings(t *testing.T) {
	for name, c := range map[string]struct {
		thinking int
		text     string
		usage    llm.Usage
	}{
		"simple":     {0, "Olá!", llm.Usage{InputTokens: 16, OutputTokens: 34}},
		"tool":       {0, "40°C", llm.Usage{InputTokens: 869, OutputTokens: 116}},
		"multi-tool": {0, "= 6", llm.Usage{InputTokens: 1212, OutputTokens: 168}},
		"thinking":   {4000, "40°C", llm.Usage{InputTokens: 981, OutputTokens: 164}},
	} {
		t.Run(name, func(t *testing.T) {
			exchanges, server := apitest.Recording(t, "anthropic-"+name)
			first := exchanges[0].Request
			opening, err := llm.ParseMessages([]byte(apitest.Encode(t, first)))
			require.NoError(t, err)
			req := llm.Request{System: opening[0].Text(), Messages: opening[1:], MaxTokens: apitest.Decode[int](t, first["max_tokens"])}
			type tool struct {
				Name, Description string
				Schema            json.RawMessage `json:"input_schema"`
			}
			for _, recorded := range apitest.Decode[[]tool](t, first["tools"]) {
				req.Tools = append(req.Tools, llm.Tool(recorded))
			}
			id := apitest.Decode[string](t, first["model"])
			model, err := anthropic.New(anthropic.Config{Model: id, APIKey: "key", BaseURL: server.URL, ThinkingBudget: c.thinking, Cache: anthropic.CacheOff})
			require.NoError(t, err)

			resp := apitest.Converse(t, model, req, map[string]string{"weather": "40 C", "add": "5", "multiply": "6"})
			assert.Equal(t, llm.Response{Message: resp.Message, Stop: llm.StopEnd, Usage: c.usage, Model: id, Window: 200_000}, resp)
			assert.Contains(t, resp.Message.Text(), c.text)

			require.Len(t, server.Requests(), len(exchanges))
			for i, got := range server.Requests() {
				delete(exchanges[i].Request, "tool_choice") // The recorded client spells out the default.
				delete(got.Fields, "stream")
				assert.JSONEq(t, apitest.Encode(t, exchanges[i].Request), apitest.Encode(t, got.Fields))
				assert.Equal(t, exchanges[i].Path, got.URI)
				assert.Equal(t, "key", got.Header.Get("X-Api-Key"))
				assert.Equal(t, "2023-06-01", got.Header.Get("Anthropic-Version"))
			}
		})
	}
}

// generate makes one call; cfg.BaseURL is a path on a server that answers with body.
func generate(t *testing.T, cfg anthropic.Config, maxTokens int, body string) (llm.Response, apitest.Request, error) {
	t.Helper()
	server := apitest.Serve(t, apitest.Reply{Body: body})
	cfg.Model, cfg.BaseURL = "m", server.URL+cfg.BaseURL
	model, err := anthropic.New(cfg)
	require.NoError(t, err)
	resp, err := model.Generate(t.Context(), llm.Request{Messages: []llm.Message{llm.User("Hi")}, MaxTokens: maxTokens})
	return resp, server.Requests()[0], err
}

func TestReplies(t *testing.T) {
	const call = `{"type":"tool_use","id":"1","name":"f","input":{}}`
	for body, want := range map[string]llm.Stop{
		`{"stop_reason":"end_turn","content":[]}`:                     llm.StopEnd,
		`{"stop_reason":"tool_use","content":[` + call + `]}`:         llm.StopTools,
		`{"stop_reason":"max_tokens","content":[` + call + `]}`:       llm.StopLength,
		`{"stop_reason":"model_context_window_exceeded"}`:             llm.StopLength,
		`{"stop_reason":"refusal"}`:                                   llm.StopRefusal,
		`{"stop_reason":"pause_turn","content":[{"type":"unknown"}]}`: llm.StopPause,
	} {
		resp, _, err := generate(t, anthropic.Config{}, 0, body)
		require.NoError(t, err, body)
		assert.Equal(t, want, resp.Stop, body)
	}
	for body, want := range map[string]string{
		`7`:                             "not a message",
		`{"choices":[]}`:                "no content",
		`{"content":{}}`:                "content: must be",
		`{"role":"user","content":"a"}`: "not the assistant's",
		`{"stop_reason":"tool_use"}`:    "holds none",
		`{"stop_reason":"bored"}`:       `"bored" is unknown`,
		`{"stop_reason":"schema_enforcement_failed","content":[` + call + `]}`: llm.ErrUnavailable.Error(),
	} {
		_, _, err := generate(t, anthropic.Config{Attempts: 1}, 0, body)
		assert.ErrorContains(t, err, want)
	}
}

func TestThinkingFitsTheLimit(t *testing.T) {
	for limit, want := range map[int][2]int{0: {36000, 4000}, 4001: {4001, 4000}, 4000: {4000, 2000}, 2000: {2000, 0}} {
		_, got, err := generate(t, anthropic.Config{ThinkingBudget: 4000}, limit, hello)
		require.NoError(t, err)
		thinking := apitest.Decode[struct {
			Budget int `json:"budget_tokens"`
		}](t, got.Fields["thinking"])
		assert.Equal(t, want, [2]int{apitest.Decode[int](t, got.Fields["max_tokens"]), thinking.Budget})
	}
	_, err := anthropic.New(anthropic.Config{ThinkingBudget: 5})
	assert.ErrorContains(t, err, "ThinkingBudget: must be zero or at least 1024")
	_, err = anthropic.New(anthropic.Config{ThinkingBudget: 2000, MaxTokens: 2000})
	assert.ErrorContains(t, err, "MaxTokens: must be more")
}

func TestBaseURL(t *testing.T) {
	for base, want := range map[string]string{"/": "", "/v1": "", "/v1/messages": "", "/gateway/v1/": "/gateway"} {
		_, got, err := generate(t, anthropic.Config{BaseURL: base}, 0, hello)
		require.NoError(t, err)
		assert.Equal(t, want+"/v1/messages", got.URI)
	}
}

func TestAReplyThatFillsTheWindowShowsItsSize(t *testing.T) {
	resp, _, err := generate(t, anthropic.Config{}, 0, `{"stop_reason":"model_context_window_exceeded","usage":{"input_tokens":900,"output_tokens":100}}`)
	require.NoError(t, err)
	assert.Equal(t, 1000, resp.Window)
}

func TestEffort(t *testing.T) {
	_, got, err := generate(t, anthropic.Config{Effort: "max"}, 0, hello)
	require.NoError(t, err)
	assert.JSONEq(t, `{"effort":"max"}`, string(got.Fields["output_config"]))
	assert.JSONEq(t, `{"type":"adaptive"}`, string(got.Fields["thinking"]))
	assert.Equal(t, "64000", string(got.Fields["max_tokens"]))

	_, err = anthropic.New(anthropic.Config{Effort: "hihg", Cache: "1d"})
	assert.ErrorContains(t, err, `did you mean "high"`)
	assert.ErrorContains(t, err, "Cache: ")
}

func TestAStreamThatIsCutOffInACall(t *testing.T) {
	server := apitest.Serve(t, apitest.Stream(
		`{"type":"message_start","message":{"usage":{"input_tokens":7}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"redacted_thinking","data":"abc"}}`,
		`{"type":"newfangled","delta":7}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"1","name":"f","input":{}}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"a\":"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"max_tokens"},"usage":{"input_tokens":null,"output_tokens":9}}`,
		`{"type":"message_stop"}`))
	model, err := anthropic.New(anthropic.Config{Model: "m", BaseURL: server.URL})
	require.NoError(t, err)

	resp, err := model.Generate(t.Context(), llm.Request{Messages: []llm.Message{llm.User("Hi")}})
	require.NoError(t, err)
	assert.Equal(t, llm.StopLength, resp.Stop)
	assert.Equal(t, llm.Usage{InputTokens: 7, OutputTokens: 9}, resp.Usage)
	assert.JSONEq(t, `{"type":"redacted_thinking","data":"abc"}`, string(resp.Message.Parts[0].Opaque.Data))
	assert.JSONEq(t, `"{\"a\":"`, string(resp.Message.Calls()[0].Input))
}
