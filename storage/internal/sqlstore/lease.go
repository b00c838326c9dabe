package sqlstore

import (
	"errors"
	"slices"
	"time"

	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

// held is the condition that a lease, bound as its unit and token, is held.
const held = "unit = ? AND token = ? AND leased = 1"

// now returns the time by which leases are judged, as an expression and the value
// of its one "?". A server has its own clock, which all of its clients then share.
func (c conn) now(t time.Time) (string, int64) {
	if c.remote() {
		return "(" + c.Now + " + ?)", 0
	}
	return "?", t.UnixMilli()
}

// expiry is now for the time when a lease that is granted now lapses.
func (c conn) expiry(term work.Term) (string, int64) {
	clock, _ := c.now(term.Now)
	if c.remote() {
		return clock, term.TTL.Milliseconds()
	}
	return clock, notBefore(term.Now.Add(term.TTL))
}

// ready returns the condition that a unit can be claimed. One that is parked
// waits for a time that a client chose, and so goes by the client's clock.
func (c conn) ready(now time.Time) (string, []any) {
	if c.remote() {
		return "ready_at <= GREATEST(?, " + c.Now + ") AND ready_at <= CASE WHEN leased = 1 THEN " + c.Now + " ELSE ? END", []any{now.UnixMilli(), now.UnixMilli()}
	}
	return "ready_at <= ?", []any{now.UnixMilli()}
}

func (c conn) lockUnits(units []string) error { return c.lockRows("steward_work", "unit", units) }

// enqueue adds a unit that is ready at the given time.
func (c conn) enqueue(unit, kind string, at time.Time) error {
	if err := c.notify(topicWork); err != nil {
		return err
	}
	return c.exec("INSERT INTO steward_work (unit, kind, ready_at) VALUES (?, ?, ?)", unit, kind, at.UnixMilli())
}

// enqueueLeased adds a unit whose creator works on it at once.
func (c conn) enqueueLeased(unit, kind string, term work.Term) (work.Lease, error) {
	expiry, at := c.expiry(term)
	err := c.exec("INSERT INTO steward_work (unit, kind, ready_at, token, leased) VALUES (?, ?, "+expiry+", 1, 1)", unit, kind, at)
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
	if c.remote() {
		return c.lockLeases(leases, c.ForUpdate)
	}
	byToken := map[int64][]string{}
	for _, l := range leases {
		byToken[l.Token] = append(byToken[l.Token], l.Unit)
	}
	for token, units := range byToken {
		var missing []string
		err := c.list(&missing, "SELECT value FROM ("+c.Strings+`) AS units WHERE NOT EXISTS
			(SELECT 1 FROM steward_work WHERE unit = value AND token = ? AND leased = 1)`, stringList(units), token)
		if err != nil {
			return nil, err
		}
		for _, unit := range missing {
			lost = append(lost, work.Lease{Unit: unit, Token: token})
		}
	}
	return lost, nil
}

// lockLeases is lostAmong on a server, where the rows must be locked, and in order.
func (c conn) lockLeases(leases []work.Lease, lock string) ([]work.Lease, error) {
	holds := make(map[work.Lease]bool, len(leases))
	err := c.each(func(rows row) error {
		var l work.Lease
		err := rows.Scan(&l.Unit, &l.Token)
		holds[l] = true
		return err
	}, "SELECT unit, token FROM steward_work WHERE "+c.in("unit")+" AND leased = 1 ORDER BY unit "+lock, unitsOf(leases))
	return slices.DeleteFunc(slices.Clone(leases), func(l work.Lease) bool { return holds[l] }), err
}

func unitsOf(leases []work.Lease) texts {
	units := make([]string, len(leases))
	for i, l := range leases {
		units[i] = l.Unit
	}
	return stringList(units)
}

// dequeue ends a unit under its lease.
func (c conn) dequeue(l work.Lease) error {
	return orLost(c.count("DELETE FROM steward_work WHERE "+held, l.Unit, l.Token))
}

// release parks a unit under its lease. The zero time makes it ready at once.
func (c conn) release(l work.Lease, until time.Time) error {
	if err := c.notify(topicWork); err != nil {
		return err
	}
	return orLost(c.count(`UPDATE steward_work SET leased = 0, woken = 0, offered_until = 0,
		ready_at = CASE WHEN woken = 1 THEN 0 ELSE CAST(? AS BIGINT) END WHERE `+held, max(0, notBefore(until)), l.Unit, l.Token))
}

// wake makes parked units ready, and marks leased ones so that they do not park.
func (c conn) wake(units ...string) error {
	if len(units) == 0 {
		return nil
	}
	if err := c.notify(topicWork); err != nil {
		return err
	}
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
