package durable

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/work"
)

// DefaultLease is how long a dead process keeps its work from the others.
const DefaultLease = 30 * time.Second

// Keeper renews the leases that this process holds, all in one write. It runs
// a goroutine only while it holds any.
type Keeper struct {
	Queue  work.Queue
	Clock  clock.Clock
	TTL    time.Duration
	Logger *slog.Logger

	mu       sync.Mutex
	held     map[work.Lease]context.CancelCauseFunc
	renewed  time.Time // No held lease was granted or renewed earlier.
	stopBeat func()
}

// Term returns the term of a lease that starts now.
func (k *Keeper) Term() work.Term { return work.Term{Now: k.Clock.Now().UTC(), TTL: k.TTL} }

// Hold keeps a lease alive until drop is called. The context that it returns
// ends with [work.ErrLeaseLost] if the lease is lost.
func (k *Keeper) Hold(ctx context.Context, lease work.Lease) (_ context.Context, drop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.held == nil {
		k.held = map[work.Lease]context.CancelCauseFunc{}
	}
	if len(k.held) == 0 {
		k.renewed = k.Clock.Now().UTC()
		k.stopBeat = Every(context.Background(), k.Clock, k.TTL/3, k.Heartbeat)
	}
	k.held[lease] = cancel
	return ctx, func() {
		cancel(nil)
		k.mu.Lock()
		delete(k.held, lease)
		stop, last := k.stopBeat, len(k.held) == 0
		k.mu.Unlock()
		if last {
			stop()
		}
	}
}

// Heartbeat renews the held leases now, and so stops the work of any that is lost.
func (k *Keeper) Heartbeat(ctx context.Context) {
	if err := k.renew(ctx, 0); err != nil && ctx.Err() == nil {
		k.Logger.WarnContext(ctx, "heartbeat failed", "error", err)
	}
}

// Claim leases ready units. It first renews overdue leases of its own: after
// the machine has slept they have lapsed, yet their work is still going on here.
func (k *Keeper) Claim(ctx context.Context, req work.ClaimRequest) ([]work.Claim, error) {
	if err := k.renew(ctx, k.TTL/2); err != nil {
		return nil, err
	}
	req.Term = k.Term()
	claims, err := k.Queue.Claim(ctx, req)
	if err != nil {
		return nil, fmt.Errorf("claim work: %w", err)
	}
	if len(claims) == 0 || k.Clock.Now().UTC().Sub(req.Term.Now) < k.TTL/3 {
		return claims, nil
	}
	return k.refresh(context.WithoutCancel(ctx), claims), nil
}

// refresh renews claims whose term ran down while they waited for a locked
// store, and returns those that are still ours. They would otherwise lapse
// before their first heartbeat, and be taken for a dead process's.
func (k *Keeper) refresh(ctx context.Context, claims []work.Claim) []work.Claim {
	leases := make([]work.Lease, len(claims))
	for i, c := range claims {
		leases[i] = c.Lease
	}
	lost, err := k.Queue.Renew(ctx, leases, k.Term())
	if err != nil {
		k.Logger.WarnContext(ctx, "late claims were not renewed", "error", err)
		return claims
	}
	return slices.DeleteFunc(claims, func(c work.Claim) bool { return slices.Contains(lost, c.Lease) })
}

// renew extends every held lease, unless that was done less than age ago.
func (k *Keeper) renew(ctx context.Context, age time.Duration) error {
	term := k.Term()
	k.mu.Lock()
	var leases []work.Lease
	since := term.Now.Sub(k.renewed).Abs()
	if since >= age {
		leases = slices.Collect(maps.Keys(k.held))
	}
	k.mu.Unlock()
	if len(leases) == 0 {
		return nil
	}

	// A server that has fallen silent must not keep us from noticing that the leases are over.
	limited, cancel := context.WithTimeout(ctx, max(k.TTL, DefaultLease))
	defer cancel()
	lost, err := k.Queue.Renew(limited, leases, term)
	if err != nil {
		err = fmt.Errorf("renew leases: %w", err)
		if ctx.Err() == nil && since+k.Clock.Now().Sub(term.Now) >= k.TTL {
			lost = leases // Another process may have them by now.
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if err == nil {
		k.renewed = term.Now
	}
	for _, lease := range lost {
		if cancel, ok := k.held[lease]; ok {
			cancel(work.ErrLeaseLost)
		}
	}
	return err
}
