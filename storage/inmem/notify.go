package inmem

import (
	"cmp"
	"context"
	"slices"

	"github.com/steward/steward/notify"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
)

type outboxState struct {
	cursor     int64
	deliveries table[notify.Delivery]
	troubles   table[notify.Trouble]
}

func (o *outboxState) remove(match func(taskID, owner string) bool) int {
	o.troubles.remove(func(t *notify.Trouble) bool { return match(t.TaskID, t.Owner) })
	return o.deliveries.remove(func(d *notify.Delivery) bool { return match(d.Message.TaskID, d.Message.Owner) })
}

type intake struct{ *db }

func (s intake) Cursor(ctx context.Context) (int64, error) {
	return get(ctx, s.db, func() (int64, error) { return s.outbox.cursor, nil })
}

func (s intake) Troubles(ctx context.Context, names []string) (map[string]notify.Trouble, error) {
	return get(ctx, s.db, func() (map[string]notify.Trouble, error) { return s.outbox.troubles.among(names) })
}

func (s intake) Add(ctx context.Context, b notify.Batch) error {
	b, err := clone(b)
	if err != nil {
		return err
	}
	return s.do(ctx, func() error {
		if b.Lease != nil {
			if err := s.fence(*b.Lease); err != nil {
				return err
			}
		}
		o := &s.outbox
		if b.To != 0 && b.From != o.cursor || slices.ContainsFunc(b.Sources, s.lacksEvent) {
			return store.ErrConflict
		}

		o.cursor = cmp.Or(b.To, o.cursor)
		for _, d := range b.Deliveries {
			if o.deliveries.find(d.ID) == nil {
				o.deliveries.put(d.ID, d)
			}
		}
		for _, t := range b.Troubles {
			o.troubles.put(t.Name, t)
		}
		o.troubles.remove(func(t *notify.Trouble) bool { return slices.Contains(b.Mended, t.Name) })
		return nil
	})
}

func (d *db) lacksEvent(seq int64) bool {
	_, found := slices.BinarySearchFunc(d.events.log, seq, func(e event.Event, seq int64) int { return cmp.Compare(e.Seq, seq) })
	return !found
}

type deliveries struct{ *db }

func (s deliveries) Heads(ctx context.Context) ([]notify.Head, error) {
	return get(ctx, s.db, func() (heads []notify.Head, _ error) {
		found := map[string]bool{}
		for d := range s.outbox.deliveries.all {
			if d.Status == notify.Pending && !found[d.Channel] {
				found[d.Channel] = true
				heads = append(heads, notify.Head{ID: d.ID, Channel: d.Channel, NextAt: d.NextAt})
			}
		}
		return heads, nil
	})
}

func (s deliveries) Save(ctx context.Context, d notify.Delivery, events ...event.Event) error {
	d, err := clone(d)
	if err != nil {
		return err
	}
	return s.do(ctx, func() error {
		stored := s.outbox.deliveries.find(d.ID)
		if stored == nil || stored.Version != d.Version-1 {
			return conflict("delivery", d.ID)
		}
		*stored = d
		s.appendEvents(events...)
		return nil
	})
}

func (s deliveries) Get(ctx context.Context, id string) (notify.Delivery, error) {
	return get(ctx, s.db, func() (notify.Delivery, error) { return s.outbox.deliveries.get("delivery", id) })
}

func (s deliveries) List(ctx context.Context, q notify.Query) (store.Page[notify.Delivery], error) {
	return get(ctx, s.db, func() (store.Page[notify.Delivery], error) {
		return s.outbox.deliveries.page(q.Paging, func(d *notify.Delivery) bool {
			return selects(q.Channel, d.Channel) && selects(q.Status, d.Status) && selects(q.Owner, d.Message.Owner) && selects(q.RunID, d.Message.RunID)
		})
	})
}

func (s deliveries) Prune(ctx context.Context, r store.Retention) (int, error) {
	return get(ctx, s.db, func() (int, error) {
		return s.outbox.deliveries.remove(func(d *notify.Delivery) bool {
			return d.Status != notify.Pending && d.FinishedAt.Before(r.Before)
		}), nil
	})
}
