package routine_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine/workflow"
)

func TestWorkflowFailuresHaveClasses(t *testing.T) {
	const target = `target: {workflow: {inline: {name: N, id: flow, description: D, version: 1.0.0, inputs: {}, outputs: {},
  steps: [{id: go, kind: tool, tool: ping, timeout_ms: 50}]}}}
`
	for _, c := range []struct {
		on       string
		err      error // Nil means that the tool outlasts its step.
		attempts int
	}{
		{"timeout", nil, 2},
		{"exit", nil, 1},
		{"timeout", errors.New("any"), 1},
		{"rate-limit", llm.ErrUnavailable, 2},
		{"quota", quotaError{errors.New("spent")}, 2},
	} {
		s := newSite(t).write("test", hourly+target+"retry: {max_attempts: 2, on: ["+c.on+"]}\n")
		var err error
		s.cfg.Workflows, err = workflow.New(workflow.Config{Stores: s.stores.Workflow, Guard: s.cfg.Guard, Clock: s.clock})
		require.NoError(t, err)
		s.restart().tools.Handle(tool.Spec{Name: "ping"}, func(ctx context.Context, _ tool.Call) (tool.Result, error) {
			if c.err != nil {
				return tool.Result{}, c.err
			}
			s.clock.Advance(50 * time.Millisecond)
			return tool.Result{}, ctx.Err()
		})
		for _, d := range []time.Duration{0, time.Hour, time.Minute} {
			s.pass(d)
		}
		assert.Equal(t, asJSON(t, "failed", c.attempts), asJSON(t, s.fires()[0].Status, s.fires()[0].Attempts), c)
	}
}
