package workflow_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine/workflow"
)

var shellSpec = tool.Spec{Name: "shell", Touches: tool.Touches{Command: "command"}}

func TestACommandThatFailsFailsItsStep(t *testing.T) {
	for result, class := range map[string]string{`{"exitCode":1,"stderr":"no space"}`: "exit", `{"exitCode":-1,"timedOut":true}`: "timeout"} {
		h := newHost(t)
		h.tools.Stub(shellSpec, result)
		run, _ := h.run(`steps: [<shell, inputs: {command: backup}}, <a}]`, "{}")
		require.Equal(t, workflow.Failed, run.Status)
		assert.Equal(t, class, run.Failure.Class)
		assert.Len(t, h.tools.Calls(), 1)

		run, err := h.run(`steps: [<shell, allow_failure: true, inputs: {command: backup}}]`, "{}")
		require.NoError(t, err)
		assert.JSONEq(t, result, string(run.Result))
	}
}

func TestATwoHourCommandGetsItsTime(t *testing.T) {
	const call = "<shell, inputs: {command: backup"
	for name, c := range map[string]struct {
		yaml    string
		routine time.Duration
	}{
		"step":     {yaml: "steps: [" + call + "}, timeout_ms: 10800000}]"},
		"input":    {yaml: "steps: [" + call + ", timeoutMs: 10800000}}]"},
		"workflow": {yaml: "timeout_ms: 10800000\nsteps: [" + call + "}}]"},
		"routine":  {yaml: "steps: [" + call + "}}]", routine: 3 * time.Hour},
		"gate":     {yaml: "steps: [{id: g, kind: gate, command: backup, timeout_ms: 10800000}]"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			backup := func(ctx context.Context, c tool.Call) (tool.Result, error) {
				assert.GreaterOrEqual(t, c.Timeout, 3*time.Hour)
				assert.NotContains(t, string(c.Input), "600000")
				h.clock.Advance(2 * time.Hour)
				return tool.Result{Content: `{"exitCode":0}`}, ctx.Err()
			}
			h.tools.Handle(shellSpec, backup).Handle(tool.Spec{Name: "command_execute"}, backup)
			_, err := h.Run(t.Context(), workflow.Request{Source: h.define("main", c.yaml), Timeout: c.routine})
			assert.NoError(t, err)
		})
	}
}

func TestWhatMustGoWrongIsRefused(t *testing.T) {
	var many []string
	for i := range 120 {
		many = append(many, fmt.Sprintf("<a%d}", i))
	}
	for yaml, want := range map[string]string{
		`steps: [<a, aproval: always}]`:                    `aproval: is not a known key; did you mean "approval"?`, //nolint:misspell // It is the mistake.
		"steps: [" + strings.Join(many, ", ") + "]":        "is 100, and every run takes 120 steps",
		`steps: [<bounded, inputs: {n: 11, m: $input.m}}]`: "would be refused by bounded: n:",
	} {
		h := newHost(t)
		h.tools.Stub(tool.Spec{Name: "bounded", Schema: []byte(`{"type":"object","required":["m"],"properties":{"n":{"maximum":10}}}`)}, "")
		_, err := h.Check(t.Context(), h.define("main", yaml))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "required", "what a reference fills in is not judged")
		_, err = h.run(yaml, "{}")
		require.Error(t, err)
		assert.Empty(t, h.called())
	}
}

// outer stores a unit for workflows to lie in, and returns its lease and a function that ends it.
func (h *host) outer() (work.Lease, func()) {
	e := record.Execution{ID: "outer", Key: "outer", Status: record.Running}
	lease, err := h.stores.Execute.Executions.Create(h.t.Context(), record.Change{Execution: e}, work.Term{Now: h.clock.Now(), TTL: time.Hour})
	require.NoError(h.t, err)
	return lease, func() {
		e.Status = record.Failed
		require.NoError(h.t, h.stores.Execute.Executions.Save(h.t.Context(), record.Change{Lease: lease, Execution: e}))
	}
}

func TestARetryGoesOnFromWhatWasDone(t *testing.T) {
	for yaml, want := range map[string]string{
		`steps: [<a}, <b}, <fail}]`:                                       "a b fail fail fail",
		`steps: [<a}, <look}, <fail}]`:                                    "a look fail look fail look fail",
		`steps: [<a}, <b, compensation: undo}, <undo}, <fail}]`:           "a b fail undo b fail undo b fail undo",
		`steps: [{id: m, kind: map, over: [1, 2], steps: [<a}, <fail}]}]`: "a fail fail fail",
	} {
		h := newHost(t)
		lease, _ := h.outer()
		var earlier []string
		for _, key := range []string{"1", "2", "3"} {
			_, err := h.Run(t.Context(), workflow.Request{Source: h.define("main", yaml), Parent: &work.Parent{Lease: lease, Key: key, Earlier: earlier}})
			require.ErrorContains(t, err, "broken")
			earlier = append([]string{key}, earlier...)
		}
		assert.Equal(t, want, h.called())
	}
}

func TestARunWhoseParentHasGoneIsCompensated(t *testing.T) {
	h := newHost(t)
	lease, end := h.outer()
	src := h.define("main", `steps: [<a, compensation: undo}, <undo}, {id: ask, kind: approval, prompt: Go?}, <b}]`)
	run, err := h.Run(t.Context(), workflow.Request{Source: src, Parent: &work.Parent{Lease: lease, Key: "1"}})
	require.ErrorAs(t, err, new(*work.Wait))
	end()
	assert.Equal(t, workflow.Cancelled, h.tick(run).Status)
	assert.Equal(t, "a undo", h.called())
}
