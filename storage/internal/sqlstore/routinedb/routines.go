// Package routinedb is the part of the SQL stores that keeps the progress of routines.
package routinedb

import (
	"context"

	"github.com/steward/steward/routine"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage/internal/sqlstore"
)

// Stores returns the ports of package routine, given the scheduler's in the same database.
func Stores(db *sqlstore.DB, timed scheduler.Stores) routine.Stores {
	return routine.Stores{Progress: routineProgress{db}, Events: db.Events(), Scheduler: timed}
}

type routineProgress struct{ db *sqlstore.DB }

func (s routineProgress) Mark(ctx context.Context, m routine.Mark) (bool, error) {
	var n int
	err := s.db.Update(ctx, func(c sqlstore.Conn) (err error) {
		if m.Lease != nil {
			if err := c.Fence(*m.Lease); err != nil {
				return err
			}
		}
		// A worker that lost its lease may come here after the fire has been settled and its marks dropped.
		n, err = c.Count("INSERT INTO steward_routine_marks (fire_id, step) SELECT unit, ? FROM steward_work WHERE unit = ? ON CONFLICT DO NOTHING", sqlstore.IndexKey(m.Step), m.FireID)
		if err != nil || n == 0 {
			return err
		}
		if err := c.Exec("DELETE FROM steward_routine_marks WHERE NOT EXISTS (SELECT 1 FROM steward_work WHERE unit = fire_id)"); err != nil {
			return err
		}
		return c.AppendEvents(m.Events...)
	})
	return n > 0 && err == nil, err
}

func (s routineProgress) Marked(ctx context.Context, fireID, step string) (bool, error) {
	var n int
	err := s.db.Reader(ctx).Get(&n, "SELECT count(*) FROM steward_routine_marks WHERE fire_id = ? AND step = ?", fireID, sqlstore.IndexKey(step))
	return n > 0, err
}

func (s routineProgress) Cursor(ctx context.Context, listener string) (seq int64, err error) {
	err = s.db.Reader(ctx).Get(&seq, "SELECT COALESCE(MAX(seq), 0) FROM steward_routine_cursors WHERE listener = ?", listener)
	return seq, err
}

func (s routineProgress) Advance(ctx context.Context, a routine.Advance) (bool, error) {
	if a.Seq <= 0 { // Where every cursor starts.
		return false, nil
	}
	var n int
	err := s.db.Update(ctx, func(c sqlstore.Conn) (err error) {
		n, err = c.Count(`INSERT INTO steward_routine_cursors (listener, seq) VALUES (?, ?)
			ON CONFLICT (listener) DO UPDATE SET seq = excluded.seq WHERE steward_routine_cursors.seq < excluded.seq`, a.Listener, a.Seq)
		if err != nil || n == 0 {
			return err
		}
		return c.AppendEvents(a.Events...)
	})
	return n > 0 && err == nil, err
}
