// Package openai is an [llm.Model] for OpenAI's Chat Completions API and the
// servers that are compatible with it, such as Ollama, llama.cpp, vLLM, Groq
// and OpenRouter. It reads no environment variable.
package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/steward/steward/internal/modelapi"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/llm"
)

// Config describes a model and how to reach it.
type Config struct {
	Model  string // Required.
	APIKey string // Sent as a bearer token. A server named by BaseURL may need none.
	// BaseURL is what precedes "/chat/completions"; a URL with no path gets
	// "/v1". Empty means https://api.openai.com/v1.
	BaseURL string

	MaxTokens int           // The longest reply, if a request names none. Zero leaves it to the server.
	Timeout   time.Duration // For each attempt. Zero means 10 minutes.
	Attempts  int           // In total, so 1 never retries. Zero means 4.

	// Extra holds further request fields, such as "reasoning_effort". They
	// replace the adapter's own, and a nil value removes one.
	Extra  map[string]any
	Header http.Header // Further request headers, which replace the adapter's own.

	HTTPClient *http.Client // Nil means the default. Redirects to other servers are never followed.
	Clock      clock.Clock  // Nil means the wall clock.
}

// Model calls one model. It is safe for concurrent use.
type Model struct {
	client    *modelapi.Client
	name      string
	maxTokens int
	// newLimit says that the model takes max_completion_tokens. Reasoning
	// models refuse max_tokens, while Ollama ignores anything else.
	newLimit atomic.Bool
}

var reasoningModel = regexp.MustCompile(`(^|/)(o[1-9]|gpt-[5-9])`)

// New checks cfg. It contacts nothing.
func New(cfg Config) (*Model, error) {
	api := modelapi.Provider{Name: "openai", DefaultURL: "https://api.openai.com/v1", Path: endpoint, Header: header}
	client, err := modelapi.New(api, modelapi.Config{
		Model: cfg.Model, APIKey: cfg.APIKey, BaseURL: cfg.BaseURL, Extra: cfg.Extra, Header: cfg.Header,
		MaxTokens: cfg.MaxTokens, Timeout: cfg.Timeout, Attempts: cfg.Attempts, HTTPClient: cfg.HTTPClient, Clock: cfg.Clock,
	})
	if err != nil {
		return nil, fmt.Errorf("openai: %w", err)
	}
	m := &Model{client: client, name: cfg.Model, maxTokens: cfg.MaxTokens}
	m.newLimit.Store(reasoningModel.MatchString(cfg.Model))
	return m, nil
}

func endpoint(base string) string {
	const path = "/chat/completions"
	return strings.TrimSuffix(cmp.Or(base, "/v1"), path) + path
}

func header(key string) http.Header {
	if key == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + key}}
}

// String returns "openai/" and the model's name.
func (m *Model) String() string { return m.client.String() }

// Generate implements [llm.Model]. It retries what may pass, and then wraps
// [llm.ErrUnavailable]; a spent account gives [llm.ErrQuota] at once.
func (m *Model) Generate(ctx context.Context, req llm.Request) (llm.Response, error) {
	req, names, err := modelapi.Fit(req)
	if err != nil {
		return llm.Response{}, fmt.Errorf("%s: %w", m, err)
	}
	messages, err := llm.ToOpenAI(req.Messages)
	if err != nil {
		return llm.Response{}, fmt.Errorf("%s: %w", m, err)
	}
	fields := map[string]any{"model": m.name, "messages": messages}
	if len(req.Tools) > 0 {
		fields["tools"] = tools(req.Tools) // No tool_choice: "auto" is the default, and Ollama has none.
	}
	resp, err := m.post(ctx, fields, cmp.Or(req.MaxTokens, m.maxTokens))
	resp.Message = names.Restore(resp.Message)
	return resp, err
}

// post sends the token limit under the name that the model takes. A name need
// not show a reasoning model, so the server's complaint settles it.
func (m *Model) post(ctx context.Context, fields map[string]any, limit int) (llm.Response, error) {
	if limit <= 0 {
		return m.client.Post(ctx, fields, decode)
	}
	if !m.newLimit.Load() {
		fields["max_tokens"] = limit
		resp, err := m.client.Post(ctx, fields, decode)
		if err == nil || !wantsNewLimit.MatchString(err.Error()) {
			return resp, err
		}
		m.newLimit.Store(true)
		delete(fields, "max_tokens")
	}
	fields["max_completion_tokens"] = limit
	return m.client.Post(ctx, fields, decode)
}

var wantsNewLimit = regexp.MustCompile(`(?i)HTTP 4\d\d.*\buse \W*max_completion_tokens`)

type tool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

func tools(list []llm.Tool) []tool {
	out := make([]tool, len(list))
	for i, t := range list {
		out[i] = tool{"function", function{t.Name, t.Description, t.Schema}}
	}
	return out
}
