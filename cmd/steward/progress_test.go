package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/modelapi/strict"
)

func TestTaskRunShowsAReplyAsItComes(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"hello.md":             "---\nid: hello\nallow: [read_file]\nskills: [tone]\n---\nSay hello.",
		"AGENTS.md":            "Use tabs.",
		"skills/tone/SKILL.md": "---\ndescription: Sets the tone.\n---\nBe kind.",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}

	// The stream never ends, so whatever is shown has come in mid-reply.
	server := strict.Serve(t, strict.Config{Reply: func(strict.Request) strict.Reply {
		return strict.Reply{Thinking: "Hm.", Text: "Hello\x1b[2J\nthere\n" + strings.Repeat("and more ", 30), Fault: strict.Stall}
	}})
	steward := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "steward", args...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "STEWARD_MODEL=openai/m", "OPENAI_BASE_URL="+server.URL)
		return cmd
	}
	require.NoError(t, steward("task", "create", "hello.md").Run())

	run := steward("task", "run", "hello", "--json", "--openai-api", "responses", "--effort", "low", "--max-output-tokens", "777", "--skills", "skills")
	stderr, err := run.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, run.Start())
	var shown []string
	for lines := bufio.NewScanner(stderr); len(shown) < 4 && lines.Scan(); {
		shown = append(shown, lines.Text())
	}
	require.NoError(t, run.Process.Kill())
	_ = run.Wait() // It reports the kill.

	require.Len(t, shown, 4, shown)
	assert.Equal(t, []string{"  … thinking", `  │ Hello\x1b[2J`, "  │ there"}, shown[1:])
	asked := server.Tally().Requests[0]
	assert.Equal(t, strict.Responses, asked.API)
	assert.Equal(t, "low", asked.Effort)
	assert.Equal(t, 777, asked.MaxTokens)
	assert.Contains(t, asked.System, "Use tabs.")
	assert.Contains(t, asked.System, "tone: Sets the tone.")
}
