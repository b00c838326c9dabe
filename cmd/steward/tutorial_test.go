//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/modelapi/strict"
)

// TestTheTutorial saves its files and runs its commands. Each must print the lines that the page shows, in which "…" is any text.
func TestTheTutorial(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/tutorial.md")
	require.NoError(t, err)
	const answer = "The login page now remembers your name."
	model := strict.Serve(t, strict.Config{Reply: func(req strict.Request) strict.Reply {
		switch last := req.Blocks[len(req.Blocks)-1]; {
		case len(req.Tools) == 0:
			return strict.Reply{Text: "OK"}
		case last.Kind != strict.Result:
			return strict.Reply{Calls: []strict.Block{{Name: "shell", Text: `{"command":"git log --since=yesterday --oneline"}`}}}
		case strings.Contains(last.Text, "Remember the name"):
			return strict.Reply{Text: answer}
		default:
			return strict.Reply{Text: "No log: " + last.Text}
		}
	}})
	posts := make(chan string, 10)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
	}))
	t.Cleanup(slack.Close)

	d := newDesk(t, nil, "ANTHROPIC_BASE_URL="+model.URL, "SLACK_URL="+slack.URL+"/hook")
	shell := func(line string) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
		cmd.Dir, cmd.Env = d.dir, d.env
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s: %s", line, out)
		return string(out)
	}
	shell(`git init -q && git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m "Remember the name"`)

	blocks := regexp.MustCompile("(?s)(?:Save this as `([^`]+)`:\n\n```markdown|```console)\n(.*?)```")
	for _, block := range blocks.FindAllStringSubmatch(string(page), -1) {
		if block[1] != "" {
			require.NoError(t, os.WriteFile(filepath.Join(d.dir, block[1]), []byte(block[2]), 0o600))
			continue
		}
		var printed string
		for line := range strings.Lines(block[2]) {
			switch command, isCommand := strings.CutPrefix(strings.TrimSpace(line), "$ "); {
			case command == "steward serve &":
				d.serve()
			case isCommand:
				printed = shell(command)
			default:
				require.Regexp(t, "(?m)^"+strings.ReplaceAll(regexp.QuoteMeta(command), "…", ".*")+"$", printed)
			}
		}
	}

	for _, want := range []string{"test", answer} {
		select {
		case post := <-posts:
			assert.Contains(t, post, want)
		case <-time.After(time.Minute):
			t.Fatalf("no message with %q came", want)
		}
	}
}
