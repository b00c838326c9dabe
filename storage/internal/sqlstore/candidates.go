package sqlstore

import (
	"context"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/extract"
)

type candidates struct{ db *DB }

func (s candidates) Change(ctx context.Context, id string, with *task.Task, edit func(*extract.Candidate) ([]event.Event, error)) (out extract.Candidate, err error) {
	err = s.db.update(ctx, func(c conn) error {
		out, err = rewrite(c, "steward_candidates", id, edit, func(v extract.Candidate, body string) error {
			if with != nil {
				if err := c.putTask(*with); err != nil {
					return about(err, "task", with.ID)
				}
			}
			return c.exec(`INSERT INTO steward_candidates (id, status, body) VALUES (?, ?, ?)
				ON CONFLICT (id) DO UPDATE SET status = excluded.status, body = excluded.body`, id, v.Status, body)
		})
		return err
	})
	return out, err
}

func (s candidates) Get(ctx context.Context, id string) (extract.Candidate, error) {
	v, err := one[extract.Candidate](s.db.reader(ctx), "SELECT body FROM steward_candidates WHERE id = ?", id)
	return v, about(err, "candidate", id)
}

func (s candidates) List(ctx context.Context, q extract.Query) (store.Page[extract.Candidate], error) {
	var w where
	w.equal("status", string(q.Status))
	return page[extract.Candidate](s.db.reader(ctx), "steward_candidates", w, q.Paging)
}
