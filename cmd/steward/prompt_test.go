package main

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
)

func TestPromptAnswers(t *testing.T) {
	rule := permission.Rule{Effect: permission.Allow, Tool: "shell", Pattern: "make", Principal: "routine:a"}
	for _, c := range []struct {
		typed         string
		proposed      []permission.Rule
		allow, always bool
		err           error
	}{
		{typed: " Y\r\n", allow: true},
		{typed: "\n"},
		{typed: "what\nno\n"},
		{typed: "y", err: permission.ErrUnattended},
		{typed: "a\nn\n"},
		{typed: "a\ny\n", proposed: []permission.Rule{rule}, allow: true, always: true},
		{typed: "a\nn\ny\n", proposed: []permission.Rule{rule}, allow: true},
		{typed: "a\n", proposed: []permission.Rule{rule}, err: permission.ErrUnattended},
	} {
		var out strings.Builder
		answer, err := newPrompt(strings.NewReader(c.typed), &out).Approve(t.Context(), permission.Approval{Input: json.RawMessage(`{}`), Always: c.proposed})
		assert.Equal(t, []any{c.allow, c.always, c.err}, []any{answer.Allow, answer.Always, err}, "%q", c.typed)
		assert.Equal(t, c.proposed != nil, strings.Contains(out.String(), "allow shell(make) for routine:a\nSave this"), out.String())
	}
}

func TestPromptShowsTheExactCall(t *testing.T) {
	var out strings.Builder
	showCall(&out, permission.Approval{
		Principal: "task:a", Tool: "x", Dir: "/repo\x1b[2J",
		Input:    json.RawMessage(`{"command": "ls \u0026\u0026 配\r\u001b[K\n\u202e\u200b", "a\nb": [1, {"k": "\u009b"}]}`),
		Decision: permission.Decision{Verdict: permission.Ask, Risk: "high", Reason: "a\nb"},
	})
	assert.Equal(t, `task:a asks to call x in /repo\x1b[2J
  command: "ls && 配\r\x1b[K\n\u202e\u200b"
  ["a\nb"]: [1, {"k": "\u009b"}]
Risk: high. Why: a\nb
`, out.String())
}

func TestPromptEndsWithItsContext(t *testing.T) {
	in, typing := io.Pipe()
	defer typing.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	answer, err := newPrompt(in, io.Discard).Approve(ctx, permission.Approval{})
	require.ErrorIs(t, err, context.Canceled)
	assert.False(t, answer.Allow)
}
