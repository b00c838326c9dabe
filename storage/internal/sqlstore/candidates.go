package sqlstore

import (
	"context"

	"github.com/steward/steward/port/store"
	"github.com/steward/steward/task/extract"
)

type candidates struct{ db *DB }

func (s candidates) Change(ctx context.Context, ch extract.Change) (out extract.Candidate, err error) {
	err = s.db.update(ctx, func(c conn) error {
		out, err = rewrite(c, "steward_candidates", ch.ID, ch.Edit, func(v extract.Candidate, body string) error {
			if ch.Task != nil {
				if err := c.putTask(*ch.Task); err != nil {
					return about(err, "task", ch.Task.ID)
				}
			}
			return c.exec(`INSERT INTO steward_candidates (id, status, body) VALUES (?, ?, ?)
				ON CONFLICT (id) DO UPDATE SET status = excluded.status, body = excluded.body`, ch.ID, v.Status, body)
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
