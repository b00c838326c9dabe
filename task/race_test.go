package task_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/task"
)

// overtakenRuns lets another writer in before the first run is stored.
type overtakenRuns struct {
	task.RunStore
	first func()
}

func (s *overtakenRuns) Create(ctx context.Context, c task.Change, term work.Term) (task.Run, work.Lease, error) {
	s.first()
	s.first = func() {}
	return s.RunStore.Create(ctx, c, term)
}

// overtakenTasks lets another writer in before tasks are deleted.
type overtakenTasks struct {
	task.Store
	first func()
}

func (s overtakenTasks) Delete(ctx context.Context, d task.Deletion) ([]task.Run, error) {
	s.first()
	return s.Store.Delete(ctx, d)
}

func TestARunIsOfTheTaskThatReplacedItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // The clock stands, so both tasks have one time and revision.
		h := newHost(t).define(task.Definition{Template: "Old."})
		other := h.peer()
		h.with(func(c *task.Config) {
			c.Stores.Runs = &overtakenRuns{c.Stores.Runs, func() {
				require.NoError(t, other.Delete(t.Context(), "t"))
				other.define(task.Definition{Template: "New."})
			}}
		})
		run, err := h.Start(t.Context(), task.Request{TaskID: "t"})
		require.NoError(t, err)
		messages, err := h.Transcript(t.Context(), run.ID)
		require.NoError(t, err)
		assert.Equal(t, []llm.Message{llm.User("New.")}, messages)
		assert.Len(t, h.runs(), 1)
	})
}

func TestARunThatBeginsDuringADeletionIsEnded(t *testing.T) {
	h := newHost(t).define(task.Definition{})
	other := h.peer()
	var run task.Run
	h.with(func(c *task.Config) {
		c.Stores.Tasks = overtakenTasks{c.Stores.Tasks, func() {
			var err error
			run, err = other.Start(t.Context(), task.Request{TaskID: "t"})
			require.NoError(t, err)
		}}
	})
	require.NoError(t, h.Delete(t.Context(), "t"))
	types, last := h.logged(run.ID)
	assert.Equal(t, []string{task.EventRunQueued, task.EventRunCompleted}, types)
	assert.Equal(t, task.Cancelled, last.RunStatus)
}

func TestADeletionSparesTheRunsOfTheNextTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, porttest.Hang()).define(task.Definition{})
		var done <-chan outcome
		h.with(func(c *task.Config) {
			c.Sink = event.SinkFunc(func(_ context.Context, e event.Event) {
				if e.Type == task.EventDeleted {
					done = h.define(task.Definition{}).background(t.Context())
					synctest.Wait()
				}
			})
		})
		require.NoError(t, h.Delete(t.Context(), "t"))
		run := h.runs()[0]
		assert.Equal(t, task.Running, run.Status)
		_, err := h.Cancel(t.Context(), run.ID)
		require.NoError(t, err)
		<-done
	})
}
