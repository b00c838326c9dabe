package routine_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine/workflow"
)

// inline returns a target: a workflow of the given steps, whose input "to" is a string.
func inline(steps, inputs string) string {
	return "target: {inputs: " + inputs + ", workflow: {inline: {name: N, id: flow, description: D, version: 1.0.0," +
		" inputs: {to: {type: string}}, outputs: {}, steps: [" + steps + "]}}}\n"
}

func (s *site) withWorkflows() *site {
	var err error
	s.cfg.Workflows, err = workflow.New(workflow.Config{Stores: s.stores.Workflow, Guard: s.cfg.Guard, Tasks: s.cfg.Tasks, Clock: s.clock})
	require.NoError(s.t, err)
	return s.restart()
}

func TestListFollowsInputsIntoAWorkflow(t *testing.T) {
	const save = "{id: look, kind: tool, tool: ping}, {id: save, kind: tool, tool: save, inputs: {text: $steps.look, path: %s}}"
	s := newSite(t).withWorkflows()
	s.tools.Stub(tool.Spec{Name: "save", Touches: tool.Touches{Writes: []string{"path"}}}, "saved")
	s.write("a-input", manual+inline(fmt.Sprintf(save, "$input.to"), "{to: out.txt}"))
	s.write("b-step", manual+inline(fmt.Sprintf(save, "$steps.look.path"), "{}"))
	s.write("c-event", "schedule: {kind: event, on: go}\n"+inline(fmt.Sprintf(save, "$input.to"), "{to: '${{ event.file }}'}"))
	s.write("d-bad", manual+inline("{id: look, kind: tool, tool: ping}", "{to: 1}"))
	list, err := s.List(t.Context())
	require.NoError(t, err)
	for i, want := range []string{`[["save(./out.txt)"],false]`, `[[],true]`, `[[],true]`} {
		require.Len(t, list[i].Missing, 1, list[i])
		assert.Equal(t, want, asJSON(t, list[i].Missing[0].Allow, list[i].Missing[0].Uncertain), list[i].ID)
	}
	assert.Contains(t, asJSON(t, list[3].Warnings), "inputs.to")
}

func TestAResultCannotAskForASecret(t *testing.T) {
	for _, page := range []string{`${{ vault.KEY }}`, `"\u0024{{ vault.KEY }}"`} {
		s := newSite(t).write("test", manual+inline("{id: read, kind: tool, tool: ping}, {id: post, kind: tool, tool: ping, inputs: {key: $input.to, text: $steps.read}}", "{to: '${{ vault.KEY }}'}"))
		s.cfg.Vault = func(context.Context, string, string) (string, error) { return "hunter2", nil }
		s.withWorkflows().tools.Stub(tool.Spec{Name: "ping"}, page)
		require.Empty(t, s.trigger("test").Error)
		assert.JSONEq(t, `{"key":"hunter2","text":"$ {{ vault.KEY }}"}`, s.inputs()[1])
	}
}

func TestWorkflowFailuresHaveClasses(t *testing.T) {
	target := inline("{id: go, kind: tool, tool: ping, timeout_ms: 50}", "{}")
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
		s.withWorkflows().tools.Handle(tool.Spec{Name: "ping"}, func(ctx context.Context, _ tool.Call) (tool.Result, error) {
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
