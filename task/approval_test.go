package task_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/task"
)

var waits = task.Definition{Allow: []string{"send", "wipe"}, Unattended: permission.UnattendedWait, Limits: task.Limits{Timeout: time.Minute}}

func (h *host) answer(id string, allow bool) {
	_, err := h.guard.Answer(h.t.Context(), id, permission.Answer{Allow: allow, By: "tester"})
	require.NoError(h.t, err)
}

func (h *host) called() (names []string) {
	for _, c := range h.tools.Calls() {
		names = append(names, c.Name)
	}
	return names
}

func TestRunResumesAtTheApprovedCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const input = `{"what": "a && <b>"}`
		h := newHost(t, respond(llm.StopTools, callPart("1", "send", `{}`), callPart("2", "wipe", input), callPart("3", "wipe", input))).define(waits)
		run, err := h.run()
		require.ErrorAs(t, err, new(*work.Wait))
		assert.Equal(t, task.Waiting, run.Status)

		other := h.peer(porttest.Say("done"))
		time.Sleep(30 * time.Minute)
		require.NoError(t, other.Worker().Tick(t.Context()))
		assert.Equal(t, run, other.stored(run.ID), "nothing happens before the answer")

		other.answer(run.ApprovalID, true)
		require.NoError(t, other.Worker().Tick(t.Context()))
		second := other.stored(run.ID)
		assert.Equal(t, []string{"send", "wipe"}, h.called(), "the same input needs an approval of its own")
		assert.NotEqual(t, run.ApprovalID, second.ApprovalID)

		other.answer(second.ApprovalID, false)
		run, err = other.Resume(t.Context(), run.ID)
		require.NoError(t, err)
		assert.Len(t, run.Denied, 1)
		assert.Equal(t, []string{"send", "wipe"}, h.called())
	})
}

func TestUnansweredRunFailsAtTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, porttest.CallTool("wipe", `{}`)).define(waits)
		run, _ := h.run()
		time.Sleep(time.Hour)
		run, err := h.Resume(t.Context(), run.ID)
		require.ErrorIs(t, err, permission.ErrApprovalExpired)
		assert.Equal(t, task.Failed, run.Status)
		assert.Empty(t, h.called())
	})
}

func TestEndedRunAsksNoMore(t *testing.T) {
	h := newHost(t, porttest.CallTool("wipe", `{}`), porttest.CallTool("wipe", `{}`)).define(waits)
	cancelled, _ := h.run()
	_, err := h.Cancel(t.Context(), cancelled.ID)
	require.NoError(t, err)
	approval, err := h.guard.GetApproval(t.Context(), cancelled.ApprovalID)
	require.NoError(t, err)
	assert.Equal(t, permission.ApprovalWithdrawn, approval.Status)

	_, _ = h.run()
	require.NoError(t, h.Delete(t.Context(), "t"))
	left, err := h.guard.ListApprovals(t.Context(), permission.ApprovalQuery{})
	require.NoError(t, err)
	assert.Empty(t, left.Items)
}

func TestScheduledRunWaitsAndRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, porttest.Fail(llm.ErrUnavailable), porttest.CallTool("wipe", `{}`), porttest.Say("done")).define(waits)
		sched, err := scheduler.New(scheduler.Config{Stores: h.stores.Scheduler, Handlers: h.Handlers()})
		require.NoError(t, err)
		_, err = h.Job(t.Context(), task.Request{TaskID: "t", Inputs: map[string]int{"stray": 1}})
		assert.Equal(t, []string{"inputs.stray"}, fieldsOf(t, err))
		job, err := h.Job(t.Context(), task.Request{TaskID: "t"})
		require.NoError(t, err)
		_, err = sched.Put(t.Context(), scheduler.Definition{ID: "s", Job: job, When: scheduler.When{OnDemand: true}, Retry: scheduler.Retry{Attempts: 3}})
		require.NoError(t, err)
		fire := func() scheduler.Fire {
			f, err := sched.Trigger(t.Context(), scheduler.Trigger{ScheduleID: "s"})
			require.NoError(t, err)
			f, err = sched.Await(t.Context(), f.ID)
			require.NoError(t, err)
			return f
		}

		f := fire()
		assert.Equal(t, scheduler.Waiting, f.Status)
		h.answer(h.runs()[0].ApprovalID, true)
		require.NoError(t, h.Worker().Tick(t.Context()))
		assert.Empty(t, h.called(), "the answer wakes the fire, and not the run")
		h.define(task.Definition{Status: task.Archived})
		f, err = sched.Await(t.Context(), f.ID)
		require.NoError(t, err)

		runs := h.runs()
		require.Len(t, runs, 2, "one run for each attempt")
		assert.Equal(t, 2, f.Attempts)
		assert.JSONEq(t, `{"run_id":"`+runs[0].ID+`","output":"done"}`, string(f.Output))

		f = fire()
		assert.Contains(t, f.Error, "archived")
		assert.Equal(t, 1, f.Attempts, "that is not worth retrying")
	})
}
