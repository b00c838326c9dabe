package sqlstore

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/task"
)

type runs struct{ db *DB }

func (s runs) Create(ctx context.Context, ch task.Change, term work.Term) (run task.Run, lease work.Lease, err error) {
	r := ch.Run
	body, err := encode(r)
	if err != nil {
		return run, lease, err
	}
	err = s.db.update(ctx, func(c conn) error {
		lease = ch.Lease
		if r.Checkpoint.Unit != r.ID {
			if err := c.fence(lease); err != nil {
				return err
			}
		}
		if r.TaskID != "" {
			latest, err := one[task.Task](c, "SELECT body FROM steward_tasks WHERE id = ? "+c.ForShare, r.TaskID)
			if err == nil && ch.From != nil && !jsonx.Equal(*ch.From, latest) {
				err = store.ErrConflict
			}
			if err != nil {
				return about(err, "task", r.TaskID)
			}
		}
		n, err := c.count("INSERT INTO steward_runs (id, task_id, run_key, unit, status, body) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
			r.ID, r.TaskID, sql.NullString{String: indexKey(r.Key), Valid: r.Key != ""}, r.Checkpoint.Unit, r.Status, body)
		if err != nil {
			return err
		} else if n == 0 { // The key is taken.
			run, err = one[task.Run](c, "SELECT body FROM steward_runs WHERE task_id = ? AND run_key = ?", r.TaskID, indexKey(r.Key))
			return err
		}
		run = r
		if r.Checkpoint.Unit == r.ID && r.Status == task.Running {
			lease, err = c.enqueueLeased(r.ID, r.WorkKind(), term)
		} else if r.Checkpoint.Unit == r.ID {
			err = c.enqueue(r.ID, r.WorkKind(), term.Now)
		}
		if err != nil {
			return err
		}
		return c.appendToRun(ch)
	})
	if err != nil {
		return task.Run{}, work.Lease{}, err
	}
	return run, lease, nil
}

func (s runs) Save(ctx context.Context, ch task.Change) error {
	r := ch.Run
	return s.db.update(ctx, func(c conn) error {
		var err error
		switch {
		case ch.Lease.Unit != r.Checkpoint.Unit:
			err = work.ErrLeaseLost
		case r.Checkpoint.Unit != r.ID || r.Status == task.Running:
			err = c.fence(ch.Lease)
		case r.Status.Ended():
			err = c.dequeue(ch.Lease)
		case r.Status == task.Waiting:
			err = c.release(ch.Lease, r.WaitUntil)
		default:
			err = c.release(ch.Lease, time.Time{})
		}
		if err != nil {
			return err
		}
		if err := orLost(c.replaceRun(r)); err != nil {
			return err
		}
		return c.appendToRun(ch)
	})
}

// replaceRun overwrites a run unless it has ended, and counts the rows that it changed.
func (c conn) replaceRun(r task.Run) (int, error) {
	body, err := encode(r)
	if err != nil {
		return 0, err
	}
	return c.count("UPDATE steward_runs SET status = ?, finished_at = ?, body = ? WHERE id = ? AND finished_at IS NULL",
		r.Status, sql.NullInt64{Int64: r.FinishedAt.UnixMilli(), Valid: r.Status.Ended()}, body, r.ID)
}

func (c conn) appendToRun(ch task.Change) error {
	if len(ch.Messages) > 0 {
		body, err := encode(ch.Messages)
		if err != nil {
			return err
		}
		if err := c.exec("INSERT INTO steward_run_messages (run_id, body) VALUES (?, ?)", ch.Run.ID, body); err != nil {
			return err
		}
	}
	return c.appendEvents(ch.Events...)
}

func (s runs) Stop(ctx context.Context, stop task.Stop) (run task.Run, err error) {
	err = s.db.update(ctx, func(c conn) error {
		if err := c.lockUnitOf("steward_runs", stop.RunID); err != nil {
			return err
		}
		if run, err = one[task.Run](c, "SELECT body FROM steward_runs WHERE id = ? "+c.ForUpdate, stop.RunID); err != nil {
			return err
		}
		if run.Status.Ended() {
			return store.ErrConflict
		}
		run = run.End(stop.Status, stop.Reason, stop.At)
		if _, err := c.replaceRun(run); err != nil {
			return err
		}
		if run.Checkpoint.Unit == run.ID {
			err = c.exec("DELETE FROM steward_work WHERE unit = ?", run.ID)
		} else {
			err = c.wake(run.Checkpoint.Unit)
		}
		if err != nil {
			return err
		}
		return c.appendEvents(stop.Events...)
	})
	return run, about(err, "run", stop.RunID)
}

func (s runs) Get(ctx context.Context, id string) (task.Run, error) {
	run, err := one[task.Run](s.db.reader(ctx), "SELECT body FROM steward_runs WHERE id = ?", id)
	return run, about(err, "run", id)
}

func (s runs) List(ctx context.Context, q task.RunQuery) (store.Page[task.Run], error) {
	var w where
	if q.Key != "" {
		w.add("task_id = ? AND run_key = ?", q.TaskID, indexKey(q.Key))
	} else {
		w.equal("task_id", q.TaskID)
	}
	w.equal("status", string(q.Status))
	return page[task.Run](s.db.reader(ctx), "steward_runs", w, q.Paging)
}

func (s runs) Transcript(ctx context.Context, id string) ([]llm.Message, error) {
	var pieces [][]llm.Message
	err := s.db.view(ctx, func(c conn) (err error) {
		if err = c.get(new(int), "SELECT 1 FROM steward_runs WHERE id = ?", id); err == nil {
			pieces, err = many[[]llm.Message](c, "SELECT body FROM steward_run_messages WHERE run_id = ? ORDER BY seq", id)
		}
		return err
	})
	return slices.Concat(pieces...), about(err, "run", id)
}
