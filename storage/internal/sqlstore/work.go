package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

type queue struct{ db *DB }

// held is the condition that a lease, bound as its unit and token, is held.
const held = "unit = ? AND token = ? AND leased = 1"

// expiry returns when a lease that is granted now lapses.
func expiry(term work.Term) int64 { return notBefore(term.Now.Add(term.TTL)) }

// enqueue adds a unit that is ready at the given time.
func (c conn) enqueue(unit, kind string, at time.Time) error {
	return c.exec("INSERT INTO steward_work (unit, kind, ready_at) VALUES (?, ?, ?)", unit, kind, at.UnixMilli())
}

// enqueueLeased adds a unit whose creator works on it at once.
func (c conn) enqueueLeased(unit, kind string, term work.Term) (work.Lease, error) {
	err := c.exec("INSERT INTO steward_work (unit, kind, ready_at, token, leased) VALUES (?, ?, ?, 1, 1)", unit, kind, expiry(term))
	return work.Lease{Unit: unit, Token: 1}, err
}

// fence returns [work.ErrLeaseLost] unless the lease is held, and keeps it so until the commit.
func (c conn) fence(l work.Lease) error {
	var found int
	err := c.get(&found, "SELECT 1 FROM steward_work WHERE "+held+" "+c.ForUpdate, l.Unit, l.Token)
	if errors.Is(err, store.ErrNotFound) {
		return work.ErrLeaseLost
	}
	return err
}

// fenceIfLeased is fence for a write that may be made under no lease.
func (c conn) fenceIfLeased(l work.Lease) error {
	if l.Token == 0 {
		return nil
	}
	return c.fence(l)
}

// lostAmong is fence for many leases, and returns those that are not held.
func (c conn) lostAmong(leases []work.Lease) (lost []work.Lease, err error) {
	byToken := map[int64][]string{}
	for _, l := range leases {
		byToken[l.Token] = append(byToken[l.Token], l.Unit)
	}
	for token, units := range byToken {
		var missing []string
		err := c.list(&missing, "SELECT value FROM ("+c.Strings+`) AS units WHERE NOT EXISTS
			(SELECT 1 FROM steward_work WHERE unit = value AND token = ? AND leased = 1 `+c.ForUpdate+")", stringList(units), token)
		if err != nil {
			return nil, err
		}
		for _, unit := range missing {
			lost = append(lost, work.Lease{Unit: unit, Token: token})
		}
	}
	return lost, nil
}

// dequeue ends a unit under its lease.
func (c conn) dequeue(l work.Lease) error {
	return orLost(c.count("DELETE FROM steward_work WHERE "+held, l.Unit, l.Token))
}

// release parks a unit under its lease. The zero time makes it ready at once.
func (c conn) release(l work.Lease, until time.Time) error {
	return orLost(c.count(`UPDATE steward_work SET leased = 0, woken = 0,
		ready_at = CASE WHEN woken = 1 THEN 0 ELSE CAST(? AS BIGINT) END WHERE `+held, max(0, notBefore(until)), l.Unit, l.Token))
}

// wake makes parked units ready, and marks leased ones so that they do not park.
func (c conn) wake(units ...string) error {
	return c.exec(`UPDATE steward_work SET woken = leased, ready_at = CASE WHEN leased = 1 THEN ready_at ELSE 0 END
		WHERE `+c.in("unit"), stringList(units))
}

// orLost reads a statement that affected no row as a lost lease.
func orLost(rows int, err error) error {
	if err == nil && rows == 0 {
		return work.ErrLeaseLost
	}
	return err
}

func (q queue) Claim(ctx context.Context, req work.ClaimRequest) ([]work.Claim, error) {
	r := q.db.reader(ctx)
	var w where
	switch {
	case req.Unit != "":
		w.add("unit = ?", req.Unit)
	case len(req.Kinds) == 1: // The index then gives the order, with no sorting.
		w.add("kind = ?", req.Kinds[0])
	default:
		w.add(r.in("kind"), stringList(req.Kinds))
	}
	w.add("ready_at <= ?", req.Term.Now.UnixMilli())

	// An idle worker polls, and must not take the write lock to find nothing.
	var found int
	if err := r.get(&found, "SELECT 1 FROM steward_work"+w.String()+" LIMIT 1", w.args...); errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}

	var claims []work.Claim
	err := q.db.update(ctx, func(c conn) error {
		claims = nil
		var units []string
		err := c.each(func(rows *sql.Rows) error {
			var claim work.Claim
			err := rows.Scan(&claim.Unit, &claim.Kind, &claim.Token, &claim.Lapsed)
			claims, units = append(claims, claim), append(units, claim.Unit)
			return err
		}, "SELECT unit, kind, token + 1, leased FROM steward_work"+w.String()+" ORDER BY ready_at, unit LIMIT ? "+c.SkipLocked,
			append(slices.Clone(w.args), cmp.Or(req.Limit, 1))...)
		if err != nil {
			return err
		}
		return c.exec("UPDATE steward_work SET token = token + 1, leased = 1, woken = 0, ready_at = ? WHERE "+c.in("unit"),
			expiry(req.Term), stringList(units))
	})
	if err != nil {
		return nil, err
	}
	return claims, nil
}

func (q queue) Renew(ctx context.Context, leases []work.Lease, term work.Term) (lost []work.Lease, err error) {
	err = q.db.update(ctx, func(c conn) error {
		lost = nil
		for _, l := range leases {
			n, err := c.count("UPDATE steward_work SET ready_at = ? WHERE "+held, expiry(term), l.Unit, l.Token)
			if err != nil {
				return err
			} else if n == 0 {
				lost = append(lost, l)
			}
		}
		return nil
	})
	return lost, err
}

func (q queue) Release(ctx context.Context, lease work.Lease, until time.Time) error {
	return q.db.update(ctx, func(c conn) error { return c.release(lease, until) })
}

func (q queue) Wake(ctx context.Context, unit string) error {
	return q.db.update(ctx, func(c conn) error { return c.wake(unit) })
}

func (q queue) Next(ctx context.Context, kinds []string) (time.Time, bool, error) {
	c := q.db.reader(ctx)
	var at int64
	err := c.get(&at, "SELECT ready_at FROM steward_work WHERE "+c.in("kind")+" ORDER BY ready_at LIMIT 1", stringList(kinds))
	if errors.Is(err, store.ErrNotFound) {
		return time.Time{}, false, nil
	} else if err != nil {
		return time.Time{}, false, err
	}
	return time.UnixMilli(at).UTC(), true, nil
}
