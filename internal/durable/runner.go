package durable

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/work"
)

// Config configures a [Runner]. Queue, Open, Clock and Logger are required.
type Config struct {
	Queue work.Queue
	Kinds []string // Those that Run and Tick claim.
	Open  Opener
	// Sweep, if set, does upkeep that no unit stands for.
	Sweep func(ctx context.Context) error

	Courier work.Courier // If set, Queue must be a [work.Outbox].
	Carrier work.Carrier // Nil means that no value of a context leaves this process.

	Lease       time.Duration // Zero means 30 s.
	Concurrency int           // Zero means 32, since work mostly waits.
	Drain       time.Duration // Zero means 10 s.
	Poll        time.Duration // Zero means 250 ms.

	Clock  clock.Clock
	Logger *slog.Logger
}

// Opener returns a unit for each claim, in order. It takes them together so that
// their records can be read at once.
type Opener func(ctx context.Context, claims []work.Claim) ([]Unit, error)

// Each is the [Opener] of units that read their own records.
func Each(open func(work.Lease) Unit) Opener {
	return func(_ context.Context, claims []work.Claim) ([]Unit, error) {
		units := make([]Unit, len(claims))
		for i, c := range claims {
			units[i] = open(c.Lease)
		}
		return units, nil
	}
}

// Runner drives one engine's outermost units: in the background as a [Worker],
// and in a caller's goroutine through [Runner.Own] and [Runner.Await].
type Runner struct {
	Worker
	open    Opener
	carrier work.Carrier
	values  values
}

// NewRunner returns a runner. It starts nothing.
func NewRunner(cfg Config) *Runner {
	r := &Runner{open: cfg.Open, carrier: cfg.Carrier}
	outbox, _ := cfg.Queue.(work.Outbox)
	r.Worker = Worker{
		Keeper:      &Keeper{Queue: cfg.Queue, Clock: cfg.Clock, TTL: cmp.Or(cfg.Lease, DefaultLease), Logger: cfg.Logger},
		Kinds:       cfg.Kinds,
		Concurrency: cmp.Or(cfg.Concurrency, 32),
		Poll:        cmp.Or(cfg.Poll, 250*time.Millisecond),
		Drain:       cmp.Or(cfg.Drain, 10*time.Second),
		Courier:     cfg.Courier,
		Outbox:      outbox,
		Prepare:     r.prepare,
		Sweep:       cfg.Sweep,
	}
	return r
}

// Term returns the term for a unit that is stored leased to its maker.
func (r *Runner) Term() work.Term { return r.Keeper.Term() }

// Own drives a unit that the caller has just stored under a lease of its own.
func (r *Runner) Own(ctx context.Context, lease work.Lease, u Unit) Outcome {
	held, drop := r.Keeper.Hold(ctx, lease)
	defer drop()

	o := Drive(held, u)
	if o.End == Waits {
		r.values.keep(ctx, lease.Unit)
	}
	return o
}

// Sighting is how a unit's record stands, for somebody who awaits it.
type Sighting struct {
	Claim   string // The unit to try for; empty if this process cannot work it.
	Settled bool   // Whether to stop looking if it is not to be had.
	// Open, if set, takes the place of the runner's [Opener], for a caller that
	// knows more of the unit than its record says.
	Open func(work.Lease) Unit
}

// Await drives a stored unit as soon as it can be claimed, and otherwise watches
// whoever does until it is settled. It returns a nil unit if it drove none.
func (r *Runner) Await(ctx context.Context, look func() (Sighting, error)) (Unit, Outcome, error) {
	for {
		seen, err := look()
		if err != nil {
			return nil, Outcome{}, err
		}
		if seen.Claim != "" {
			u, o, err := r.take(ctx, seen)
			if u != nil || err != nil {
				return u, o, err
			}
		}
		if seen.Settled {
			return nil, Outcome{}, nil
		}
		if err := clock.Sleep(ctx, r.Keeper.Clock, r.Poll); err != nil {
			return nil, Outcome{}, err
		}
	}
}

// take drives one unit if it is ready.
func (r *Runner) take(ctx context.Context, seen Sighting) (Unit, Outcome, error) {
	claims, err := r.Keeper.Claim(ctx, work.ClaimRequest{Unit: seen.Claim})
	if err != nil || len(claims) == 0 {
		return nil, Outcome{}, err
	}
	held, drop := r.Keeper.Hold(ctx, claims[0].Lease)
	defer drop()

	open := r.open
	if seen.Open != nil {
		open = Each(seen.Open)
	}
	units, err := open(ctx, claims)
	if err != nil {
		return nil, Outcome{}, err
	}
	return units[0], r.resume(held, seen.Claim, units[0]), nil
}

func (r *Runner) prepare(ctx context.Context, claims []work.Claim) ([]Job, error) {
	units, err := r.open(ctx, claims)
	if err != nil {
		return nil, err
	}
	jobs := make([]Job, len(units))
	for i, u := range units {
		jobs[i] = func(ctx context.Context) error {
			o := r.resume(ctx, claims[i].Unit, u)
			if o.End == NotStored {
				return o.Err
			}
			return nil // The record tells what happened.
		}
	}
	return jobs, nil
}

// resume drives a claimed unit, with the context values of its maker if that was this process.
func (r *Runner) resume(ctx context.Context, unit string, u Unit) Outcome {
	ctx, known := r.values.restore(ctx, unit)
	o := Drive(ctx, u)
	if known && (o.End == Finished || o.End == Failed) {
		r.values.forget(unit)
	}
	return o
}
