package modelapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/steward/steward/internal/field"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/llm"
)

// API is what sets one protocol apart.
type API struct {
	Provider   string
	DefaultURL string
	Path       func(base string) string     // The endpoint, given the base URL's path less any final slash.
	Header     func(key string) http.Header // What every request carries; the key may be empty.

	// Encode returns the fields of a request, whose instructions are its first
	// message. It leaves out each of Optional that the server does not take.
	Encode   func(req llm.Request, takes func(option string) bool) (map[string]any, error)
	Optional []Option
	Decode   func(reply []byte) (llm.Response, error)
	Fold     func(emit func(llm.Delta)) Folder
	DoneEnds bool // Whether "[DONE]" is enough to show that a stream is whole.
}

// Config holds the settings that the adapters' own Config types share and document.
type Config struct {
	Model      string
	APIKey     string
	BaseURL    string
	HTTPClient *http.Client
	Clock      clock.Clock
	Timeout    time.Duration
	Silence    time.Duration
	Attempts   int
	MaxTokens  int
	Window     int
	Effort     string
	Header     http.Header
	Extra      map[string]any
}

// New checks cfg, and reports its faults as an [*invalid.Error].
func New(p API, cfg Config) (*Client, error) {
	var problems invalid.Error
	if strings.TrimSpace(cfg.Model) == "" {
		problems.Add("Model", "is required")
	}
	checkSign(&problems, "Timeout", cfg.Timeout)
	checkSign(&problems, "Attempts", cfg.Attempts)
	checkSign(&problems, "Silence", cfg.Silence)
	checkSign(&problems, "MaxTokens", cfg.MaxTokens)
	checkSign(&problems, "Window", cfg.Window)
	if cfg.Effort != "" {
		problems.Merge("Effort", field.OneOf("", cfg.Effort, "none", "minimal", "low", "medium", "high", "xhigh", "max"))
	}

	key, base := strings.TrimSpace(cfg.APIKey), strings.TrimSpace(cfg.BaseURL)
	if key == "" && base == "" && len(cfg.Header) == 0 && cfg.HTTPClient == nil {
		problems.Add("APIKey", "is required, unless a base URL names a server that needs none")
	}
	if strings.ContainsFunc(key, unicode.IsControl) {
		problems.Add("APIKey", "holds a control character")
	}
	endpoint, err := url.Parse(cmp.Or(base, p.DefaultURL))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Hostname() == "" {
		// Neither the URL nor the parser's error is quoted: both may hold a password.
		problems.Add("BaseURL", "must be an http:// or https:// URL, such as %s", p.DefaultURL)
	}
	header := p.Header(key)
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	for name, values := range cfg.Header {
		if name == "" || strings.ContainsAny(name, ": ") || strings.ContainsFunc(name+strings.Join(values, ""), unicode.IsControl) {
			problems.Add("Header", "has a malformed name, or a control character in a value")
		}
		header[http.CanonicalHeaderKey(name)] = slices.Clone(values)
	}
	extra, err := encodeExtra(cfg.Extra)
	problems.Merge("Extra", err)
	if err := problems.Err(); err != nil {
		return nil, err
	}

	endpoint.Path = p.Path(strings.TrimRight(endpoint.Path, "/"))
	if endpoint.RawPath != "" {
		endpoint.RawPath = p.Path(strings.TrimRight(endpoint.RawPath, "/"))
	}
	silence := cmp.Or(cfg.Silence, defaultSilence)
	return &Client{
		api:     p,
		name:    p.Provider + "/" + cfg.Model,
		model:   cfg.Model,
		silence: silence,
		// A server that does not stream is silent until it has finished.
		patience:  cmp.Or(cfg.Timeout, 2*silence),
		maxTokens: cfg.MaxTokens,
		window:    cfg.Window,
		learnt:    &lessons{},
		http:      confined(cfg.HTTPClient),
		clock:     clock.OrSystem(cfg.Clock),
		timeout:   cmp.Or(cfg.Timeout, defaultTimeout),
		attempts:  cmp.Or(cfg.Attempts, defaultAttempts),
		extra:     extra,
		redact:    redactor(secrets(key, endpoint, cfg.Header)),
		newRequest: func(ctx context.Context, body []byte) (*http.Request, error) {
			req, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.String(), bytes.NewReader(body))
			if err == nil {
				req.Header = header.Clone()
			}
			return req, err
		},
	}, nil
}

func checkSign[T int | time.Duration](problems *invalid.Error, field string, value T) {
	if value < 0 {
		problems.Add(field, "is negative")
	}
}

// encodeExtra takes a copy, so that the caller's later changes cause no race.
func encodeExtra(fields map[string]any) (map[string]json.RawMessage, error) {
	var problems invalid.Error
	extra := map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains([]string{"model", "messages", "input", "system", "instructions", "tools", "stream"}, name) {
			problems.Add(name, "is the adapter's to set")
		}
		value, err := json.Marshal(fields[name])
		problems.Merge(name, err)
		extra[name] = value
	}
	return extra, problems.Err()
}
