package taskdb

import (
	"context"

	"github.com/steward/steward/port/store"
	"github.com/steward/steward/storage/internal/sqlstore"
	"github.com/steward/steward/task/extract"
)

// Candidates returns the port of package extract.
func Candidates(db *sqlstore.DB) extract.Store { return candidates{db} }

type candidates struct{ db *sqlstore.DB }

func (s candidates) Change(ctx context.Context, ch extract.Change) (out extract.Candidate, err error) {
	err = s.db.Update(ctx, func(c sqlstore.Conn) error {
		out, err = sqlstore.Rewrite(c, "steward_candidates", ch.ID, ch.Edit, func(v extract.Candidate, body string) error {
			if ch.Task != nil {
				if err := putTask(c, *ch.Task); err != nil {
					return sqlstore.About(err, "task", ch.Task.ID)
				}
			}
			return c.Exec(`INSERT INTO steward_candidates (id, status, body) VALUES (?, ?, ?)
				ON CONFLICT (id) DO UPDATE SET status = excluded.status, body = excluded.body`, ch.ID, v.Status, body)
		})
		return err
	})
	return out, err
}

func (s candidates) Get(ctx context.Context, id string) (extract.Candidate, error) {
	v, err := sqlstore.One[extract.Candidate](s.db.Reader(ctx), "SELECT body FROM steward_candidates WHERE id = ?", id)
	return v, sqlstore.About(err, "candidate", id)
}

func (s candidates) List(ctx context.Context, q extract.Query) (store.Page[extract.Candidate], error) {
	var w sqlstore.Where
	w.Equal("status", string(q.Status))
	return sqlstore.Page[extract.Candidate](s.db.Reader(ctx), "steward_candidates", w, q.Paging)
}
