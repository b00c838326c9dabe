package taskdb

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/steward/steward/internal/injected"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/storage/internal/sqlstore"
	"github.com/steward/steward/task"
)

// recalling selects the pieces of a transcript that may hold a result of memory_recall.
const recalling = "body LIKE '%" + injected.RecallTag + "%'"

// Redact first finds the runs to change without a lock, since there are mostly none.
func (s runs) Redact(ctx context.Context, r task.Redaction) error {
	scope, err := sqlstore.Encode(r.Scope)
	if err != nil {
		return err
	}
	var ids []string
	err = s.db.Reader(ctx).Gather(func() { ids = nil }, func(rows sqlstore.Row) error {
		var body sql.RawBytes
		var searched bool
		if err := rows.Scan(&body, &searched); err != nil {
			return err
		}
		if !bytes.Contains(body, []byte(scope)) { // Most one-off runs are of other scopes, and need no decoding.
			return nil
		}
		// A damaged run shows nobody anything, and must not keep the others from it.
		run, damage := sqlstore.Decode[task.Run](body)
		if damage == nil && run.Scope == r.Scope && (searched || r.Run(&run)) {
			ids = append(ids, run.ID)
		}
		return nil
	}, "SELECT body, EXISTS (SELECT 1 FROM steward_run_messages WHERE run_id = r.id AND "+recalling+") FROM steward_runs r WHERE task_id IN (?, '')", r.TaskID())
	if err != nil {
		return err
	}

	const runsAtOnce = 200
	slices.Sort(ids) // Locks are taken in one order.
	for batch := range slices.Chunk(ids, runsAtOnce) {
		err := s.db.Update(ctx, func(c sqlstore.Conn) error {
			return c.Erasing("runs", func() (removed bool, _ error) {
				for _, id := range batch {
					changed, err := redactRun(c, id, r)
					if err != nil {
						return false, sqlstore.About(err, "run", id)
					}
					removed = removed || changed
				}
				return removed, nil
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func redactRun(c sqlstore.Conn, id string, r task.Redaction) (changed bool, err error) {
	run, err := sqlstore.One[task.Run](c, "SELECT body FROM steward_runs WHERE id = ? "+c.ForUpdate, id)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	old := run.Recalled
	if r.Run(&run) {
		body, err := sqlstore.Encode(run)
		if err != nil {
			return false, err
		}
		if err := c.Exec("UPDATE steward_runs SET redacted = 1, body = ? WHERE id = ?", body, id); err != nil {
			return false, err
		}
	}

	pieces := map[int64]string{}
	err = c.Each(func(rows sqlstore.Row) error {
		var seq int64
		var body sql.RawBytes
		if err := rows.Scan(&seq, &body); err != nil {
			return err
		}
		messages, err := sqlstore.Decode[[]llm.Message](body)
		if err == nil && r.Messages(messages) {
			pieces[seq], err = sqlstore.Encode(messages)
		}
		return err
	}, "SELECT seq, body FROM steward_run_messages WHERE run_id = ? AND "+recalling, id)
	if err != nil {
		return false, err
	}
	for seq, body := range pieces {
		if err := c.Exec("UPDATE steward_run_messages SET body = ? WHERE seq = ?", body, seq); err != nil {
			return false, err
		}
	}
	return run.Recalled != old || len(pieces) > 0, nil
}
