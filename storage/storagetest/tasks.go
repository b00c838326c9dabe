package storagetest

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/task"
)

// Tasks checks the ports of the task package.
func Tasks(t *testing.T, open Open) {
	cases(t, open, runCases())
	cases(t, open, map[string]func(env){
		"every revision comes back whole": func(e env) {
			first := e.putTask("t")
			second := first
			second.Revision, second.Template = 2, "changed"
			e.NoError(e.Task.Tasks.Put(e.ctx, second, note("saved")))
			for revision, want := range []task.Task{second, first, second} {
				got, err := e.Task.Tasks.Get(e.ctx, "t", revision)
				e.NoError(err)
				e.Equal(want, got)
				got.Allow[0] = "changed by the caller"
			}
			_, err := e.Task.Tasks.Get(e.ctx, "t", 3)
			e.ErrorIs(err, store.ErrNotFound)
			_, err = e.Task.Tasks.Get(e.ctx, "other", 0)
			e.ErrorIs(err, store.ErrNotFound)
		},
		"a revision out of turn changes nothing": func(e env) {
			t := e.putTask("t")
			for _, revision := range []int{1, 3} {
				t.Revision = revision
				e.ErrorIs(e.Task.Tasks.Put(e.ctx, t, note("refused")), store.ErrConflict)
			}
			e.Equal([]string{"saved"}, e.logged())
		},
		"tasks are listed in pages, newest first": func(e env) {
			a := e.putTask("a")
			e.putTask("b")
			e.putTask("c")
			a.Revision, a.Status = 2, task.Archived
			e.NoError(e.Task.Tasks.Put(e.ctx, a, note("saved")))

			first, err := e.Task.Tasks.List(e.ctx, task.Query{Paging: store.Paging{Limit: 2}})
			e.NoError(err)
			e.Len(first.Items, 2)
			e.Equal([]string{"c", "b"}, []string{first.Items[0].ID, first.Items[1].ID})
			e.putTask("d")
			rest, err := e.Task.Tasks.List(e.ctx, task.Query{Paging: store.Paging{Limit: 1, Cursor: first.Next}})
			e.NoError(err)
			e.Equal(store.Page[task.Task]{Items: []task.Task{a}}, rest)
			archived, err := e.Task.Tasks.List(e.ctx, task.Query{Status: task.Archived})
			e.NoError(err)
			e.Equal(rest, archived)

			_, err = e.Task.Tasks.List(e.ctx, task.Query{Paging: store.Paging{Cursor: "nonsense"}})
			e.ErrorAs(err, new(*invalid.Error))
		},
		"deleting is all or nothing": func(e env) {
			c := e.startRun("a", "r")
			_, err := e.Task.Tasks.Delete(e.ctx, deletion("a", "missing"))
			e.ErrorIs(err, store.ErrNotFound)
			e.NoError(e.Task.Runs.Save(e.ctx, c))
			e.NotContains(e.logged(), "deleted")
			e.Empty(e.unsettled())
		},
		"deleting takes the runs along, and is unsettled until told": func(e env) {
			gone, kept := e.startRun("a", "r1"), e.startRun("b", "r2")
			inner, done := e.startInner("a", "inner", kept.Lease), e.startRun("a", "done")
			done.Run = done.Run.End(task.Completed, "", epoch)
			e.NoError(e.Task.Runs.Save(e.ctx, done))
			e.NoError(e.Work.Release(e.ctx, kept.Lease, epoch.Add(time.Hour)))
			unfinished, err := e.Task.Tasks.Delete(e.ctx, deletion("a"))
			e.NoError(err)
			e.ElementsMatch([]task.Run{gone.Run, inner.Run}, unfinished)

			_, err = e.Task.Tasks.Get(e.ctx, "a", 1)
			e.ErrorIs(err, store.ErrNotFound)
			_, err = e.Task.Runs.Transcript(e.ctx, "r1")
			e.ErrorIs(err, store.ErrNotFound)
			e.Equal([]string{"r2"}, e.runIDs(task.RunQuery{}))
			e.ErrorIs(e.Task.Runs.Save(e.ctx, gone), work.ErrLeaseLost)
			e.Len(e.claimRuns(0), 1, "the unit round a deleted run is woken")
			e.Empty(e.claim(work.ClaimRequest{Unit: "r1", Term: term(time.Hour)}))
			logged := e.logged()
			e.Equal([]string{"end", "end", "deleted"}, logged[len(logged)-3:])

			e.Equal([]string{"a"}, e.unsettled())
			e.NoError(e.Task.Cleanup.Settle(e.ctx, "a"))
			e.NoError(e.Task.Cleanup.Settle(e.ctx, "a"))
			e.Empty(e.unsettled())
			e.startRun("a", "r1")
			e.Len(e.transcript("r1"), 1, "a reused id starts clean")
		},
	})
}

func (e env) putTask(id string) task.Task {
	t := task.Task{
		Definition: task.Definition{
			ID: id, Title: "Title", Description: awkward, Template: awkward, System: awkward,
			Inputs: json.RawMessage(`{"title":"<z> & a","const":9007199254740993}`), Output: json.RawMessage(`true`),
			Allow: []string{"read_file(**)"}, RequiredTools: []string{"shell"}, Unattended: "wait",
			Limits:       task.Limits{Turns: 3, Tokens: 4, Timeout: 90 * time.Second},
			ContextFlags: []string{"flag"}, ConversationID: "conversation", Status: task.Active,
		},
		Revision: 1, CreatedAt: epoch, UpdatedAt: epoch.Add(time.Nanosecond),
	}
	if _, err := e.Task.Tasks.Get(e.ctx, id, 0); errors.Is(err, store.ErrNotFound) {
		e.NoError(e.Task.Tasks.Put(e.ctx, t, note("saved")))
	}
	return t
}

// deletion logs "end" for each unfinished run, and then "deleted".
func deletion(ids ...string) task.Deletion {
	return task.Deletion{IDs: ids, Events: func(unfinished []task.Run) []event.Event {
		return append(slices.Repeat(notes("end"), len(unfinished)), note("deleted"))
	}}
}

func (e env) unsettled() []string {
	ids, err := e.Task.Cleanup.Unsettled(e.ctx)
	e.NoError(err)
	return ids
}
