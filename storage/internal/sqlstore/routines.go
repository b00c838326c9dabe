package sqlstore

import (
	"context"

	"github.com/steward/steward/routine"
)

type routineProgress struct{ db *DB }

func (s routineProgress) Mark(ctx context.Context, m routine.Mark) (bool, error) {
	var n int
	err := s.db.update(ctx, func(c conn) (err error) {
		if m.Lease != nil {
			if err := c.fence(*m.Lease); err != nil {
				return err
			}
		}
		// A worker that lost its lease may come here after the fire has been settled and its marks dropped.
		n, err = c.count("INSERT INTO steward_routine_marks (fire_id, step) SELECT unit, ? FROM steward_work WHERE unit = ? ON CONFLICT DO NOTHING", indexKey(m.Step), m.FireID)
		if err != nil || n == 0 {
			return err
		}
		if err := c.exec("DELETE FROM steward_routine_marks WHERE NOT EXISTS (SELECT 1 FROM steward_work WHERE unit = fire_id)"); err != nil {
			return err
		}
		return c.appendEvents(m.Events...)
	})
	return n > 0 && err == nil, err
}

func (s routineProgress) Marked(ctx context.Context, fireID, step string) (bool, error) {
	var n int
	err := s.db.reader(ctx).get(&n, "SELECT count(*) FROM steward_routine_marks WHERE fire_id = ? AND step = ?", fireID, indexKey(step))
	return n > 0, err
}

func (s routineProgress) Cursor(ctx context.Context, listener string) (seq int64, err error) {
	err = s.db.reader(ctx).get(&seq, "SELECT COALESCE(MAX(seq), 0) FROM steward_routine_cursors WHERE listener = ?", listener)
	return seq, err
}

func (s routineProgress) Advance(ctx context.Context, a routine.Advance) (bool, error) {
	if a.Seq <= 0 { // Where every cursor starts.
		return false, nil
	}
	var n int
	err := s.db.update(ctx, func(c conn) (err error) {
		n, err = c.count(`INSERT INTO steward_routine_cursors (listener, seq) VALUES (?, ?)
			ON CONFLICT (listener) DO UPDATE SET seq = excluded.seq WHERE steward_routine_cursors.seq < excluded.seq`, a.Listener, a.Seq)
		if err != nil || n == 0 {
			return err
		}
		return c.appendEvents(a.Events...)
	})
	return n > 0 && err == nil, err
}
