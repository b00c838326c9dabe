package inmem

import (
	"context"

	"github.com/steward/steward/compiler/execute"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/work"
)

func (d *db) executeStores() execute.Stores {
	return execute.Stores{Executions: &executions{db: d}, Work: queue{d}}
}

type executions struct {
	*db
	byKey table[execute.Execution]
}

func (s *executions) Latest(ctx context.Context, key string) (execute.Execution, error) {
	return get(ctx, s.db, func() (execute.Execution, error) { return s.byKey.get("execution", key) })
}

func (s *executions) Create(ctx context.Context, e execute.Execution, term work.Term, events ...event.Event) (work.Lease, error) {
	return get(ctx, s.db, func() (work.Lease, error) {
		if last := s.byKey.find(e.Key); last != nil && last.Status == execute.Running {
			return work.Lease{}, conflict("execution", e.Key)
		}
		if err := s.keep(e, events); err != nil {
			return work.Lease{}, err
		}
		return s.enqueue(e.ID, execute.WorkKind, term.Now).lease(term), nil
	})
}

func (s *executions) Save(ctx context.Context, lease work.Lease, e execute.Execution, events ...event.Event) error {
	return s.do(ctx, func() error {
		if last := s.byKey.find(e.Key); s.fence(lease) != nil || last == nil || last.ID != lease.Unit {
			return work.ErrLeaseLost
		}
		err := s.keep(e, events)
		if err == nil && e.Status != execute.Running {
			delete(s.work, lease.Unit)
		}
		return err
	})
}

func (s *executions) keep(e execute.Execution, events []event.Event) error {
	e, err := clone(e)
	if err == nil {
		s.byKey.put(e.Key, e)
		s.appendEvents(events...)
	}
	return err
}
