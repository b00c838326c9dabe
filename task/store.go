package task

import (
	"context"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

const workKind = "run"

// WorkKind returns the kind under which a run that is its own unit stands in the [work.Queue].
func (r Run) WorkKind() string {
	return durable.KindIn(r.Checkpoint.Group, kindFor(workKind, r.Checkpoint.OwnModel))
}

// Stores is the storage that a [Service] needs. All but Seen are required. They share
// one database with the event log, since one transaction spans them.
type Stores struct {
	Tasks   Store
	Runs    RunStore
	Cleanup CleanupStore
	Work    work.Queue
	Seen    SeenStore // Nil means that a watch fails its run, and filter_new its call.
}

// Store keeps tasks and their revisions.
type Store interface {
	// Put stores a revision with its event. It returns [store.ErrConflict]
	// unless t.Revision is one more than the latest, or 1 for a new id.
	Put(ctx context.Context, t Task, events ...event.Event) error

	// Get returns one revision of a task, or the latest if revision is zero.
	// It returns [store.ErrNotFound] if there is none.
	Get(ctx context.Context, id string, revision int) (Task, error)

	// List returns the latest revision of tasks, the newest task first.
	List(ctx context.Context, q Query) (store.Page[Task], error)

	// Delete removes tasks with their revisions, runs, transcripts and queued
	// work, wakes the units in which unfinished runs lay, marks the ids as
	// unsettled and stores the events. It returns the unfinished runs as they
	// stood. If any id is unknown it returns [store.ErrNotFound] and removes nothing.
	Delete(ctx context.Context, d Deletion) (unfinished []Run, err error)
}

// Deletion is the removal of tasks.
type Deletion struct {
	IDs []string
	// Events returns the events to store, given the unfinished runs that go with
	// the tasks. It has no effects, and may be called more than once.
	Events func(unfinished []Run) []event.Event
}

// Query selects tasks.
type Query struct {
	Status Status // Empty means any.
	store.Paging
}

// RunStore keeps runs and their transcripts.
type RunStore interface {
	// Create stores a run with its messages and events, and returns it with
	// the lease under which it is written. If the task has a run with the same
	// owner and non-empty key, it returns that run and changes nothing. It returns
	// [store.ErrNotFound] if the run names a task that is gone, and
	// [store.ErrConflict] if c.From is not that task's latest revision in every field.
	//
	// A run that is its own unit enters the work queue: leased for term if it
	// is running, and ready if it is pending. Any other needs c.Lease to be held.
	Create(ctx context.Context, c Change, term work.Term) (Run, work.Lease, error)

	// Save replaces a run, appends to its transcript, and stores c.Seen and the events. It
	// returns [work.ErrLeaseLost] if c.Lease is not held, or the stored run has
	// ended or is gone.
	//
	// A run that is its own unit leaves the queue if it has ended, is released
	// until WaitUntil if it is waiting, and is ready again if it is pending.
	Save(ctx context.Context, c Change) error

	// Stop ends a run without its lease, as [Run.End] says, and returns it. The
	// run leaves the queue, or else the unit that it lies in is woken. It
	// returns [store.ErrConflict] if the run has ended already.
	Stop(ctx context.Context, s Stop) (Run, error)

	// Get returns a run, or [store.ErrNotFound].
	Get(ctx context.Context, id string) (Run, error)

	// List returns runs, newest first.
	List(ctx context.Context, q RunQuery) (store.Page[Run], error)

	// Transcript returns the messages of a run in order, or [store.ErrNotFound].
	Transcript(ctx context.Context, id string) ([]llm.Message, error)
}

// Change is one step of a run.
type Change struct {
	Lease    work.Lease
	Run      Run
	Messages []llm.Message
	Events   []event.Event
	Seen     Seen // Set only with the end of a clean run.
	// From is the task that a new run was made from; nil means that any will do.
	// A revision's number would not tell it from a later task with the same id.
	From *Task
}

// Stop is the end of a run that is decided from outside it.
type Stop struct {
	RunID  string
	Status RunStatus
	Reason string
	At     time.Time
	Events []event.Event
}

// RunQuery selects runs.
type RunQuery struct {
	TaskID string    // Empty means any.
	Key    string    // If set, only the run with this key and exactly this TaskID, even an empty one.
	Status RunStatus // Empty means any.

	Owner     string // Empty means anybody's, or nobody's.
	Ownerless bool   // Only those that have no owner.
	// Since and Until, unless zero, select runs made from the one up to the other. A
	// store may return further runs, which [Service.ListRuns] leaves out.
	Since, Until time.Time
	store.Paging
}

// Match reports whether q selects r.
func (q RunQuery) Match(r Run) bool {
	switch {
	case r.TaskID != q.TaskID && (q.TaskID != "" || q.Key != ""):
	case q.Key != "" && r.Key != q.Key:
	case q.Status != "" && r.Status != q.Status:
	case r.Owner != q.Owner && (q.Owner != "" || q.Ownerless):
	case r.CreatedAt.Before(q.Since):
	case !q.Until.IsZero() && !r.CreatedAt.Before(q.Until):
	default:
		return true
	}
	return false
}

// RunDeleter is a [RunStore] that can delete single runs.
type RunDeleter interface {
	// Delete removes a run with its transcript, approvals, decisions and events, and
	// stores the given ones. It returns [store.ErrNotFound], or [store.ErrConflict]
	// unless the run has ended and its unit has left the queue.
	Delete(ctx context.Context, id string, events ...event.Event) error
}

// CleanupStore finds what is left over from deletions, crashes and the past.
type CleanupStore interface {
	// Unsettled returns the ids of deleted tasks whose follow-ups are not done.
	Unsettled(ctx context.Context) ([]string, error)

	// Settle records that they are. A repeat does nothing.
	Settle(ctx context.Context, taskID string) error

	// Orphans returns the ids of unfinished runs whose unit has left the queue.
	Orphans(ctx context.Context) ([]string, error)

	// Prune removes the runs that ended before r.Before, with their
	// transcripts, and counts them. It spares those whose unit is still queued.
	Prune(ctx context.Context, r store.Retention) (int, error)
}
