package routine

import (
	"context"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/scheduler"
)

// Stores is the storage that a [Service] needs. All are required, and share one database.
type Stores struct {
	Progress  Store
	Events    event.Log
	Scheduler scheduler.Stores
}

// Store keeps how far fires and listeners have come. The routines themselves
// are files, and schedules.
type Store interface {
	// Mark records a step of a fire, with its events, and reports true. If the
	// step is recorded already, or the fire has left the work queue, it stores
	// nothing and reports false. The marks of such a fire may be dropped.
	Mark(ctx context.Context, m Mark) (bool, error)

	// Marked reports whether a step of a fire is recorded.
	Marked(ctx context.Context, fireID, step string) (bool, error)

	// Cursor returns how far a listener has read the event log; zero at first.
	Cursor(ctx context.Context, listener string) (int64, error)

	// Advance moves a listener's cursor on, stores the events, and reports true.
	// If the cursor has come that far already, it stores nothing and reports false.
	Advance(ctx context.Context, a Advance) (bool, error)
}

// Mark is a step that a fire takes only once.
type Mark struct {
	FireID string
	Step   string
	Lease  *work.Lease // If set, it must be held, or Mark returns [work.ErrLeaseLost].
	Events []event.Event
}

// Advance is how far a listener has read, with the events that it made on the way.
type Advance struct {
	Listener string
	Seq      int64
	Events   []event.Event
}
