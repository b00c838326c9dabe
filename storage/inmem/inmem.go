// Package inmem keeps Steward's stores in memory, for tests and for hosts that
// cannot use cgo. It behaves as the SQL stores do, and forgets everything when
// the process ends.
package inmem

import (
	"context"
	"sync"

	"github.com/steward/steward/internal/revoked"
	"github.com/steward/steward/notify"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/task"
)

// New returns empty stores.
func New() storage.Stores {
	d := &db{work: map[string]*unit{}, tasks: newTaskState(), seen: map[seer]map[string]sighting{}}
	schedules, flows := newSchedulerState(d), newWorkflows(d)
	money := newSpending(d)
	timed := schedules.stores()
	return storage.Stores{
		Events:     eventLog{d},
		Work:       queue{d},
		Task:       task.Stores{Tasks: tasks{d}, Runs: runs{d}, Cleanup: taskCleanup{d}, Seen: seen{d}, Work: queue{d}},
		Permission: d.permissionStores(),
		Ledger:     &ledgerEntries{db: d},
		Candidates: &candidates{db: d},
		Scheduler:  timed,
		Routine:    routine.Stores{Progress: d.routineProgress(), Events: eventLog{d}, Scheduler: timed},
		Memory:     d.memoryStores(),
		Execute:    d.executeStores(),
		Workflow:   workflow.Stores{Runs: flows, Journal: flows, Work: queue{d}},
		Notify:     notify.Stores{Intake: intake{d}, Deliveries: deliveries{d}, Events: eventLog{d}},
		Revoked:    new(revoked.List),
		Owners:     &owners{db: d, timed: schedules, workflows: flows, money: money},
		Spend:      money,
	}
}

// db is everything that one transaction can span. There is no rollback, so a
// method checks all that can fail before it changes anything.
type db struct {
	mu         sync.Mutex
	events     eventState
	work       map[string]*unit
	tasks      taskState
	seen       map[seer]map[string]sighting
	permission permissionState
	outbox     outboxState
}

// do runs f as one transaction.
func (d *db) do(ctx context.Context, f func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return f()
}

// get is do for a transaction with a result.
func get[T any](ctx context.Context, d *db, f func() (T, error)) (v T, err error) {
	err = d.do(ctx, func() error {
		v, err = f()
		return err
	})
	return v, err
}
