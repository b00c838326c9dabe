package inmem

import (
	"context"
	"slices"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/task"
)

type taskState struct {
	latest      table[task.Task]
	revisions   map[string][]task.Task
	unsettled   []string // Sorted.
	runs        table[task.Run]
	runByKey    map[runKey]string
	transcripts map[string][]llm.Message
	redacted    map[string]bool // The unfinished runs whose Recalled stays as it is.
}

type runKey struct{ taskID, key, owner string }

func newTaskState() taskState {
	return taskState{revisions: map[string][]task.Task{}, runByKey: map[runKey]string{}, transcripts: map[string][]llm.Message{}, redacted: map[string]bool{}}
}

type tasks struct{ *db }

func (s tasks) Put(ctx context.Context, t task.Task, events ...event.Event) error {
	return s.do(ctx, func() error {
		if err := s.putTask(t); err != nil {
			return err
		}
		s.appendEvents(events...)
		return nil
	})
}

func (d *db) putTask(t task.Task) error {
	t, err := clone(t)
	if err != nil {
		return err
	}
	if t.Revision != len(d.tasks.revisions[t.ID])+1 {
		return conflict("task", t.ID)
	}
	d.tasks.latest.put(t.ID, t)
	d.tasks.revisions[t.ID] = append(d.tasks.revisions[t.ID], t)
	return nil
}

func (s tasks) Get(ctx context.Context, id string, revision int) (task.Task, error) {
	return get(ctx, s.db, func() (task.Task, error) {
		if revision == 0 {
			return s.tasks.latest.get("task", id)
		}
		if all := s.tasks.revisions[id]; revision > 0 && revision <= len(all) {
			return clone(all[revision-1])
		}
		return task.Task{}, notFound("task", id)
	})
}

func (s tasks) List(ctx context.Context, q task.Query) (store.Page[task.Task], error) {
	return get(ctx, s.db, func() (store.Page[task.Task], error) {
		return s.tasks.latest.page(q.Paging, func(t *task.Task) bool { return selects(q.Status, t.Status) })
	})
}

func (s tasks) Delete(ctx context.Context, d task.Deletion) ([]task.Run, error) {
	return get(ctx, s.db, func() (unfinished []task.Run, _ error) {
		gone, err := s.tasks.latest.require("task", d.IDs)
		if err != nil {
			return nil, err
		}
		for r := range s.tasks.runs.all {
			if gone[r.TaskID] && !r.Status.Ended() {
				unfinished = append(unfinished, *r)
			}
		}
		s.tasks.latest.remove(func(t *task.Task) bool { return gone[t.ID] })
		s.removeRuns(func(r *task.Run) bool { return gone[r.TaskID] })
		s.removeKept(func(taskID, _ string) bool { return gone[taskID] })
		for id := range gone {
			delete(s.tasks.revisions, id)
		}
		s.tasks.unsettled = slices.Compact(slices.Sorted(slices.Values(append(s.tasks.unsettled, d.IDs...))))
		s.appendEvents(d.Events(unfinished)...)
		return unfinished, nil
	})
}

func (d *db) removeRuns(match func(*task.Run) bool) int {
	return d.tasks.runs.remove(func(r *task.Run) bool {
		if !match(r) {
			return false
		}
		if !r.Status.Ended() {
			d.abandon(r)
		}
		delete(d.tasks.transcripts, r.ID)
		delete(d.tasks.runByKey, runKey{r.TaskID, r.Key, r.Owner})
		return true
	})
}

type taskCleanup struct{ *db }

func (s taskCleanup) Unsettled(ctx context.Context) ([]string, error) {
	return get(ctx, s.db, func() ([]string, error) { return slices.Clone(s.tasks.unsettled), nil })
}

func (s taskCleanup) Settle(ctx context.Context, taskID string) error {
	return s.do(ctx, func() error {
		s.tasks.unsettled = slices.DeleteFunc(s.tasks.unsettled, func(id string) bool { return id == taskID })
		return nil
	})
}

func (s taskCleanup) Orphans(ctx context.Context) ([]string, error) {
	return get(ctx, s.db, func() (ids []string, _ error) {
		for r := range s.tasks.runs.all {
			if !r.Status.Ended() && s.work[r.Checkpoint.Unit] == nil {
				ids = append(ids, r.ID)
			}
		}
		return ids, nil
	})
}

func (s taskCleanup) Prune(ctx context.Context, keep store.Retention) (int, error) {
	return get(ctx, s.db, func() (int, error) {
		return s.removeRuns(func(r *task.Run) bool {
			return r.Status.Ended() && r.FinishedAt.Before(keep.Before) && s.work[r.Checkpoint.Unit] == nil
		}), nil
	})
}
