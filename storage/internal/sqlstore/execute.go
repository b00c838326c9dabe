package sqlstore

import (
	"context"

	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

func (db *DB) executeStores() record.Stores {
	return record.Stores{Executions: executions{db}, Work: queue{db}}
}

type executions struct{ db *DB }

func (s executions) Latest(ctx context.Context, key string) (record.Execution, error) {
	e, err := one[record.Execution](s.db.reader(ctx), "SELECT body FROM steward_executions WHERE plan_key = ?", indexKey(key))
	return e, about(err, "execution", key)
}

func (s executions) Create(ctx context.Context, ch record.Change, term work.Term) (lease work.Lease, err error) {
	body, err := encode(ch.Execution)
	if err != nil {
		return lease, err
	}
	err = s.db.update(ctx, func(c conn) error {
		n, err := c.count(`INSERT INTO steward_executions (plan_key, id, status, body) VALUES (?, ?, ?, ?)
			ON CONFLICT (plan_key) DO UPDATE SET id = excluded.id, status = excluded.status, body = excluded.body
			WHERE steward_executions.status <> ?`, indexKey(ch.Execution.Key), ch.Execution.ID, ch.Execution.Status, body, record.Running)
		if err != nil {
			return err
		} else if n == 0 {
			return store.ErrConflict
		}
		if lease, err = c.enqueueLeased(ch.Execution.ID, record.WorkKind, term); err != nil {
			return err
		}
		return c.appendEvents(ch.Events...)
	})
	return lease, about(err, "execution", ch.Execution.Key)
}

func (s executions) Save(ctx context.Context, ch record.Change) error {
	body, err := encode(ch.Execution)
	if err != nil {
		return err
	}
	return s.db.update(ctx, func(c conn) error {
		hold := c.dequeue
		if ch.Execution.Status == record.Running {
			hold = c.fence
		}
		if err := hold(ch.Lease); err != nil {
			return err
		}
		if err := orLost(c.count("UPDATE steward_executions SET status = ?, body = ? WHERE plan_key = ? AND id = ?", ch.Execution.Status, body, indexKey(ch.Execution.Key), ch.Lease.Unit)); err != nil {
			return err
		}
		return c.appendEvents(ch.Events...)
	})
}
