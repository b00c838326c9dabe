package steward_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

// parrot streams its prompt. It hands one that starts with "Pass" to a child, and runs any other as a command.
type parrot struct{ llm.Model }

func (parrot) Stream(ctx context.Context, req llm.Request, onDelta func(llm.Delta)) (llm.Response, error) {
	prompt := req.Messages[0].Text()
	onDelta(llm.Delta{Kind: llm.DeltaText, Text: prompt})
	if len(req.Messages) > 1 {
		return porttest.Say(prompt)(ctx, req)
	}
	if line, ok := strings.CutPrefix(prompt, "Pass "); ok {
		return porttest.CallTool(task.ToolName, `{"task": "child", "inputs": {"line": "`+line+`"}}`)(ctx, req)
	}
	return porttest.CallTool("shell", `{"command": "`+prompt+`"}`)(ctx, req)
}

func TestAPasswordIsNotShownAgain(t *testing.T) {
	ctx, sink := t.Context(), new(porttest.Sink)
	var ran []string
	type line struct {
		Command string `json:"command"`
	}
	shell := tool.Func(tool.Spec{Name: "shell", Touches: tool.Touches{Command: "command"}}, func(_ context.Context, in line) (string, error) {
		ran = append(ran, in.Command)
		return "ok", nil
	})
	s := must(steward.New(steward.Config{Stores: inmem.New(), Task: task.Config{Model: parrot{}}, Sink: sink, Tools: []tool.Tool{shell}}))
	must(s.Tasks.Put(ctx, task.Definition{
		ID: "parent", Template: "Pass deploy {{pin}}", Allow: []string{"run_task(child)"}, RequiredTools: []string{"shell"}, Unattended: permission.UnattendedWait,
		Inputs: json.RawMessage(`{"type":"object","properties":{"pin":{"type":"string","format":"password"}}}`),
	}))
	must(s.Tasks.Put(ctx, task.Definition{
		ID: "child", Template: "{{line}}", RequiredTools: []string{"shell"}, Unattended: permission.UnattendedWait,
		Inputs: json.RawMessage(`{"type":"object","properties":{"line":{"type":"string"}}}`),
	}))
	ask := func(pin string) permission.Approval {
		run, _ := s.Tasks.Run(ctx, task.Request{TaskID: "parent", Inputs: map[string]string{"pin": pin}, Owner: pin[:1]})
		require.Equal(t, task.Waiting, run.Status, run.Error)
		return must(s.Guard.GetApproval(ctx, run.ApprovalID))
	}

	a := ask("hunter22")
	assert.JSONEq(t, `{"command": "deploy [secret pin]"}`, string(a.Input))
	must(s.Guard.Answer(ctx, a.ID, permission.Answer{Allow: true}))
	require.NoError(t, s.Tick(ctx))
	assert.Equal(t, []string{"deploy hunter22"}, ran)
	shown := []any{a, sink.Events(), must(s.Tasks.ListRuns(ctx, task.RunQuery{})), must(s.Tasks.Transcript(ctx, a.RunID))}
	assert.NotContains(t, string(must(json.Marshal(shown))), "hunter22")

	assert.Contains(t, string(ask("x; reboot").Input), "reboot", "what a shell would run must be seen to be approved")
}
