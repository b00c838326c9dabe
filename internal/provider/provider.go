// Package provider turns a name such as "openai/gpt-5" into a model, for the
// command and the examples.
package provider

import (
	"fmt"
	"os"
	"strings"

	"github.com/steward/steward/adapter/anthropic"
	"github.com/steward/steward/adapter/openai"
	"github.com/steward/steward/port/llm"
)

// Model returns the named model. It reads the base URL and key of that provider
// alone from the environment.
func Model(name string) (llm.Model, error) {
	provider, model, _ := strings.Cut(name, "/")
	if provider != "openai" && provider != "anthropic" || model == "" {
		return nil, fmt.Errorf("model %q: write openai/NAME or anthropic/NAME; any OpenAI-compatible server counts as openai", name)
	}
	prefix := strings.ToUpper(provider)
	url, key := os.Getenv(prefix+"_BASE_URL"), os.Getenv(prefix+"_API_KEY")
	if url == "" && key == "" {
		return nil, fmt.Errorf("model %q: set %s_API_KEY, or %[2]s_BASE_URL for a server of your own", name, prefix)
	}
	if provider == "openai" {
		return openai.New(openai.Config{Model: model, BaseURL: url, APIKey: key})
	}
	return anthropic.New(anthropic.Config{Model: model, BaseURL: url, APIKey: key})
}
