package task_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/task"
)

// fire triggers a schedule of the task "t", and returns the fire and the schedule once it has ended.
func (h *host) fire(retry scheduler.Retry) (scheduler.Fire, scheduler.Schedule) {
	ctx := h.t.Context()
	job, err := h.Job(ctx, task.Request{TaskID: "t"})
	require.NoError(h.t, err)
	s, err := scheduler.New(scheduler.Config{Stores: h.stores.Scheduler, Handlers: h.Handlers(), Poll: time.Millisecond})
	require.NoError(h.t, err)
	_, err = s.Put(ctx, scheduler.Definition{ID: "s", Job: job, When: scheduler.When{OnDemand: true}, Retry: retry})
	require.NoError(h.t, err)

	f, err := s.Trigger(ctx, scheduler.Trigger{ScheduleID: "s"})
	require.NoError(h.t, err)
	f, err = s.Await(ctx, f.ID)
	require.NoError(h.t, err)
	sc, err := s.Get(ctx, "s")
	require.NoError(h.t, err)
	return f, sc
}

func TestARetryIsToldWhatWasDone(t *testing.T) {
	h := newHost(t, porttest.CallTool("send", `{"to":"ada"}`), porttest.Fail(errors.New("too slow")), porttest.Say("Done."))
	f, _ := h.define(task.Definition{Allow: []string{"send"}}).fire(scheduler.Retry{Attempts: 2, Initial: time.Millisecond})
	require.Equal(t, scheduler.Completed, f.Status)
	told := h.model.Requests()[2].Messages[1].Text()
	assert.Contains(t, told, "too slow")
	assert.Contains(t, told, `{"tool":"send","input":"{\"to\":\"ada\"}","outcome":"done","result":"sent"}`)
}

func TestAFireWhoseRunWasRefusedFails(t *testing.T) {
	h := newHost(t, porttest.CallTool("send", `{}`), porttest.Say("All set."))
	f, _ := h.define(task.Definition{RequiredTools: []string{"send"}}).fire(scheduler.Retry{Attempts: 2})
	assert.Equal(t, scheduler.Failed, f.Status)
	assert.Contains(t, f.Error, "was refused its call to send")
	assert.Equal(t, task.Completed, h.runs()[0].Status)
}

func TestTroubleWithTheAccountRestsASchedule(t *testing.T) {
	for err, rests := range map[error]bool{llm.ErrQuota: true, llm.ErrUnauthorized: true, errors.New("other"): false} {
		_, sc := newHost(t, porttest.Fail(err)).define(task.Definition{}).fire(scheduler.Retry{})
		assert.Equal(t, rests, !sc.RestUntil.IsZero(), err)
	}
}
