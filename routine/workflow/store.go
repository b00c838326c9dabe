package workflow

import (
	"context"
	"encoding/json"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

const workKind = "workflow"

// WorkKind returns the kind under which a run that is its own unit stands in the [work.Queue].
func (r Run) WorkKind() string { return durable.KindIn(r.Checkpoint.Group, workKind) }

// Stores is the storage that an [Engine] needs. All are required, and share
// one database with the event log, since one transaction spans them.
type Stores struct {
	Runs    RunStore
	Journal Journal
	Work    work.Queue
}

// Change is a new state of a run, with its event.
type Change struct {
	Lease  work.Lease
	Run    Run
	Events []event.Event
	// Definition is what the run is resumed from, and is set only for [RunStore.Create].
	Definition json.RawMessage
}

// StepChange is one write to a run's journal.
type StepChange struct {
	Lease work.Lease
	RunID string
	Step  Step
}

// RunQuery selects runs. A zero field selects all.
type RunQuery struct {
	WorkflowID string
	Owner      string
	Key        string
	Status     Status
	store.Paging
}

// RunStore keeps runs.
type RunStore interface {
	// Create stores a run with its definition and event, and returns the lease
	// under which it is written. A run that is its own unit enters the work
	// queue, leased for term; any other needs c.Lease to be held. It returns
	// [store.ErrConflict] if the id, or a key that is not empty, is taken.
	Create(ctx context.Context, c Change, term work.Term) (work.Lease, error)

	// Save replaces a run and stores the event. It returns [work.ErrLeaseLost]
	// if the stored run has ended or c.Lease is not held. The zero lease counts
	// as held once the run's unit has left the queue.
	//
	// A run that is its own unit leaves the queue if it has ended, is released
	// until WaitUntil if it is waiting, and is ready again if it is pending.
	Save(ctx context.Context, c Change) error

	// Get returns a run, or [store.ErrNotFound].
	Get(ctx context.Context, id string) (Run, error)

	// List returns runs, newest first.
	List(ctx context.Context, q RunQuery) (store.Page[Run], error)

	// Orphans returns the unfinished runs whose unit has left the queue.
	Orphans(ctx context.Context) ([]Run, error)

	// Prune removes the runs that ended before r.Before, with their
	// journals, and counts them. It spares those whose unit is still queued.
	Prune(ctx context.Context, r store.Retention) (int, error)
}

// Adopter is what a [RunStore] must also be, for a run whose parent has gone to be compensated.
type Adopter interface {
	// Adopt replaces an orphan with run, which is its own unit, and puts that in
	// the work queue, ready. It returns [store.ErrConflict] unless the stored run
	// is unfinished and its unit has left the queue.
	Adopt(ctx context.Context, run Run) error
}

// Journal keeps what a run is resumed from.
type Journal interface {
	// Definition returns what a run was created with, or [store.ErrNotFound].
	Definition(ctx context.Context, runID string) (json.RawMessage, error)

	// Record stores a step in place of any with its key. It returns
	// [work.ErrLeaseLost] if the lease is not held.
	Record(ctx context.Context, c StepChange) error

	// Steps returns a run's steps, in no order.
	Steps(ctx context.Context, runID string) ([]Step, error)

	// Signal appends a signal and wakes the run's unit. It returns
	// [store.ErrNotFound], or [store.ErrConflict] if the run has ended.
	Signal(ctx context.Context, runID string, s Signal) error

	// Signals returns a run's signals, oldest first.
	Signals(ctx context.Context, runID string) ([]Signal, error)
}
