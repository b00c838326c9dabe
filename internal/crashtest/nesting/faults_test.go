package nesting

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/task"
)

var errDisk = errors.New("disk error")

// fault is what happens at one write.
type fault struct {
	crash     bool // The process stores nothing more. Otherwise only this write fails.
	committed bool // The write itself went through.
	// outage makes every retry of the write fail too, and lets the write after
	// those through. The work could then store a failure that is not its own.
	outage bool
}

var everyFault = []fault{{}, {committed: true}, {crash: true}, {crash: true, committed: true}}

// injector counts the writes of one process after another, and fails those that it is told to.
type injector struct {
	faults map[int]fault // By the write's number, from 1.
	death  error         // What a dead process's writes return.

	mu       sync.Mutex
	writes   int
	injected int
	dead     bool
	leases   []work.Lease

	hadOutage bool
	retries   int // One more than those that an outage has failed, while it lasts.
	failedAt  time.Time
}

// isRetry reports whether a write is a retry in an outage. The first comes at
// once, and the others after a pause, so this takes a fake clock.
func (in *injector) isRetry() bool {
	if in.retries == 1 || in.retries > 1 && time.Since(in.failedAt) >= 100*time.Millisecond {
		in.retries++
		in.failedAt = time.Now()
		return true
	}
	in.retries = 0
	return false
}

func (in *injector) write(do func() error) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.dead {
		return in.death
	}
	if in.isRetry() {
		return errDisk
	}
	in.writes++
	f, fails := in.faults[in.writes]
	if !fails {
		return do()
	}

	in.injected++
	if f.committed {
		_ = do() // Its answer is what gets lost.
	}
	if f.outage {
		in.hadOutage, in.retries = true, 1
	}
	if f.crash {
		in.dead = true
		return in.death
	}
	return fmt.Errorf("write %d: %w", in.writes, errDisk)
}

// written is write for a method with a result.
func written[T any](in *injector, do func() (T, error)) (T, error) {
	var result, none T
	err := in.write(func() (err error) {
		result, err = do()
		return err
	})
	if err != nil {
		return none, err
	}
	return result, nil
}

// leased notes a lease, so that the test can let it lapse. It is called within a write.
func (in *injector) leased(l work.Lease, err error) (work.Lease, error) {
	if l.Token != 0 {
		in.leases = append(in.leases, l)
	}
	return l, err
}

// wrap returns stores whose writes of durable work pass the injector.
func (in *injector) wrap(s storage.Stores) storage.Stores {
	q := faultyQueue{s.Work, in}
	s.Work = q
	s.Task.Work, s.Task.Runs = q, faultyRuns{s.Task.Runs, in}
	s.Permission.Approvals = faultyApprovals{s.Permission.Approvals, in}
	s.Permission.Decisions = faultyDecisions{s.Permission.Decisions, in}
	s.Scheduler = scheduler.Stores{Work: q, Schedules: faultySchedules{s.Scheduler.Schedules, in}, Fires: faultyFires{s.Scheduler.Fires, in}}
	s.Routine.Scheduler, s.Routine.Progress = s.Scheduler, faultyProgress{s.Routine.Progress, in}
	s.Workflow = workflow.Stores{Work: q, Runs: faultyWorkflows{s.Workflow.Runs, in}, Journal: faultyJournal{s.Workflow.Journal, in}}
	s.Execute = record.Stores{Work: q, Executions: faultyPlans{s.Execute.Executions, s.Execute.Executions.(record.Finder), in}}
	return s
}

type faultyQueue struct {
	work.Queue
	*injector
}

func (q faultyQueue) Claim(ctx context.Context, req work.ClaimRequest) ([]work.Claim, error) {
	// A claim that finds nothing is no write, so only one that commits can fail.
	q.mu.Lock()
	dead := q.dead
	q.mu.Unlock()
	if dead {
		return nil, q.death
	}
	claims, err := q.Queue.Claim(ctx, req)
	if len(claims) == 0 {
		return nil, err
	}
	q.mu.Lock()
	for _, c := range claims {
		q.leases = append(q.leases, c.Lease)
	}
	q.mu.Unlock()
	return written(q.injector, func() ([]work.Claim, error) { return claims, nil })
}

func (q faultyQueue) Release(ctx context.Context, l work.Lease, until time.Time) error {
	return q.write(func() error { return q.Queue.Release(ctx, l, until) })
}

func (q faultyQueue) Wake(ctx context.Context, unit string) error {
	return q.write(func() error { return q.Queue.Wake(ctx, unit) })
}

type faultyRuns struct {
	task.RunStore
	*injector
}

func (s faultyRuns) Create(ctx context.Context, c task.Change, term work.Term) (run task.Run, lease work.Lease, err error) {
	lease, err = written(s.injector, func() (l work.Lease, err error) {
		run, l, err = s.RunStore.Create(ctx, c, term)
		return s.leased(l, err)
	})
	if err != nil {
		return task.Run{}, lease, err
	}
	return run, lease, nil
}

func (s faultyRuns) Save(ctx context.Context, c task.Change) error {
	return s.write(func() error { return s.RunStore.Save(ctx, c) })
}

func (s faultyRuns) Stop(ctx context.Context, stop task.Stop) (task.Run, error) {
	return written(s.injector, func() (task.Run, error) { return s.RunStore.Stop(ctx, stop) })
}

type faultyApprovals struct {
	permission.ApprovalStore
	*injector
}

func (s faultyApprovals) Create(ctx context.Context, a permission.Approval, events ...event.Event) error {
	return s.write(func() error { return s.ApprovalStore.Create(ctx, a, events...) })
}

func (s faultyApprovals) Change(ctx context.Context, c permission.ApprovalChange) error {
	return s.write(func() error { return s.ApprovalStore.Change(ctx, c) })
}

type faultyDecisions struct {
	permission.DecisionLog
	*injector
}

func (s faultyDecisions) Append(ctx context.Context, r permission.Record) error {
	return s.write(func() error { return s.DecisionLog.Append(ctx, r) })
}

type faultySchedules struct {
	scheduler.Store
	*injector
}

func (s faultySchedules) Put(ctx context.Context, updates []scheduler.Update) ([]string, error) {
	return written(s.injector, func() ([]string, error) { return s.Store.Put(ctx, updates) })
}

type faultyFires struct {
	scheduler.FireStore
	*injector
}

func (s faultyFires) Add(ctx context.Context, b scheduler.Batch) ([]scheduler.Fire, error) {
	return written(s.injector, func() ([]scheduler.Fire, error) { return s.FireStore.Add(ctx, b) })
}

func (s faultyFires) Save(ctx context.Context, changes []scheduler.Change) ([]string, error) {
	return written(s.injector, func() ([]string, error) { return s.FireStore.Save(ctx, changes) })
}

type faultyProgress struct {
	routine.Store
	*injector
}

func (s faultyProgress) Mark(ctx context.Context, m routine.Mark) (bool, error) {
	return written(s.injector, func() (bool, error) { return s.Store.Mark(ctx, m) })
}

type faultyWorkflows struct {
	workflow.RunStore
	*injector
}

func (s faultyWorkflows) Create(ctx context.Context, c workflow.Change, term work.Term) (work.Lease, error) {
	return written(s.injector, func() (work.Lease, error) { return s.leased(s.RunStore.Create(ctx, c, term)) })
}

func (s faultyWorkflows) Save(ctx context.Context, c workflow.Change) error {
	return s.write(func() error { return s.RunStore.Save(ctx, c) })
}

type faultyJournal struct {
	workflow.Journal
	*injector
}

func (s faultyJournal) Record(ctx context.Context, c workflow.StepChange) error {
	return s.write(func() error { return s.Journal.Record(ctx, c) })
}

type faultyPlans struct {
	record.Store
	record.Finder
	*injector
}

func (s faultyPlans) Create(ctx context.Context, c record.Change, term work.Term) (work.Lease, error) {
	return written(s.injector, func() (work.Lease, error) { return s.leased(s.Store.Create(ctx, c, term)) })
}

func (s faultyPlans) Save(ctx context.Context, c record.Change) error {
	return s.write(func() error { return s.Store.Save(ctx, c) })
}
