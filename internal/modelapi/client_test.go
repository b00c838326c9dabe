package modelapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/modelapi/apitest"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
)

var (
	start    = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	fine     = apitest.Reply{Body: "{}"}
	provider = API{
		Provider: "test",
		Path:     func(base string) string { return base + "/chat" },
		Header:   func(key string) http.Header { return http.Header{"X-Api-Key": {key}} },
		Encode: func(llm.Request, func(string) bool) (map[string]any, error) {
			return map[string]any{"a": 1, "b": 2}, nil
		},
		Decode: func([]byte) (llm.Response, error) { return llm.Response{}, nil },
	}
)

// hasty is a clock on which every wait is over at once, and no attempt times out.
type hasty struct{ waits []time.Duration }

func (*hasty) Now() time.Time { return start }

func (c *hasty) AfterFunc(d time.Duration, f func()) func() bool {
	if d < defaultSilence {
		c.waits = append(c.waits, d)
		f()
	}
	return func() bool { return false }
}

func post(ctx context.Context, cfg Config) error {
	cfg.Model = cmp.Or(cfg.Model, "m")
	if cfg.Clock == nil {
		cfg.Clock = &hasty{}
	}
	c, err := New(provider, cfg)
	if err != nil {
		return err
	}
	_, err = c.Generate(ctx, llm.Request{}, nil)
	return err
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		reply    apitest.Reply
		attempts int
		is       error
		text     string
	}{
		{apitest.Reply{Status: 408}, 4, llm.ErrUnavailable, "HTTP 408"},
		{apitest.Reply{Status: 409}, 4, llm.ErrUnavailable, "HTTP 409"},
		{apitest.Reply{Status: 429, Body: `{"error":{"message":"You exceeded your current quota per minute"}}`}, 4, llm.ErrUnavailable, "per minute"},
		{apitest.Reply{Status: 529, Body: "<h1>Busy\x1b[2J\n</h1>"}, 4, llm.ErrUnavailable, "HTTP 529: <h1>Busy [2J </h1>"},
		{apitest.Reply{Status: 500, Header: http.Header{"X-Should-Retry": {"false"}}}, 1, llm.ErrUnavailable, "HTTP 500"},
		{apitest.Reply{Status: 429, Header: http.Header{"Retry-After": {"1e99"}}}, 1, llm.ErrUnavailable, "limit of 5m0s"},
		{apitest.Reply{Body: `{"error":{"code":502,"message":"upstream"}}`}, 4, llm.ErrUnavailable, "upstream"},
		{apitest.Reply{Body: "{", Header: http.Header{"Content-Length": {"9"}}}, 4, llm.ErrUnavailable, "unexpected EOF"},
		{apitest.Reply{Status: 429, Body: `{"error":{"code":"insufficient_quota","message":"Pay"}}`}, 1, llm.ErrQuota, "Pay"},
		{apitest.Reply{Status: 400, Body: `{"error":{"message":"Your credit balance is too low"}}`}, 1, llm.ErrQuota, "credit"},
		{apitest.Reply{Status: 429, Body: `{"error":{"code":"credit_balance_exhausted","message":"Top up"}}`}, 1, llm.ErrQuota, "Top up"},
		{apitest.Reply{Status: 429, Body: `{"error":{"code":"project_spend_limit_exceeded","message":"Project"}}`}, 1, llm.ErrQuota, "Project"},
		{apitest.Reply{Status: 429, Body: `{"error":{"message":"Cap","details":{"error_code":"enforced_spend_limit_reached"}}}`}, 1, llm.ErrQuota, "Cap"},
		{apitest.Reply{Status: 400, Body: ` [{"error":{"code":400,"message":"In a list"}}]`}, 1, nil, "Bad Request: In a list"},
		{apitest.Reply{Status: 402}, 1, llm.ErrQuota, "HTTP 402"},
		{apitest.Reply{Status: 402, Header: http.Header{"Retry-After": {"2"}}, Body: `{"error":{"code":402,"message":"In flight"}}`}, 4, llm.ErrUnavailable, "In flight"},
		{apitest.Reply{Body: `{"error":{"code":402,"message":"Held","metadata":{"limit_source":"openrouter_in_flight_budget"}}}`}, 4, llm.ErrUnavailable, "Held"},
		{apitest.Reply{Status: 400, Body: `{"error":{"message":"Provider returned error","metadata":{"provider_name":"Acme","raw":"{\"error\":{\"message\":\"Bad seed\"}}"}}}`}, 1, nil, "error: Acme said: Bad seed"},
		{apitest.Reply{Status: 400, Body: `{"error":{"message":"Invalid 'tools'","code":"array_above_max_length","param":"tools"}}`}, 1, nil, "name only those that the task needs"},
		{apitest.Reply{Status: 404, Body: `{"error":{"message":"The model m has been deprecated","code":"model_not_found"}}`}, 1, llm.ErrUnavailable, "it is retired"},
		{apitest.Reply{Status: 404, Body: `{"error":{"type":"not_found_error","message":"model: m"}}`}, 1, nil, "misspelt, retired"},
		{apitest.Reply{Status: 401, Body: `{"error":"who?"}`}, 1, nil, "test/m: model key is refused: HTTP 401 Unauthorized: who?"},
		{apitest.Reply{Status: 404, Body: strings.Repeat("é", 9999)}, 1, nil, "at /chat: é"},
		{apitest.Reply{Body: "<html>"}, 1, nil, "not JSON"},
		{apitest.Reply{}, 1, nil, "the reply is empty"},
		{apitest.Reply{Body: strings.Repeat("x", maxReplyBytes+1)}, 1, nil, "limit of 16 MiB"},
	} {
		t.Run(c.text, func(t *testing.T) {
			server := apitest.Serve(t, c.reply)
			err := post(t.Context(), Config{BaseURL: server.URL})
			require.ErrorContains(t, err, c.text)
			for _, sentinel := range []error{llm.ErrQuota, llm.ErrUnavailable} {
				assert.Equal(t, errors.Is(c.is, sentinel), errors.Is(err, sentinel), sentinel)
			}
			assert.Len(t, server.Requests(), c.attempts)
			assert.Less(t, len(err.Error()), 1500)
		})
	}
}

func TestWaits(t *testing.T) {
	busy := func(h http.Header) apitest.Reply { return apitest.Reply{Status: 429, Header: h} }
	server := apitest.Serve(t,
		busy(http.Header{"Retry-After-Ms": {"250"}, "Retry-After": {"9"}}),
		busy(http.Header{"Retry-After-Ms": {"NaN"}, "Retry-After": {"1.5"}}),
		busy(http.Header{"Retry-After": {start.Add(time.Minute).Format(http.TimeFormat)}}),
		busy(http.Header{"Retry-After": {"-1"}}),
		fine)
	clock := &hasty{}
	require.NoError(t, post(t.Context(), Config{BaseURL: server.URL, Clock: clock, Attempts: 5}))
	require.Len(t, clock.waits, 4)
	assert.Equal(t, []time.Duration{250 * time.Millisecond, 1500 * time.Millisecond, time.Minute}, clock.waits[:3])
	assert.InDelta(t, 7, clock.waits[3].Seconds(), 1)
	assert.Equal(t, server.Requests()[0].Fields, server.Requests()[4].Fields)
}

func TestAWaitInTheBody(t *testing.T) {
	const body = `[{"error":{"code":429,"details":[{"links":[]},{"retryDelay":"17.5s"}]}}]`
	server := apitest.Serve(t,
		apitest.Reply{Status: 429, Body: body},
		apitest.Reply{Status: 429, Body: body, Header: http.Header{"Retry-After": {"3"}}},
		fine)
	clock := &hasty{}
	require.NoError(t, post(t.Context(), Config{BaseURL: server.URL, Clock: clock}))
	assert.Equal(t, []time.Duration{17500 * time.Millisecond, 3 * time.Second}, clock.waits)
}

func TestADroppedConnectionIsRetried(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	require.NoError(t, post(t.Context(), Config{BaseURL: server.URL}))
	assert.EqualValues(t, 2, calls.Load())
}

func TestASilentServer(t *testing.T) {
	stall := func(then func()) string {
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			then()
			<-r.Context().Done()
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	clock := porttest.NewClock(start)
	err := post(t.Context(), Config{BaseURL: stall(func() { clock.Advance(time.Minute) }), Clock: clock, Timeout: time.Minute, Attempts: 1})
	assert.ErrorIs(t, err, llm.ErrUnavailable)
	assert.ErrorContains(t, err, "no reply within 1m0s")

	ctx, cancel := context.WithCancel(t.Context())
	err = post(ctx, Config{BaseURL: stall(cancel)})
	assert.ErrorIs(t, err, context.Canceled)
	assert.NotErrorIs(t, err, llm.ErrUnavailable)
}

func TestSecretsStayOut(t *testing.T) {
	const echo = `sk/SECRET-1 sk\/SECRET-1 sk%2FSECRET-1 SECRET-2 SECRET-3 SECRET-4`
	for _, reply := range []apitest.Reply{
		{Status: 401, Body: echo},
		{Status: 500, Body: `{"error":"` + echo + `"}`},
		{Body: echo},
		{Status: 400, Body: strings.Repeat("x", maxExcerpt-45) + echo[:12] + echo},
	} {
		cfg := Config{
			Model: "m", APIKey: "sk/SECRET-1\n", Header: http.Header{"x-token": {"Bearer SECRET-4"}},
			BaseURL: strings.Replace(apitest.Serve(t, reply).URL, "//", "//me:SECRET-2@", 1) + "?key=SECRET-3",
		}
		err := post(t.Context(), cfg)
		require.ErrorContains(t, err, "[redacted]")
		c, _ := New(provider, cfg)
		for _, verb := range []string{"%v", "%+v", "%#v", "%s"} {
			assert.NotContains(t, fmt.Sprintf(verb, err)+fmt.Sprintf(verb, *c), "SEC")
		}
	}
	_, err := New(provider, Config{APIKey: "SECRET\x00", BaseURL: "http://me:SECRET@[", Header: http.Header{"A": {"SECRET\n"}}})
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "SEC")
	assert.Equal(t, "max_tokens for [redacted]", redactor([]string{"x"})("max_tokens for x"))
}

func TestRedirects(t *testing.T) {
	to := func(status int, url string) apitest.Reply {
		return apitest.Reply{Status: status, Header: http.Header{"Location": {url}}}
	}
	other := apitest.Serve(t, fine)
	for _, reply := range []apitest.Reply{to(307, other.URL), to(302, "/as-a-get"), to(308, "/loop")} {
		err := post(t.Context(), Config{BaseURL: apitest.Serve(t, reply).URL, APIKey: "key", HTTPClient: &http.Client{}})
		assert.ErrorContains(t, err, "not following a redirect")
	}
	assert.Empty(t, other.Requests())
	assert.NoError(t, post(t.Context(), Config{BaseURL: apitest.Serve(t, to(307, "/moved"), fine).URL}))
}

func TestExtraFieldsAndHeaders(t *testing.T) {
	server := apitest.Serve(t, fine)
	require.NoError(t, post(t.Context(), Config{
		BaseURL: server.URL + "/a%2Fb/?v=1", APIKey: "own",
		Extra: map[string]any{"b": nil, "c": true}, Header: http.Header{"x-api-key": {"other"}},
	}))
	got := server.Requests()[0]
	assert.Equal(t, "/a%2Fb/chat?v=1", got.URI)
	assert.Equal(t, []string{"other"}, got.Header["X-Api-Key"])
	assert.JSONEq(t, `{"a":1,"c":true}`, apitest.Encode(t, got.Fields))
}

func TestBadConfig(t *testing.T) {
	_, err := New(provider, Config{BaseURL: "localhost:80", Timeout: -1, Attempts: -1, MaxTokens: -1, Extra: map[string]any{"stream": true, "f": t.Name}})
	for _, field := range []string{"Model", "BaseURL", "Timeout", "Attempts", "MaxTokens", "Extra.stream", "Extra.f"} {
		assert.ErrorContains(t, err, field+": ")
	}
	_, err = New(provider, Config{Model: "m"})
	assert.ErrorContains(t, err, "APIKey: is required")
}

func TestFit(t *testing.T) {
	long := strings.Repeat("n", 100)
	req := llm.Request{
		Tools:    []llm.Tool{{Name: "a.b"}, {Name: "a_b", Schema: json.RawMessage(` {"required":["z"]}`)}, {Name: long + "1"}, {Name: long + "2"}},
		Messages: []llm.Message{{Role: llm.RoleAssistant, Parts: []llm.Part{{Call: &llm.ToolCall{Name: "a.b"}}}}},
	}
	before := apitest.Encode(t, req)
	fitted, names, err := fit(req)
	require.NoError(t, err)
	assert.Equal(t, before, apitest.Encode(t, req), "the caller's request was changed")
	seen := map[string]bool{}
	for _, tool := range fitted.Tools {
		assert.Regexp(t, `^[\w-]{1,64}$`, tool.Name)
		seen[tool.Name] = true
	}
	assert.Len(t, seen, 4)
	assert.JSONEq(t, `{"type":"object","properties":{},"required":["z"]}`, string(fitted.Tools[1].Schema))
	assert.Equal(t, fitted.Tools[0].Name, fitted.Messages[0].Calls()[0].Name)
	assert.Equal(t, req.Messages[0], names.restore(fitted.Messages[0]))

	_, _, err = fit(llm.Request{Tools: []llm.Tool{{Name: "f", Schema: json.RawMessage("[")}}})
	assert.ErrorContains(t, err, "tools[0].schema")
}

func TestFitMovesTopLevelCompositionToTheDescription(t *testing.T) {
	const nested = `{"type":"object","properties":{"a":{"anyOf":[{"type":"string"},{"type":"null"}]}}}`
	fitted, _, err := fit(llm.Request{Tools: []llm.Tool{
		{Name: "f", Description: "Finds.", Schema: json.RawMessage(
			`{"type":"object","oneOf":[{"required":["z"]},{"required":["a"]}],"properties":{"z":{},"a":{}},"additionalProperties":false}`)},
		{Name: "g", Schema: json.RawMessage(`{"anyOf":[{"properties":{"a":{}}}]}`)},
		{Name: "h", Description: "Stays.", Schema: json.RawMessage(nested)},
	}})
	require.NoError(t, err)
	assert.Equal(t, []llm.Tool{
		{
			Name:        "f",
			Description: "Finds.\n\n" + alsoValid + `{"oneOf":[{"required":["z"]},{"required":["a"]}]}`,
			Schema:      json.RawMessage(`{"type":"object","properties":{"z":{},"a":{}},"additionalProperties":false}`),
		},
		{
			Name:        "g",
			Description: alsoValid + `{"anyOf":[{"properties":{"a":{}}}]}`,
			Schema:      json.RawMessage(`{"type":"object","properties":{},"additionalProperties":true}`),
		},
		{Name: "h", Description: "Stays.", Schema: json.RawMessage(nested)},
	}, fitted.Tools)
}

func TestARetiredClaude(t *testing.T) {
	server := apitest.Serve(t, apitest.Reply{Status: 404, Body: `{"type":"error","error":{"type":"not_found_error","message":"model: x"}}`})
	for name, retired := range map[string]bool{
		"claude-sonnet-4-5": true, "claude-sonnet-4-20250514": true, "claude-3-5-haiku-latest": true, "claude-opus-4-1": true,
		"claude-sonnet-4-6": false, "claude-sonet-5-6": false,
	} {
		err := post(t.Context(), Config{Model: name, BaseURL: server.URL})
		assert.Equal(t, retired, strings.Contains(err.Error(), "it is retired"), err)
	}
}
