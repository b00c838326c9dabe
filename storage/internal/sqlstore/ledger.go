package sqlstore

import (
	"context"
	"database/sql"
	"errors"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/task/ledger"
)

type ledgerEntries struct{ db *DB }

// rewrite reads the record with an id, or takes a zero one, and has edit change
// it. If edit returns events, put stores the record's new body beside them.
func rewrite[T any](c conn, table, id string, edit func(*T) ([]event.Event, error), put func(v T, body string) error) (T, error) {
	if err := c.lock(table + "/" + id); err != nil { // There may be no row to lock yet.
		return *new(T), err
	}
	v, err := one[T](c, "SELECT body FROM "+table+" WHERE id = ? "+c.ForUpdate, id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return v, err
	}
	events, err := edit(&v)
	if err != nil || len(events) == 0 {
		return v, err
	}
	body, err := encode(v)
	if err == nil {
		err = put(v, body)
	}
	if err != nil {
		return v, err
	}
	return v, c.appendEvents(events...)
}

func (s ledgerEntries) Change(ctx context.Context, id string, edit func(*ledger.Entry) ([]event.Event, error)) (e ledger.Entry, err error) {
	err = s.db.update(ctx, func(c conn) error {
		e, err = rewrite(c, "steward_ledger", id, edit, func(e ledger.Entry, body string) error {
			return c.exec(`INSERT INTO steward_ledger (id, scope, status, body) VALUES (?, ?, ?, ?)
				ON CONFLICT (id) DO UPDATE SET scope = excluded.scope, status = excluded.status, body = excluded.body`, id, e.Scope, e.Status, body)
		})
		return err
	})
	return e, err
}

func (s ledgerEntries) Get(ctx context.Context, id string) (ledger.Entry, error) {
	e, err := one[ledger.Entry](s.db.reader(ctx), "SELECT body FROM steward_ledger WHERE id = ?", id)
	return e, about(err, "entry", id)
}

func (s ledgerEntries) List(ctx context.Context, f ledger.Filter) (found ledger.Listing, err error) {
	c := s.db.reader(ctx)
	var w where
	w.equal("scope", f.Scope)
	if len(f.Statuses) > 0 {
		w.add(c.in("status"), stringList(f.Statuses))
	}
	err = c.gather(func() { found = ledger.Listing{} }, func(rows row) error {
		var id string
		var body sql.RawBytes
		if err := rows.Scan(&id, &body); err != nil {
			return err
		}
		if e, damage := decode[ledger.Entry](body); damage != nil {
			found.Damaged = append(found.Damaged, invalid.Problem{Field: id, Message: damage.Error()})
		} else {
			found.Entries = append(found.Entries, e)
		}
		return nil
	}, "SELECT id, body FROM steward_ledger"+w.String(), w.args...)
	return found, err
}

func (s ledgerEntries) Delete(ctx context.Context, id string, events ...event.Event) (bool, error) {
	var n int
	err := s.db.update(ctx, func(c conn) (err error) {
		if n, err = c.count("DELETE FROM steward_ledger WHERE id = ?", id); err != nil || n == 0 {
			return err
		}
		return c.appendEvents(events...)
	})
	return n > 0 && err == nil, err
}
