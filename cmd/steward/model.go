package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/steward/steward/adapter/openai"
	"github.com/steward/steward/adapter/provider"
	"github.com/steward/steward/port/llm"
)

// modelFlags are the global flags that say which model is asked, and how.
type modelFlags struct {
	Model           string   `env:"STEWARD_MODEL" placeholder:"PROVIDER/NAME" help:"openai/NAME reads OPENAI_API_KEY and OPENAI_BASE_URL; anthropic/NAME reads ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL."`
	Effort          string   `env:"STEWARD_EFFORT" placeholder:"LEVEL" help:"How hard the model thinks: low, medium, high, xhigh or max; for OpenAI also none or minimal."`
	MaxOutputTokens int      `env:"STEWARD_MAX_OUTPUT_TOKENS" placeholder:"N" help:"The longest reply, thinking included."`
	ContextWindow   int      `env:"STEWARD_CONTEXT_WINDOW" placeholder:"N" help:"The model's window in tokens. Default: known, or learnt from an overflow."`
	OpenAIAPI       string   `name:"openai-api" env:"STEWARD_OPENAI_API" placeholder:"API" help:"responses or chat. Default: what the server needs."`
	Skills          []string `env:"STEWARD_SKILLS" sep:"none" placeholder:"DIR" help:"A further folder of skills for tasks to name; repeatable."`
}

// requireModel fails with advice if no model is named.
func (f modelFlags) requireModel() error {
	if f.Model == "" {
		return errors.New("no model is named: pass --model openai/NAME or --model anthropic/NAME, or set STEWARD_MODEL")
	}
	return nil
}

func (f modelFlags) openModel() (llm.Model, error) {
	switch {
	case f.MaxOutputTokens < 0:
		return nil, fmt.Errorf("--max-output-tokens is %d, and must be positive", f.MaxOutputTokens)
	case f.ContextWindow != 0 && f.ContextWindow < 1000:
		return nil, fmt.Errorf("--context-window is %d, and must be at least 1000: it counts tokens", f.ContextWindow)
	}
	return provider.Open(f.Model, provider.Config{
		MaxTokens: f.MaxOutputTokens, Effort: f.Effort, Window: f.ContextWindow, OpenAIAPI: openai.API(f.OpenAIAPI),
	})
}

func (f modelFlags) skillFolders() ([]fs.FS, error) {
	var folders []fs.FS
	for _, dir := range f.Skills {
		if dir == "" { // The variable is set, and empty.
			continue
		}
		if _, err := os.ReadDir(dir); err != nil {
			return nil, fmt.Errorf("--skills: %w", err)
		}
		folders = append(folders, os.DirFS(dir))
	}
	return folders, nil
}
