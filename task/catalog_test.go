package task_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/task"
)

func fieldsOf(t *testing.T, err error) (fields []string) {
	bad, ok := errors.AsType[*invalid.Error](err)
	require.True(t, ok, "%v", err)
	for _, p := range bad.Problems {
		fields = append(fields, p.Field)
	}
	return fields
}

func TestBadDefinitionNamesEveryField(t *testing.T) {
	h := newHost(t)
	_, err := h.Create(t.Context(), task.Definition{
		ID: "../x", Title: "two\nlines", Template: "{{missing}}", Output: json.RawMessage(`{"type":"nope"}`),
		Allow: []string{"read(", "send"}, RequiredTools: []string{"a b"}, Unattended: "maybe", Limits: task.Limits{Turns: -1}, Status: "old",
	})
	assert.Equal(t, []string{"id", "title", "template", "output.type", "allow[0]", "required_tools[0]", "unattended", "limits.turns", "status"}, fieldsOf(t, err))
	page, err := h.List(t.Context(), task.Query{})
	require.NoError(t, err)
	assert.Empty(t, page.Items)
}

func TestRevisions(t *testing.T) {
	h, ctx := newHost(t, porttest.Say("ok")), t.Context()
	first, err := h.Create(ctx, task.Definition{Template: "One."})
	require.NoError(t, err)
	assert.Regexp(t, `^task_\w{24}$`, first.ID)
	assert.Equal(t, task.Active, first.Status)
	_, err = h.Create(ctx, first.Definition)
	assert.ErrorIs(t, err, store.ErrConflict)
	same, err := h.Put(ctx, task.Definition{ID: first.ID, Template: "One."})
	require.NoError(t, err)
	assert.Equal(t, first, same)

	queued, err := h.Start(ctx, task.Request{TaskID: first.ID})
	require.NoError(t, err)
	edit := first
	edit.Template, edit.System = "Two.", "Be brief."
	second, err := h.Update(ctx, edit)
	require.NoError(t, err)
	assert.Equal(t, 2, second.Revision)
	assert.Equal(t, first.CreatedAt, second.CreatedAt)
	_, err = h.Update(ctx, edit)
	assert.ErrorIs(t, err, store.ErrConflict)
	assert.Len(t, h.sink.Events(task.EventSaved), 2)

	require.NoError(t, h.Worker().Tick(ctx))
	assert.Equal(t, 1, h.stored(queued.ID).Revision)
	assert.NotContains(t, h.model.Requests()[0].System, "Be brief.", "a run keeps the revision that it was made from")
}

func TestArchivedTaskCannotRun(t *testing.T) {
	h := newHost(t).define(task.Definition{Status: task.Archived})
	_, err := h.Run(t.Context(), task.Request{TaskID: "t"})
	assert.ErrorIs(t, err, store.ErrConflict)
	assert.ErrorIs(t, h.Check(t.Context(), task.Request{TaskID: "t"}), store.ErrConflict)
	assert.Empty(t, h.runs())
}

func TestDeleteFollowsUpUntilSettled(t *testing.T) {
	down := errors.New("memory is down")
	var cleaned []string
	h := newHost(t, porttest.Say("ok")).with(func(c *task.Config) {
		c.OnDelete = func(_ context.Context, id string) error {
			if down == nil {
				cleaned = append(cleaned, id)
			}
			return down
		}
	}).define(task.Definition{})
	_, err := h.run()
	require.NoError(t, err)

	require.ErrorIs(t, h.Delete(t.Context(), "t", "t"), down)
	assert.Empty(t, h.runs())
	_, err = h.Create(t.Context(), task.Definition{ID: "t", Template: "Again."})
	require.ErrorIs(t, err, down, "the id would inherit what was not cleaned up")

	down = nil
	require.NoError(t, h.Worker().Tick(t.Context()))
	h.define(task.Definition{})
	assert.Equal(t, []string{"t"}, cleaned)
}

func TestDeleteStopsRuns(t *testing.T) {
	for _, where := range []string{"here", "elsewhere"} {
		synctest.Test(t, func(t *testing.T) {
			h := newHost(t, porttest.Hang()).define(task.Definition{})
			done := h.background(t.Context())
			synctest.Wait()
			deleter := map[string]*host{"here": h, "elsewhere": h.peer()}[where]
			require.NoError(t, deleter.Delete(t.Context(), "t"))
			assert.ErrorIs(t, (<-done).err, task.ErrCancelled, where)
			assert.Empty(t, h.runs())
		})
	}
}

func TestArchivingCancelsQueuedRuns(t *testing.T) {
	h := newHost(t, porttest.Say("ok")).define(task.Definition{})
	var queued [2]task.Run
	for i := range queued {
		var err error
		queued[i], err = h.Start(t.Context(), task.Request{TaskID: "t"})
		require.NoError(t, err)
	}
	h.define(task.Definition{Status: task.Archived})
	_, err := h.Resume(t.Context(), queued[0].ID)
	require.ErrorIs(t, err, task.ErrCancelled)
	require.NoError(t, h.Worker().Tick(t.Context()))

	assert.Empty(t, h.model.Requests())
	for _, run := range queued {
		types, last := h.logged(run.ID)
		assert.Equal(t, []string{task.EventRunQueued, task.EventRunCompleted}, types)
		assert.Equal(t, task.Cancelled, last.RunStatus)
		assert.Equal(t, "its task was archived", h.stored(run.ID).Error)
	}
}

func TestDeleteEndsEachRunOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, porttest.Say("ok"), porttest.CallTool("send", `{}`), porttest.Hang())
		h.define(task.Definition{RequiredTools: []string{"send"}, Unattended: permission.UnattendedWait})
		_, _ = h.run() // One that has completed,
		_, _ = h.run() // and one that waits.
		done := h.background(t.Context())
		synctest.Wait()
		_, err := h.Start(t.Context(), task.Request{TaskID: "t"})
		require.NoError(t, err)
		runs := h.runs()

		require.ErrorIs(t, h.Delete(t.Context(), "t", "unknown"), store.ErrNotFound)
		require.Equal(t, runs, h.runs())
		require.NoError(t, h.Delete(t.Context(), "t"))
		assert.ErrorIs(t, (<-done).err, task.ErrCancelled)

		require.Len(t, runs, 4)
		assert.Len(t, h.sink.Events(task.EventRunCompleted), 4)
		for _, run := range runs {
			types, last := h.logged(run.ID)
			assert.Equal(t, len(types)-1, slices.Index(types, task.EventRunCompleted), run.Status)
			if !run.Status.Ended() {
				assert.Equal(t, "error: its task was deleted", last.Status+": "+last.Error, run.Status)
			}
		}
	})
}
