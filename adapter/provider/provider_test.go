package provider_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/adapter/provider"
)

func ExampleOpen() {
	// With no Getenv, the variables come from the environment.
	variables := map[string]string{"OPENAI_BASE_URL": "http://localhost:11434/v1"}
	cfg := provider.Config{Window: 65536, Getenv: func(name string) string { return variables[name] }}

	fmt.Println(provider.Open("openai/qwen3", cfg))
	fmt.Println(provider.Open("anthropic/claude-sonnet-5-6", cfg))
	// Output:
	// openai/qwen3 <nil>
	// <nil> model "anthropic/claude-sonnet-5-6": set ANTHROPIC_API_KEY, or ANTHROPIC_BASE_URL for a server of your own
}

func TestBadNamesAndSettings(t *testing.T) {
	key := func(name string) string { return map[string]string{"OPENAI_API_KEY": "key"}[name] }
	for _, name := range []string{"", "gpt-6.2-sol", "openai/", "gemini/pro"} {
		_, err := provider.Open(name, provider.Config{Getenv: key})
		assert.ErrorContains(t, err, "write openai/NAME")
	}

	model, err := provider.Open("openai/m", provider.Config{Getenv: key, Effort: "lots"})
	assert.ErrorContains(t, err, "Effort")
	assert.True(t, model == nil) //nolint:testifylint // Nil also passes for a nil pointer in an interface.
}
