package notify

import (
	"context"
	"time"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

// Stores is the storage that a [Service] needs. They share one database.
//
// Deleting a task, a run or an owner also removes the deliveries and troubles that name it.
type Stores struct {
	Intake     Intake
	Deliveries Deliveries
	Events     event.Log
}

// Intake is where deliveries enter the outbox.
type Intake interface {
	// Cursor returns the number of the last event that has been dealt with, or zero.
	Cursor(ctx context.Context) (int64, error)

	// Troubles returns those of the named troubles that are open, by name.
	Troubles(ctx context.Context, names []string) (map[string]Trouble, error)

	// Add stores all of a batch or none. A delivery whose id is taken is passed over.
	Add(ctx context.Context, b Batch) error
}

// Batch is what follows from some events, or from one step of other work.
type Batch struct {
	// From and To move the cursor, unless To is zero. If it does not stand at From,
	// the error is [store.ErrConflict].
	From, To int64
	// Sources are the numbers of events that must still be in the log, or else the error
	// is [store.ErrConflict]: what has been erased must not come back as a message.
	Sources []int64
	// Lease must be held, unless it is nil, or else the error is [work.ErrLeaseLost].
	Lease *work.Lease

	Deliveries []Delivery
	Troubles   []Trouble // Each replaces any of its name.
	Mended     []string  // The names of troubles to remove.
}

// Trouble is something that has failed, and has not worked since.
type Trouble struct {
	Name   string `json:"name"`
	Cause  string `json:"cause,omitempty"`
	Owner  string `json:"owner,omitempty"`
	TaskID string `json:"task_id,omitempty"`

	Count    int       `json:"count"`
	Since    time.Time `json:"since"`
	ToldAt   time.Time `json:"told_at"`
	Channels []string  `json:"channels,omitempty"` // Those that were told.
}

// Deliveries keeps the outbox.
type Deliveries interface {
	// Heads returns the oldest pending delivery of each channel.
	Heads(ctx context.Context) ([]Head, error)

	// Save replaces a delivery and stores the events. It returns [store.ErrConflict]
	// unless the stored one is there, and its version is one less than d's.
	Save(ctx context.Context, d Delivery, events ...event.Event) error

	// Get returns a delivery, or [store.ErrNotFound].
	Get(ctx context.Context, id string) (Delivery, error)

	// List returns deliveries, newest first.
	List(ctx context.Context, q Query) (store.Page[Delivery], error)

	// Prune removes the deliveries that ended before r.Before, and counts them.
	Prune(ctx context.Context, r store.Retention) (int, error)
}

// Head is the delivery that a channel sends next.
type Head struct {
	ID      string
	Channel string
	NextAt  time.Time
}

// Query selects deliveries. A zero field selects all.
type Query struct {
	Channel string
	Status  Status
	Owner   string
	RunID   string
	store.Paging
}
