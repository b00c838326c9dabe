// Package work is the port behind crash recovery: the one queue in which every
// unfinished unit of durable work has a place.
//
// Units nest, as a run does in a fire. Only the outermost is queued. It is put
// in the queue by the transaction that creates its record, and taken out by the
// one that ends it. In between, whoever holds its [Lease] works on it and on
// everything inside it, and stores refuse writes under any other.
//
// A queued unit is ready, leased or parked. A lease that is not renewed lapses,
// which makes the unit ready again: that is all that recovery is.
package work

import (
	"context"
	"errors"
	"time"
)

// Causes with which a worker's context ends. Work that sees either leaves its
// record unfinished, for the next holder of the lease to resume.
var (
	// ErrLeaseLost means that the unit has ended, or another worker has claimed
	// it. Stores return it, and change nothing, for a write under such a lease.
	ErrLeaseLost = errors.New("lease lost")
	// ErrStopping means that this process is shutting down.
	ErrStopping = errors.New("worker is stopping")
)

// ErrNotStored marks the failure of a store, which is never that of the work. The
// unit stays as it was last stored, and is resumed once its lease has lapsed.
// Code that runs an inner unit passes such an error on, wrapped or as it is.
var ErrNotStored = errors.New("the store failed")

// Carrier takes the values of a context that must outlive a process, such as a
// trace, across the queue. Steward stores them with the unit, and never reads them.
type Carrier interface {
	// Pack returns what to keep of the context in which a unit is made.
	Pack(ctx context.Context) map[string]string

	// Unpack adds what Pack returned to the context in which the unit goes on.
	Unpack(ctx context.Context, packed map[string]string) context.Context
}

// Lease is the right to work on one outermost unit.
type Lease struct {
	Unit  string // The unit's id, which is unique across kinds.
	Token int64  // Rises with each claim, and fences off earlier holders.
}

// Parent places an inner unit within the one that runs it.
type Parent struct {
	Lease Lease // Of the outermost unit.
	// Key joins the parent's id, step and attempt. Starting an inner unit
	// under a key that has one already resumes that one.
	Key string
	// Earlier holds the keys of the attempts before this one, the latest first.
	// What was done under them is not to be done again unknowingly.
	Earlier []string
}

// Term is how long a lease lasts. A store that several machines share counts
// TTL from its own clock and ignores Now.
type Term struct {
	Now time.Time
	TTL time.Duration
}

// Wait is the error with which work lets go of its worker. The outermost unit
// is parked, and resumed when it is woken or at Until, whichever comes first.
type Wait struct {
	Until time.Time
}

func (w *Wait) Error() string { return "waiting until " + w.Until.Format(time.RFC3339) }

// Queue hands unfinished units to workers. It may also be a store.Watcher, which
// tells when a unit has become ready, and an [Outbox].
type Queue interface {
	// Claim leases ready units, those that have been ready longest first.
	// The end of ctx may stop it only before it begins to write: a claim that
	// commits must reach its caller, or the units idle for a whole term.
	Claim(ctx context.Context, req ClaimRequest) ([]Claim, error)

	// Renew extends the leases that are still held, and returns the others.
	// A lease that has lapsed is still held until someone else claims the unit.
	Renew(ctx context.Context, leases []Lease, term Term) (lost []Lease, err error)

	// Release ends a lease and parks the unit until the given time. A unit that
	// was woken while it was leased is ready at once instead. It returns
	// [ErrLeaseLost] if the lease is not held.
	Release(ctx context.Context, lease Lease, until time.Time) error

	// Wake makes a parked unit ready. It does nothing if the unit has ended.
	Wake(ctx context.Context, unit string) error

	// Next returns when the first unit of the given kinds is or will be ready,
	// and false if there is none. A store with a clock of its own leaves out
	// those that are leased.
	Next(ctx context.Context, kinds []string) (time.Time, bool, error)
}

// Counter is a [Queue] that can say how long it is.
type Counter interface {
	// Ready counts, by kind, the units that could be claimed now and were not leased last.
	Ready(ctx context.Context, now time.Time) (map[string]int, error)
}

// ClaimRequest says which units a worker wants.
type ClaimRequest struct {
	Kinds []string // The kinds that the worker handles.
	Unit  string   // If set, only this unit, whatever its kind.
	// Offered, if set, means only these units. One that is parked and was offered
	// counts as ready, since the clock of whoever offered it may be ahead.
	Offered []string
	Limit   int // The most units to claim; zero means one.
	Term    Term
}

// Claim is a unit that a worker has just leased.
type Claim struct {
	Lease
	Kind string
	// Lapsed says that the holder before neither ended nor released the unit,
	// and so probably died while working on it.
	Lapsed bool
}
