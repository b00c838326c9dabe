// Package provider opens a model by a name such as "anthropic/claude-sonnet-5-6".
package provider

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/steward/steward/adapter/anthropic"
	"github.com/steward/steward/adapter/openai"
	"github.com/steward/steward/port/llm"
)

// Config holds the settings that mean the same for every provider. For any
// other, use the provider's own adapter.
type Config struct {
	MaxTokens int        // The longest reply, thinking included. Zero means the adapter's default.
	Effort    string     // Such as "low" or "high". Empty leaves it to the model.
	Window    int        // The context window in tokens. Zero means that it is known or learnt.
	OpenAIAPI openai.API // The protocol of openai/ models. Empty means that the server decides.

	// Getenv reads the provider's variables. Nil means [os.Getenv].
	Getenv func(name string) string
}

// Open returns the model with a name of the form "provider/model". It contacts
// nothing, and reads only that provider's variables:
//
//   - openai/NAME reads OPENAI_API_KEY and OPENAI_BASE_URL, and serves for any compatible server;
//   - anthropic/NAME reads ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL.
func Open(name string, cfg Config) (llm.Streamer, error) {
	provider, model, _ := strings.Cut(strings.TrimSpace(name), "/")
	if provider != "openai" && provider != "anthropic" || model == "" {
		return nil, fmt.Errorf("model %q: write openai/NAME or anthropic/NAME; any OpenAI-compatible server counts as openai", name)
	}

	getenv := cfg.Getenv
	if getenv == nil {
		getenv = os.Getenv
	}
	prefix := strings.ToUpper(provider)
	url := getenv(prefix + "_BASE_URL")
	key := getenv(prefix + "_API_KEY")
	if cmp.Or(url, key) == "" {
		return nil, fmt.Errorf("model %q: set %s_API_KEY, or %[2]s_BASE_URL for a server of your own", name, prefix)
	}

	if provider == "openai" {
		return orNil(openai.New(openai.Config{
			Model: model, BaseURL: url, APIKey: key, MaxTokens: cfg.MaxTokens, Effort: cfg.Effort, Window: cfg.Window, API: cfg.OpenAIAPI,
		}))
	}
	return orNil(anthropic.New(anthropic.Config{
		Model: model, BaseURL: url, APIKey: key, MaxTokens: cfg.MaxTokens, Effort: cfg.Effort, Window: cfg.Window,
	}))
}

// orNil keeps a nil pointer from becoming an interface that is not nil.
func orNil(m llm.Streamer, err error) (llm.Streamer, error) {
	if err != nil {
		return nil, err
	}
	return m, nil
}
