package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/store"
)

// readyAt queues a unit for the given time, or moves it there unless it is leased.
func (c conn) readyAt(unit, kind string, at time.Time) error {
	return c.exec(`INSERT INTO steward_work (unit, kind, ready_at) VALUES (?, ?, ?)
		ON CONFLICT (unit) DO UPDATE SET ready_at = excluded.ready_at WHERE steward_work.leased = 0`, unit, kind, at.UnixMilli())
}

// unreducedTurns selects those of a conversation, bound as its scope and id.
const unreducedTurns = "steward_memory_items WHERE scope = ? AND conversation = ? AND unreduced = 1"

type reductions struct{ db *DB }

func (s reductions) Dirty(ctx context.Context, scope string) (ids []string, err error) {
	err = s.db.reader(ctx).list(&ids, `SELECT conversation FROM steward_memory_items WHERE scope = ? AND unreduced = 1
		GROUP BY conversation ORDER BY MAX(seq) DESC`, scope)
	return ids, err
}

func (s reductions) Queue(ctx context.Context, conv memory.Conversation, at time.Time) error {
	return s.db.update(ctx, func(c conn) error { return c.readyAt(conv.Unit(), memory.ReduceKind, at) })
}

func (s reductions) Unreduced(ctx context.Context, conv memory.Conversation, limit int) ([]memory.Item, error) {
	return many[memory.Item](s.db.reader(ctx), "SELECT body FROM "+unreducedTurns+" ORDER BY seq LIMIT ?", conv.Scope, conv.ID, limit)
}

func (s reductions) Summary(ctx context.Context, conv memory.Conversation) (memory.Item, error) {
	item, err := one[memory.Item](s.db.reader(ctx), `SELECT body FROM steward_memory_items
		WHERE scope = ? AND conversation = ? AND kind = ? ORDER BY seq DESC LIMIT 1`, conv.Scope, conv.ID, memory.Episode)
	return item, about(err, "summary of conversation", conv.ID)
}

func (s reductions) Apply(ctx context.Context, r memory.Reduction) error {
	items, err := analyze(r.Batch.Items...)
	if err != nil {
		return err
	}
	conv := r.Conversation
	return s.db.update(ctx, func(c conn) error {
		// The scope's lock keeps a new turn from slipping in as the unit ends.
		if _, err := c.lockIndex(conv.Scope); err != nil {
			return err
		}
		if err := c.fence(r.Lease); err != nil {
			return err
		}
		for _, turn := range r.Turns {
			stored, err := one[memory.Item](c, "UPDATE steward_memory_items SET unreduced = 0 WHERE scope = ? AND id = ? AND unreduced = 1 RETURNING body", conv.Scope, turn.ID)
			if errors.Is(err, store.ErrNotFound) || err == nil && stored.Content != turn.Content {
				err = store.ErrConflict
			}
			if err != nil {
				return about(err, "turn", turn.ID)
			}
		}
		if _, err := c.writeMemory(r.Batch, items); err != nil {
			return err
		}
		var found int
		if err := c.get(&found, "SELECT 1 FROM "+unreducedTurns+" LIMIT 1", conv.Scope, conv.ID); errors.Is(err, store.ErrNotFound) {
			return c.dequeue(r.Lease)
		} else if err != nil {
			return err
		}
		return c.release(r.Lease, r.Next)
	})
}

type backfills struct{ db *DB }

func (c conn) checkpoint(unit string) (memory.Checkpoint, error) {
	point, err := one[memory.Checkpoint](c, "SELECT body FROM steward_memory_backfills WHERE unit = ?", unit)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return point, err
}

func (s backfills) Checkpoint(ctx context.Context, unit string) (memory.Checkpoint, error) {
	return s.db.reader(ctx).checkpoint(unit)
}

func (s backfills) Start(ctx context.Context, b memory.BackfillStart) error {
	return s.db.update(ctx, func(c conn) error {
		if err := c.lockUnits([]string{b.Unit}); err != nil {
			return err
		}
		if b.Force {
			var holders []int
			clock, at := c.now(b.Now)
			if err := c.list(&holders, "SELECT 1 FROM steward_work WHERE unit = ? AND leased = 1 AND ready_at > "+clock, b.Unit, at); err != nil {
				return err
			} else if len(holders) > 0 {
				return fmt.Errorf("the backfill is running: %w", store.ErrConflict)
			}
			if err := c.exec("DELETE FROM steward_memory_backfills WHERE unit = ?", b.Unit); err != nil {
				return err
			}
		} else if point, err := c.checkpoint(b.Unit); err != nil || point.Done {
			return err
		}
		return c.readyAt(b.Unit, memory.BackfillKind, b.Now)
	})
}

func (s backfills) Advance(ctx context.Context, step memory.BackfillStep) error {
	items, err := analyze(step.Batch.Items...)
	if err != nil {
		return err
	}
	body, err := encode(step.Checkpoint)
	if err != nil {
		return err
	}
	return s.db.update(ctx, func(c conn) error {
		if err := c.fence(step.Lease); err != nil {
			return err
		}
		if _, err := c.writeMemory(step.Batch, items); err != nil {
			return err
		}
		err := c.exec("INSERT INTO steward_memory_backfills (unit, body) VALUES (?, ?) ON CONFLICT (unit) DO UPDATE SET body = excluded.body", step.Lease.Unit, body)
		if err != nil || !step.Checkpoint.Done {
			return err
		}
		return c.dequeue(step.Lease)
	})
}
