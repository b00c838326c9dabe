package workflow_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine/workflow"
)

func (h *host) waiting(yaml string) workflow.Run {
	run, err := h.run(yaml, "{}")
	require.ErrorAs(h.t, err, new(*work.Wait))
	clear(h.files)
	return run
}

func TestRejectionStopsTheRun(t *testing.T) {
	h := newHost(t)
	run := h.waiting(`steps: [<a, compensation: undo}, <undo, approval: always}, {id: ok, kind: approval, prompt: Go?}, <b}]`)
	run = h.answer(h.answer(run, false), true)
	assert.Equal(t, &workflow.Failure{Step: "ok", Message: "it was rejected by ops", Permanent: true}, run.Failure)
	assert.Equal(t, "a undo", h.called())
}

func TestApprovalLevels(t *testing.T) {
	h := newHost(t)
	h.cfg.Policy = func(_ context.Context, ref string, c workflow.Call) (bool, error) {
		return ref == "strict" && c.Tool == "look", nil
	}
	run := h.restart().waiting("approval: on-mutate\nsteps: [<look, approval: 'policy:lax'}, <a, approval: auto}, <look2, approval: 'policy:strict'}, <b}]")
	for _, want := range []string{"look", "look a", "look a look"} {
		assert.Equal(t, want, h.called())
		run = h.answer(run, true)
	}
	assert.Equal(t, workflow.Completed, run.Status)
}

func TestAMapResumesAtItsItem(t *testing.T) {
	h := newHost(t)
	run := h.waiting(`steps: [{id: m, kind: map, over: [1, 2], steps: [<a, inputs: {n: $item}}, <asked, inputs: $steps.a}]}]`)
	run = h.answer(h.answer(run, true), true)
	assert.Equal(t, `a{"n":1} asked{"n":1} a{"n":2} asked{"n":2}`, h.called())
	assert.JSONEq(t, `[{"n":1},{"n":2}]`, string(run.Result))
}

func TestDeadlinesOfWaits(t *testing.T) {
	const suspend = `{id: s, kind: suspend, resume: {on: paid, timeout_ms: 3600000`
	for yaml, want := range map[string]struct {
		status workflow.Status
		calls  string
	}{
		`steps: [` + suspend + `}}, <a}]`:                                                                                {workflow.Cancelled, ""},
		`steps: [` + suspend + `, on_timeout: continue}}, <a}]`:                                                          {workflow.Completed, "a"},
		`steps: [` + suspend + `, on_timeout: b}}, <a}, <b}]`:                                                            {workflow.Completed, "b"},
		`steps: [{id: ok, kind: approval, prompt: P, timeout_ms: 3600000}, <a}]`:                                         {workflow.Failed, ""},
		`steps: [<fail, retry: {max_attempts: 2, initial_ms: 3600000}}]`:                                                 {workflow.Failed, "fail fail"},
		"timeout_ms: 3600000\nsteps: [{id: m, kind: map, over: [1], steps: [<a, compensation: undo}, <undo}, <asked}]}]": {workflow.Failed, "a undo"},
	} {
		h := newHost(t)
		run := h.waiting(yaml)
		h.clock.Advance(59 * time.Minute)
		assert.Equal(t, workflow.Waiting, h.tick(run).Status, yaml)
		h.clock.Advance(time.Minute)
		assert.Equal(t, want.status, h.tick(run).Status, yaml)
		assert.Equal(t, want.calls, h.called(), yaml)
	}
}

func TestEachSignalIsTakenOnce(t *testing.T) {
	h := newHost(t)
	run := h.waiting(`steps: [{id: m, kind: map, over: [1, 2], steps: [{id: s, kind: suspend, resume: {on: [paid]}}]}]`)
	for _, payload := range []string{`{"n":1}`, `{"n":2}`} {
		assert.Equal(t, workflow.Waiting, run.Status)
		require.NoError(t, h.Signal(t.Context(), run.ID, "paid", []byte(payload)))
		run = h.tick(run)
	}
	assert.JSONEq(t, `[{"n":1,"eventName":"paid"},{"n":2,"eventName":"paid"}]`, string(run.Result))
}

func TestCancelCleansUpWithTheStoredEntry(t *testing.T) {
	h := newHost(t)
	h.file(".workflows/main/entry.mjs", `const call = (id, more) => ({id, kind: "tool", tool: id, ...more})
		export default {id: "main", steps: [call("a", {compensation: "undo"}), call("undo"), call("asked")],
			finally: [{id: "keys", kind: "transform", compute: b => Object.keys(b.steps)}, call("d", {inputs: {done: "$steps.keys"}})]}`)
	run := h.waiting("entry: entry.mjs\nsteps: [<a}, <undo}, <asked}]")
	run, err := h.restart().Cancel(t.Context(), run.ID)
	require.NoError(t, err)
	assert.Equal(t, workflow.Cancelled, run.Status)
	assert.Equal(t, `a undo d{"done":["a"]}`, h.called())
}

func TestTheCallersContextEnds(t *testing.T) {
	for cause, want := range map[error]struct {
		status workflow.Status
		calls  string
	}{
		work.ErrStopping:         {workflow.Completed, "a stop b"},
		context.Canceled:         {workflow.Cancelled, "a stop undo"},
		context.DeadlineExceeded: {workflow.Failed, "a stop undo"},
	} {
		h := newHost(t)
		ctx, cancel := context.WithCancelCause(t.Context())
		h.tools.Handle(tool.Spec{Name: "stop"}, func(context.Context, tool.Call) (tool.Result, error) {
			cancel(cause)
			return tool.Result{}, nil
		})
		run, err := h.Run(ctx, workflow.Request{Source: h.define("main", `steps: [<a, compensation: undo}, <undo}, <stop}, <b}]`)})
		require.Error(t, err)
		assert.Equal(t, want.status, h.tick(run).Status, cause)
		assert.Equal(t, want.calls, h.called(), cause)
	}
}

type secret struct{}

func TestInsideAParent(t *testing.T) {
	h := newHost(t)
	outer := h.waiting(`steps: [{id: s, kind: suspend, resume: {on: never}}]`)
	require.NoError(t, h.stores.Work.Wake(t.Context(), outer.ID))
	claims, err := h.stores.Work.Claim(t.Context(), work.ClaimRequest{Unit: outer.ID, Term: work.Term{Now: h.clock.Now(), TTL: time.Minute}})
	require.NoError(t, err)
	h.tools.Handle(tool.Spec{Name: "tell"}, func(ctx context.Context, c tool.Call) (tool.Result, error) {
		return tool.Result{Content: c.Principal + " " + ctx.Value(secret{}).(string)}, nil
	})
	ctx := context.WithValue(t.Context(), secret{}, "value")
	req := workflow.Request{
		Source:    h.define("inner", `steps: [<a}, {id: s, kind: suspend, resume: {on: go}}, <tell}]`),
		Principal: "routine:r", Parent: &work.Parent{Lease: claims[0].Lease, Key: "fire/1"},
	}
	run, err := h.Run(ctx, req)
	require.ErrorAs(t, err, new(*work.Wait))
	require.NoError(t, h.Signal(ctx, run.ID, "go", nil))
	clear(h.files)
	for range 2 {
		run, err = h.restart().Run(ctx, req)
		require.NoError(t, err)
		assert.JSONEq(t, `"routine:r value"`, string(run.Result))
	}
	assert.Equal(t, "a tell", h.called())

	req.Source, req.Parent.Key = h.define("inner", `steps: [{id: s, kind: suspend, resume: {on: go}}]`), "fire/2"
	orphan, _ := h.Run(ctx, req)
	require.NoError(t, h.stores.Work.Release(ctx, claims[0].Lease, time.Time{}))
	_, err = h.Cancel(ctx, outer.ID)
	require.NoError(t, err)
	assert.Equal(t, workflow.Cancelled, h.tick(orphan).Status)
}
