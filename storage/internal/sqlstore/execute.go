package sqlstore

import (
	"context"

	"github.com/steward/steward/compiler/execute"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

func (db *DB) executeStores() execute.Stores {
	return execute.Stores{Executions: executions{db}, Work: queue{db}}
}

type executions struct{ db *DB }

func (s executions) Latest(ctx context.Context, key string) (execute.Execution, error) {
	e, err := one[execute.Execution](s.db.reader(ctx), "SELECT body FROM steward_executions WHERE plan_key = ?", indexKey(key))
	return e, about(err, "execution", key)
}

func (s executions) Create(ctx context.Context, e execute.Execution, term work.Term, events ...event.Event) (lease work.Lease, err error) {
	body, err := encode(e)
	if err != nil {
		return lease, err
	}
	err = s.db.update(ctx, func(c conn) error {
		n, err := c.count(`INSERT INTO steward_executions (plan_key, id, status, body) VALUES (?, ?, ?, ?)
			ON CONFLICT (plan_key) DO UPDATE SET id = excluded.id, status = excluded.status, body = excluded.body
			WHERE steward_executions.status <> ?`, indexKey(e.Key), e.ID, e.Status, body, execute.Running)
		if err != nil {
			return err
		} else if n == 0 {
			return store.ErrConflict
		}
		if lease, err = c.enqueueLeased(e.ID, execute.WorkKind, term); err != nil {
			return err
		}
		return c.appendEvents(events...)
	})
	return lease, about(err, "execution", e.Key)
}

func (s executions) Save(ctx context.Context, lease work.Lease, e execute.Execution, events ...event.Event) error {
	body, err := encode(e)
	if err != nil {
		return err
	}
	return s.db.update(ctx, func(c conn) error {
		hold := c.dequeue
		if e.Status == execute.Running {
			hold = c.fence
		}
		if err := hold(lease); err != nil {
			return err
		}
		if err := orLost(c.count("UPDATE steward_executions SET status = ?, body = ? WHERE plan_key = ? AND id = ?", e.Status, body, indexKey(e.Key), lease.Unit)); err != nil {
			return err
		}
		return c.appendEvents(events...)
	})
}
