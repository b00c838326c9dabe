package inmem

import (
	"context"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/task/extract"
	"github.com/steward/steward/task/ledger"
)

// rewrite has edit change a copy of the record with an id, or a zero one. If edit
// returns events, and also does not fail, it stores the record with them.
func rewrite[T any](ctx context.Context, d *db, t *table[T], id string, edit func(*T) ([]event.Event, error), also func() error) (T, error) {
	return get(ctx, d, func() (v T, err error) {
		if old := t.find(id); old != nil {
			if v, err = clone(*old); err != nil {
				return v, err
			}
		}
		events, err := edit(&v)
		if err != nil || len(events) == 0 {
			return v, err
		}
		kept, err := clone(v)
		if err == nil && also != nil {
			err = also()
		}
		if err == nil {
			t.put(id, kept)
			d.appendEvents(events...)
		}
		return v, err
	})
}

type ledgerEntries struct {
	*db
	entries table[ledger.Entry]
}

func (s *ledgerEntries) Change(ctx context.Context, id string, edit func(*ledger.Entry) ([]event.Event, error)) (ledger.Entry, error) {
	return rewrite(ctx, s.db, &s.entries, id, edit, nil)
}

func (s *ledgerEntries) Get(ctx context.Context, id string) (ledger.Entry, error) {
	return get(ctx, s.db, func() (ledger.Entry, error) { return s.entries.get("entry", id) })
}

func (s *ledgerEntries) List(ctx context.Context, f ledger.Filter) (ledger.Listing, error) {
	return get(ctx, s.db, func() (found ledger.Listing, _ error) {
		for e := range s.entries.all {
			if f.Match(*e) {
				found.Entries = append(found.Entries, *e)
			}
		}
		return clone(found)
	})
}

func (s *ledgerEntries) Delete(ctx context.Context, id string, events ...event.Event) (bool, error) {
	return get(ctx, s.db, func() (bool, error) {
		if s.entries.remove(func(e *ledger.Entry) bool { return e.ID == id }) == 0 {
			return false, nil
		}
		s.appendEvents(events...)
		return true, nil
	})
}

type candidates struct {
	*db
	rows table[extract.Candidate]
}

func (s *candidates) Change(ctx context.Context, ch extract.Change) (extract.Candidate, error) {
	return rewrite(ctx, s.db, &s.rows, ch.ID, ch.Edit, func() error {
		if ch.Task == nil {
			return nil
		}
		return s.putTask(*ch.Task)
	})
}

func (s *candidates) Get(ctx context.Context, id string) (extract.Candidate, error) {
	return get(ctx, s.db, func() (extract.Candidate, error) { return s.rows.get("candidate", id) })
}

func (s *candidates) List(ctx context.Context, q extract.Query) (store.Page[extract.Candidate], error) {
	return get(ctx, s.db, func() (store.Page[extract.Candidate], error) {
		return s.rows.page(q.Paging, func(c *extract.Candidate) bool { return selects(q.Status, c.Status) })
	})
}
