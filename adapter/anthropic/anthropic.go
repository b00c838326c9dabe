// Package anthropic is an [llm.Model] for Anthropic's Messages API. It reads no
// environment variable.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/steward/steward/internal/modelapi"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/llm"
)

const (
	defaultMaxTokens  = 8192
	minThinkingBudget = 1024 // The API's.
)

// Config describes a model and how to reach it.
type Config struct {
	Model  string // Required.
	APIKey string // A server named by BaseURL may need none.
	// BaseURL is what precedes "/v1/messages"; a final "/v1" is forgiven.
	// Empty means https://api.anthropic.com.
	BaseURL string

	// MaxTokens is the longest reply, thinking included, if a request names
	// none. Zero means 8,192 more than ThinkingBudget.
	MaxTokens int
	// ThinkingBudget turns extended thinking on, with at least 1,024 tokens. A
	// request too short for it thinks with half of its tokens, or not at all.
	// Models that think only adaptively refuse it: set "thinking" in Extra.
	ThinkingBudget int

	Timeout  time.Duration // For each attempt. Zero means 10 minutes.
	Attempts int           // In total, so 1 never retries. Zero means 4.

	// Extra holds further request fields, such as "temperature". They replace
	// the adapter's own, and a nil value removes one.
	Extra  map[string]any
	Header http.Header // Further request headers, such as Anthropic-Beta.

	HTTPClient *http.Client // Nil means the default. Redirects to other servers are never followed.
	Clock      clock.Clock  // Nil means the wall clock.
}

// Model calls one model. It is safe for concurrent use.
type Model struct {
	client    *modelapi.Client
	name      string
	maxTokens int
	thinking  int
}

// New checks cfg. It contacts nothing.
func New(cfg Config) (*Model, error) {
	client, err := modelapi.New(
		modelapi.Provider{Name: "anthropic", DefaultURL: "https://api.anthropic.com", Path: endpoint, Header: header},
		modelapi.Config{
			Model: cfg.Model, APIKey: cfg.APIKey, BaseURL: cfg.BaseURL, Extra: cfg.Extra, Header: cfg.Header,
			MaxTokens: cfg.MaxTokens, Timeout: cfg.Timeout, Attempts: cfg.Attempts, HTTPClient: cfg.HTTPClient, Clock: cfg.Clock,
		})
	var problems invalid.Error
	problems.Merge("", err)
	switch {
	case cfg.ThinkingBudget != 0 && cfg.ThinkingBudget < minThinkingBudget:
		problems.Add("ThinkingBudget", "must be zero or at least %d", minThinkingBudget)
	case cfg.MaxTokens > 0 && cfg.MaxTokens <= cfg.ThinkingBudget:
		problems.Add("MaxTokens", "must be more than ThinkingBudget, which it includes")
	}
	if err := problems.Err(); err != nil {
		return nil, fmt.Errorf("anthropic: %w", err)
	}
	maxTokens := cmp.Or(cfg.MaxTokens, defaultMaxTokens+cfg.ThinkingBudget)
	return &Model{client: client, name: cfg.Model, maxTokens: maxTokens, thinking: cfg.ThinkingBudget}, nil
}

func endpoint(base string) string {
	const path = "/v1/messages"
	return strings.TrimSuffix(strings.TrimSuffix(base, path), "/v1") + path
}

func header(key string) http.Header {
	h := http.Header{"Anthropic-Version": {"2023-06-01"}}
	if key != "" {
		h.Set("X-Api-Key", key)
	}
	return h
}

// String returns "anthropic/" and the model's name.
func (m *Model) String() string { return m.client.String() }

// Generate implements [llm.Model]. It retries what may pass, and then wraps
// [llm.ErrUnavailable]; a spent account gives [llm.ErrQuota] at once.
func (m *Model) Generate(ctx context.Context, req llm.Request) (llm.Response, error) {
	fields, names, err := m.encode(req)
	if err != nil {
		return llm.Response{}, fmt.Errorf("%s: %w", m, err)
	}
	resp, err := m.client.Post(ctx, fields, decode)
	resp.Message = names.Restore(resp.Message)
	return resp, err
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
}

func (m *Model) encode(req llm.Request) (map[string]any, modelapi.Names, error) {
	req, names, err := modelapi.Fit(req)
	if err != nil {
		return nil, nil, err
	}
	system, messages, err := llm.ToAnthropic(req.Messages)
	if err != nil {
		return nil, nil, err
	}
	limit := cmp.Or(max(req.MaxTokens, 0), m.maxTokens)
	fields := map[string]any{"model": m.name, "messages": messages, "max_tokens": limit}
	if system != "" {
		fields["system"] = []map[string]string{{"type": "text", "text": system}}
	}
	if len(req.Tools) > 0 {
		tools := make([]tool, len(req.Tools))
		for i, t := range req.Tools {
			tools[i] = tool(t)
		}
		fields["tools"] = tools
	}
	budget := m.thinking
	if budget >= limit {
		budget = limit / 2
	}
	if budget >= minThinkingBudget {
		fields["thinking"] = map[string]any{"type": "enabled", "budget_tokens": budget}
	}
	return fields, names, nil
}
