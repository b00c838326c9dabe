package task_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/task"
)

var errDisk = errors.New("disk is full")

// faultyRuns fails the saves, counted from 1, that fail selects.
type faultyRuns struct {
	task.RunStore
	saves atomic.Int64
	fail  func(n int64) bool
}

func (f *faultyRuns) Save(ctx context.Context, c task.Change) error {
	if f.fail(f.saves.Add(1)) {
		return errDisk
	}
	return f.RunStore.Save(ctx, c)
}

func (h *host) failing(fail func(n int64) bool) *host {
	return h.with(func(c *task.Config) { c.Stores.Runs = &faultyRuns{RunStore: c.Stores.Runs, fail: fail} })
}

// callOnce is a model that calls a tool once, whichever process asks it.
func callOnce(name string) llm.ModelFunc {
	return func(ctx context.Context, req llm.Request) (llm.Response, error) {
		if len(req.Messages) == 1 {
			return porttest.CallTool(name, `{"path":"a && <b>"}`)(ctx, req)
		}
		return porttest.Say("done")(ctx, req)
	}
}

// A process whose every write fails from some point on is as good as dead.
func TestRecoveryAtEachWrite(t *testing.T) {
	for _, c := range []struct {
		tool   string
		diesAt int64
		calls  int
		status task.RunStatus
	}{
		{"send", 1, 1, task.Completed}, // The call was not yet recorded, nor made.
		{"send", 2, 1, task.Failed},    // It was made, and its result lost.
		{"read", 2, 2, task.Completed}, // The same, but it is idempotent.
		{"send", 3, 1, task.Completed}, // Only the answer was lost.
	} {
		t.Run(fmt.Sprint(c.tool, c.diesAt), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				model := callOnce(c.tool)
				dying := newHost(t, model, model).define(task.Definition{Allow: []string{c.tool}})
				run, err := dying.failing(func(n int64) bool { return n >= c.diesAt }).run()
				require.ErrorIs(t, err, errDisk)

				heir := dying.peer(model, model)
				time.Sleep(time.Until(run.CreatedAt.Add(29 * time.Second)))
				require.NoError(t, heir.Worker().Tick(t.Context()))
				assert.Equal(t, task.Running, heir.stored(run.ID).Status, "the lease has not lapsed")
				time.Sleep(time.Second)
				require.NoError(t, heir.Worker().Tick(t.Context()))

				run = heir.stored(run.ID)
				assert.Equal(t, c.status, run.Status)
				calls := heir.tools.Calls()
				require.Len(t, calls, c.calls)
				assert.Equal(t, calls[0], calls[c.calls-1])
				if c.status == task.Failed {
					assert.Equal(t, "interrupted; call call_1 to send has no result, and may have had its effect", run.Error)
				}
			})
		})
	}
}

func TestOneFailedWriteFailsNoRun(t *testing.T) {
	for n := range int64(3) {
		h := newHost(t, callOnce("send"), callOnce("send")).define(task.Definition{Allow: []string{"send"}})
		run, err := h.failing(func(i int64) bool { return i == n+1 }).run()
		require.NoError(t, err)
		assert.Len(t, h.tools.Calls(), 1)
		assert.Len(t, h.results(run.ID), 1)
	}
}

func TestHeartbeatsKeepALongRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, porttest.Hang()).define(task.Definition{})
		done := h.background(t.Context())
		other := h.peer(porttest.Say("stolen"))
		for range 20 {
			time.Sleep(29 * time.Second)
			require.NoError(t, other.Worker().Tick(t.Context()))
		}
		assert.Empty(t, other.model.Requests())
		assert.Equal(t, "timed out after 1h0m0s", (<-done).Error)
	})
}

func TestLostLeaseStopsTheOldWorker(t *testing.T) {
	h := newHost(t)
	h = h.peer(func(ctx context.Context, req llm.Request) (llm.Response, error) {
		claims, err := h.stores.Work.Claim(ctx, work.ClaimRequest{Kinds: []string{task.Run{}.WorkKind()}, Term: work.Term{Now: time.Now().Add(time.Hour)}})
		assert.Len(t, claims, 1, err)
		return porttest.CallTool("send", `{}`)(ctx, req)
	}).define(task.Definition{Allow: []string{"send"}})
	run, err := h.run()
	require.ErrorIs(t, err, work.ErrLeaseLost)
	assert.Zero(t, run.Turns)
	decisions, err := h.guard.ListDecisions(t.Context(), permission.DecisionQuery{})
	require.NoError(t, err)
	assert.Empty(t, decisions.Items)
	assert.Empty(t, h.tools.Calls())
}

func TestRunThatKeepsCrashingIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t).define(task.Definition{})
		run, err := h.Start(t.Context(), task.Request{TaskID: "t"})
		require.NoError(t, err)
		for range 6 {
			_, err := h.peer(porttest.Say("lost")).failing(func(n int64) bool { return n > 1 }).Resume(t.Context(), run.ID)
			require.ErrorIs(t, err, errDisk)
		}
		_, err = h.Resume(t.Context(), run.ID)
		assert.ErrorContains(t, err, "interrupted more than the limit of 5 times")
	})
}

func TestWorkerBoundsAndDrains(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := func(ctx context.Context, req llm.Request) (llm.Response, error) {
			time.Sleep(5 * time.Second)
			return porttest.Say("in time")(ctx, req)
		}
		h := newHost(t, slow, porttest.Hang()).with(func(c *task.Config) { c.Concurrency = 2 }).define(task.Definition{})
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- h.Worker().Run(ctx) }()
		for range 3 {
			_, err := h.Start(t.Context(), task.Request{TaskID: "t"})
			require.NoError(t, err)
			synctest.Wait()
		}
		assert.Len(t, h.model.Requests(), 2)

		start := time.Now()
		stop()
		require.NoError(t, <-stopped)
		assert.Equal(t, 10*time.Second, time.Since(start))
		runs := h.runs()
		assert.Equal(t, []task.RunStatus{task.Pending, task.Pending, task.Completed}, []task.RunStatus{runs[0].Status, runs[1].Status, runs[2].Status})

		require.NoError(t, h.peer(porttest.Say("a"), porttest.Say("b")).Worker().Tick(t.Context()))
		types, last := h.logged(runs[1].ID)
		assert.Equal(t, []string{task.EventRunQueued, task.EventRunStarted, task.EventRunQueued, task.EventRunResumed, task.EventRunCompleted}, types)
		assert.Equal(t, "success", last.Status)
	})
}

func TestInnerRunIsFoundByItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, callOnce("read")).define(task.Definition{Allow: []string{"read"}}).define(task.Definition{ID: "outer"})
		outer, err := h.Start(t.Context(), task.Request{TaskID: "outer"})
		require.NoError(t, err)
		within := func(key string) task.Request {
			claims, err := h.stores.Work.Claim(t.Context(), work.ClaimRequest{Unit: outer.ID, Term: work.Term{Now: time.Now()}})
			require.NoError(t, err)
			return task.Request{TaskID: "t", Parent: &work.Parent{Lease: claims[0].Lease, Key: key}}
		}
		stopping := func(req task.Request) task.Run {
			ctx, stop := context.WithCancelCause(t.Context())
			h.tools.Handle(readSpec, func(ctx context.Context, c tool.Call) (tool.Result, error) {
				stop(work.ErrStopping)
				return hang(ctx, c)
			})
			run, err := h.peer(callOnce("read")).Run(ctx, req)
			require.ErrorIs(t, err, work.ErrStopping)
			return run
		}

		first := stopping(within("step/1"))
		h.tools.Stub(readSpec, "contents")
		again, err := h.Run(t.Context(), within("step/1"))
		require.NoError(t, err)
		assert.Equal(t, first.ID, again.ID)

		retry := stopping(within("step/2"))
		assert.NotEqual(t, first.ID, retry.ID)
		_, err = h.Cancel(t.Context(), outer.ID)
		require.NoError(t, err)
		require.NoError(t, h.Worker().Tick(t.Context()))
		assert.Equal(t, task.Cancelled, h.stored(retry.ID).Status, "it does not outlive its parent")
	})
}
