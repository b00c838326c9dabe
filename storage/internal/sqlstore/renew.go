package sqlstore

import (
	"context"
	"slices"
	"time"

	"github.com/steward/steward/port/work"
)

// Renew on a server first takes the leases whose rows nobody has locked. A
// transaction that holds one and waits for long must not make all the others lapse.
func (q queue) Renew(ctx context.Context, leases []work.Lease, term work.Term) ([]work.Lease, error) {
	if !q.db.dialect.Remote() {
		return q.renew(ctx, leases, term)
	}
	rest, err := q.renewUnlocked(ctx, leases, term)
	if err != nil || len(rest) == 0 {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, max(term.TTL/3, time.Second))
	defer cancel()
	lost, err := q.renew(limited, rest, term)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return nil, nil // Nobody can claim a unit while it is locked, and the next renewal tries again.
	}
	return lost, err
}

// renewUnlocked returns the leases that it left, which are locked or lost.
func (q queue) renewUnlocked(ctx context.Context, leases []work.Lease, term work.Term) (rest []work.Lease, err error) {
	err = q.db.Update(ctx, func(c Conn) error {
		if rest, err = c.lockLeases(leases, c.SkipLocked); err != nil {
			return err
		}
		return c.extend(leases, rest, term)
	})
	return rest, err
}

func (q queue) renew(ctx context.Context, leases []work.Lease, term work.Term) (lost []work.Lease, err error) {
	err = q.db.Update(ctx, func(c Conn) error {
		if lost, err = c.LostAmong(leases); err != nil {
			return err
		}
		return c.extend(leases, lost, term)
	})
	return lost, err
}

// extend gives a new term to leases that are locked, but for some.
func (c Conn) extend(leases, but []work.Lease, term work.Term) error {
	kept := slices.DeleteFunc(slices.Clone(leases), func(l work.Lease) bool { return slices.Contains(but, l) })
	expiry, at := c.expiry(term)
	return c.Exec("UPDATE steward_work SET ready_at = "+expiry+" WHERE "+c.In("unit"), at, unitsOf(kept))
}
