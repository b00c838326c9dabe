package sqlstore

import (
	"context"
	"database/sql"
	"maps"
	"slices"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/scheduler"
)

// Save is the scheduler's hot path, so it takes each step for the whole batch
// in one statement, and encodes before it takes the write lock.
func (s fires) Save(ctx context.Context, changes []scheduler.Change) (lost []string, err error) {
	units, rows := make([]string, len(changes)), make([]any, 0, 6*len(changes))
	for i := range changes {
		units[i] = changes[i].Fire.ID
		if rows, err = appendFire(rows, &changes[i].Fire); err != nil {
			return nil, err
		}
	}
	err = s.db.update(ctx, func(c conn) error {
		held, err := c.heldAmong(units)
		if err != nil {
			return err
		}
		lost = nil
		b := fireBatch{streaks: map[string]streak{}, keep: map[string]scheduler.Keep{}}
		for i := range changes {
			ch := &changes[i]
			if ch.Lease.Unit != ch.Fire.ID || !held[ch.Lease] {
				lost = append(lost, ch.Fire.ID)
				continue
			}
			b.add(ch, rows[6*i:6*i+6])
			if ch.Fire.Status == scheduler.Pending || ch.Fire.Status == scheduler.Waiting {
				if err := c.release(ch.Lease, ch.Fire.ReadyAt); err != nil {
					return err
				}
			}
		}
		return b.write(c)
	})
	return lost, err
}

// heldAmong returns the leases that are held on the given units, and keeps them so until the commit.
func (c conn) heldAmong(units []string) (map[work.Lease]bool, error) {
	held := make(map[work.Lease]bool, len(units))
	return held, c.each(func(rows *sql.Rows) error {
		var l work.Lease
		err := rows.Scan(&l.Unit, &l.Token)
		held[l] = true
		return err
	}, "SELECT unit, token FROM steward_work WHERE "+c.in("unit")+" AND leased = 1 "+c.ForUpdate, stringList(units))
}

// fireBatch is the writes that many changes come to.
type fireBatch struct {
	open, ended []any // Rows for insertFires.
	settled     []string
	streaks     map[string]streak
	keep        map[string]scheduler.Keep
	events      []event.Event
}

// streak is what some ends in a row do to a schedule's count of failures: it is
// multiplied by carry, and failures are added.
type streak struct{ carry, failures int }

func (b *fireBatch) add(ch *scheduler.Change, row []any) {
	f := &ch.Fire
	b.events = append(b.events, ch.Events...)
	if !f.Status.Ended() {
		b.open = append(b.open, row...)
		return
	}
	if ch.Ends {
		b.ended = append(b.ended, row...)
		s, seen := b.streaks[f.ScheduleID]
		if !seen {
			s.carry = 1
		}
		if s.failures++; f.Status != scheduler.Failed {
			s = streak{}
		}
		b.streaks[f.ScheduleID] = s
	}
	if !ch.Unsettled {
		b.settled, b.keep[f.ScheduleID] = append(b.settled, f.ID), ch.Keep
	}
}

func (b *fireBatch) write(c conn) error {
	// An upsert is the one way to update many rows at once that all databases share.
	const replace = "ON CONFLICT (id) DO UPDATE SET status = excluded.status, body = excluded.body"
	if err := c.insert(insertFires, 6, b.open, replace); err != nil {
		return err
	}
	if err := c.insert(insertFires, 6, b.ended, replace+", phase = excluded.phase"); err != nil {
		return err
	}
	if len(b.settled) > 0 {
		if err := c.exec("DELETE FROM steward_work WHERE "+c.in("unit"), stringList(b.settled)); err != nil {
			return err
		}
	}
	scheduleIDs := slices.Sorted(maps.Keys(b.streaks))
	for _, id := range scheduleIDs {
		s := b.streaks[id]
		err := c.exec(`UPDATE steward_schedules SET failures = failures * ? + ?, version = version + 1
			WHERE id = ? AND failures <> failures * ? + ?`, s.carry, s.failures, id, s.carry, s.failures)
		if err != nil {
			return err
		}
	}
	if _, err := c.admit(scheduleIDs); err != nil {
		return err
	}
	if err := c.pruneFires(b.keep); err != nil {
		return err
	}
	return c.appendEvents(b.events...)
}

// pruneFires removes the ended fires of each schedule but the latest few.
func (c conn) pruneFires(keep map[string]scheduler.Keep) error {
	for id, k := range keep {
		for phase, n := range map[int]int{phaseFailed: k.Failed, phaseOther: k.Others} {
			if n < 0 {
				continue
			}
			err := c.exec(`DELETE FROM steward_fires WHERE schedule_id = ? AND phase = ?
				AND seq <= (SELECT seq FROM steward_fires WHERE schedule_id = ? AND phase = ? ORDER BY seq DESC LIMIT 1 OFFSET ?)
				AND NOT EXISTS (SELECT 1 FROM steward_work WHERE unit = steward_fires.id)`, id, phase, id, phase, n)
			if err != nil {
				return err
			}
		}
	}
	return nil
}
