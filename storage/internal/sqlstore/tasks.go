package sqlstore

import (
	"context"
	"time"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/task"
)

type tasks struct{ db *DB }

func (s tasks) Put(ctx context.Context, t task.Task, events ...event.Event) error {
	return about(s.db.update(ctx, func(c conn) error {
		if err := c.putTask(t); err != nil {
			return err
		}
		return c.appendEvents(events...)
	}), "task", t.ID)
}

func (c conn) putTask(t task.Task) error {
	body, err := encode(t)
	if err != nil {
		return err
	}
	var n int
	if t.Revision == 1 {
		n, err = c.count("INSERT INTO steward_tasks (id, revision, status, body) VALUES (?, 1, ?, ?) ON CONFLICT DO NOTHING", t.ID, t.Status, body)
	} else {
		n, err = c.count("UPDATE steward_tasks SET revision = ?, status = ?, body = ? WHERE id = ? AND revision = ?",
			t.Revision, t.Status, body, t.ID, t.Revision-1)
	}
	if err != nil {
		return err
	} else if n == 0 {
		return store.ErrConflict
	}
	return c.exec("INSERT INTO steward_task_revisions (task_id, revision, body) VALUES (?, ?, ?)", t.ID, t.Revision, body)
}

func (s tasks) Get(ctx context.Context, id string, revision int) (t task.Task, err error) {
	if revision == 0 {
		t, err = one[task.Task](s.db.reader(ctx), "SELECT body FROM steward_tasks WHERE id = ?", id)
	} else {
		t, err = one[task.Task](s.db.reader(ctx), "SELECT body FROM steward_task_revisions WHERE task_id = ? AND revision = CAST(? AS BIGINT)", id, revision)
	}
	return t, about(err, "task", id)
}

func (s tasks) List(ctx context.Context, q task.Query) (store.Page[task.Task], error) {
	var w where
	w.equal("status", string(q.Status))
	return page[task.Task](s.db.reader(ctx), "steward_tasks", w, q.Paging)
}

func (s tasks) Delete(ctx context.Context, d task.Deletion) (unfinished []task.Run, err error) {
	err = s.db.update(ctx, func(c conn) error {
		unfinished = nil
		for _, id := range d.IDs {
			runs, err := c.deleteTask(id)
			if err != nil {
				return about(err, "task", id)
			}
			unfinished = append(unfinished, runs...)
		}
		return c.appendEvents(d.Events(unfinished)...)
	})
	if err != nil {
		return nil, err
	}
	return unfinished, nil
}

func (c conn) deleteTask(id string) (unfinished []task.Run, err error) {
	if n, err := c.count("DELETE FROM steward_tasks WHERE id = ?", id); err != nil {
		return nil, err
	} else if n == 0 {
		return nil, store.ErrNotFound
	}
	var outer []string
	if err := c.list(&outer, "SELECT unit FROM steward_runs WHERE task_id = ? AND unit <> id AND finished_at IS NULL", id); err != nil {
		return nil, err
	}
	// The units come first, since that waits for whoever is writing to their runs.
	if err := c.wake(outer...); err != nil {
		return nil, err
	}
	if err := c.exec("DELETE FROM steward_work WHERE unit IN (SELECT id FROM steward_runs WHERE task_id = ? AND finished_at IS NULL)", id); err != nil {
		return nil, err
	}
	if unfinished, err = many[task.Run](c, "SELECT body FROM steward_runs WHERE task_id = ? AND finished_at IS NULL ORDER BY seq "+c.ForUpdate, id); err != nil {
		return nil, err
	}
	for _, statement := range []string{
		"DELETE FROM steward_run_messages WHERE run_id IN (SELECT id FROM steward_runs WHERE task_id = ?)",
		"DELETE FROM steward_runs WHERE task_id = ?",
		"DELETE FROM steward_task_revisions WHERE task_id = ?",
		"INSERT INTO steward_task_deletions (task_id) VALUES (?) ON CONFLICT DO NOTHING",
	} {
		if err := c.exec(statement, id); err != nil {
			return nil, err
		}
	}
	return unfinished, nil
}

type taskCleanup struct{ db *DB }

// unqueued is the condition that a run's unit has left the queue.
const unqueued = "NOT EXISTS (SELECT 1 FROM steward_work w WHERE w.unit = steward_runs.unit)"

func (s taskCleanup) Unsettled(ctx context.Context) (ids []string, err error) {
	err = s.db.reader(ctx).list(&ids, "SELECT task_id FROM steward_task_deletions ORDER BY task_id")
	return ids, err
}

func (s taskCleanup) Settle(ctx context.Context, taskID string) error {
	return s.db.update(ctx, func(c conn) error { return c.exec("DELETE FROM steward_task_deletions WHERE task_id = ?", taskID) })
}

func (s taskCleanup) Orphans(ctx context.Context) (ids []string, err error) {
	err = s.db.reader(ctx).list(&ids, "SELECT id FROM steward_runs WHERE status IN (?, ?, ?) AND "+unqueued,
		task.Pending, task.Running, task.Waiting)
	return ids, err
}

func (s taskCleanup) Prune(ctx context.Context, keep store.Retention) (int, error) {
	return s.db.pruneRuns(ctx, "steward_runs", keep.Before, "steward_run_messages")
}

// pruneRuns deletes the runs of a table that ended before a time and whose unit
// has left the queue, with their rows in other tables. It takes a batch at a
// time, so that other writers get their turn.
func (db *DB) pruneRuns(ctx context.Context, table string, before time.Time, parts ...string) (n int, err error) {
	const batch = 5000
	for after := int64(0); ; {
		var ids []string
		err := db.reader(ctx).gather(func() { ids = nil }, func(rows row) error {
			ids = append(ids, "")
			return rows.Scan(&after, &ids[len(ids)-1])
		}, "SELECT seq, id FROM "+table+" r WHERE seq > ? AND finished_at < ? AND NOT EXISTS (SELECT 1 FROM steward_work w WHERE w.unit = r.unit) ORDER BY seq LIMIT ?",
			after, before.UnixMilli(), batch)
		if err != nil || len(ids) == 0 {
			return n, err
		}
		var removed int
		err = db.update(ctx, func(c conn) (err error) {
			for _, part := range parts {
				if err := c.exec("DELETE FROM "+part+" WHERE "+c.in("run_id"), stringList(ids)); err != nil {
					return err
				}
			}
			removed, err = c.count("DELETE FROM "+table+" WHERE "+c.in("id"), stringList(ids))
			return err
		})
		if err != nil {
			return n, err
		}
		n += removed
	}
}
