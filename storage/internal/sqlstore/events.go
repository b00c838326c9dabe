package sqlstore

import (
	"bytes"
	"context"
	"time"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
)

type eventLog struct{ db *DB }

// appendEvents stores events in the transaction of the change that they tell of.
//
// It is the last that a transaction does. Its lock is held from the numbering to
// the commit, so events become visible in the order of their numbers, and a
// reader's cursor never passes one that has yet to commit.
func (c conn) appendEvents(events ...event.Event) error {
	if len(events) == 0 {
		return nil
	}
	if err := c.notify(topicEvents); err != nil {
		return err
	}
	if err := c.lock(topicEvents); err != nil {
		return err
	}
	return insertRuns(c, "steward_events (subject, type, at_ns, data)", events,
		func(e event.Event) string { return e.Subject },
		func(a, b event.Event) bool {
			return a.Type == b.Type && a.Time.Equal(b.Time) && bytes.Equal(a.Data, b.Data)
		},
		func(e event.Event) ([]any, error) { return []any{e.Type, e.Time.UnixNano(), string(e.Data)}, nil })
}

func (l eventLog) Append(ctx context.Context, events ...event.Event) error {
	return l.db.update(ctx, func(c conn) error { return c.appendEvents(events...) })
}

func (l eventLog) Read(ctx context.Context, q event.Query) ([]event.Event, error) {
	c := l.db.reader(ctx)
	var w where
	w.add("seq > ?", q.After)
	if len(q.Types) > 0 {
		w.add(c.in("type"), stringList(q.Types))
	}
	var events []event.Event
	err := c.gather(func() { events = []event.Event{} }, func(rows row) error {
		var e event.Event
		var at int64
		var data string
		if err := rows.Scan(&e.Seq, &e.Type, &e.Subject, &at, &data); err != nil {
			return err
		}
		if e.Time = time.Unix(0, at).UTC(); len(data) > 0 {
			e.Data = []byte(data)
		}
		events = append(events, e)
		return nil
	}, "SELECT seq, type, subject, at_ns, data FROM steward_events"+w.String()+" ORDER BY seq LIMIT ?",
		append(w.args, store.Paging{Limit: q.Limit}.Size())...)
	return events, err
}

func (l eventLog) Last(ctx context.Context) (seq int64, err error) {
	err = l.db.reader(ctx).get(&seq, "SELECT COALESCE(MAX(seq), 0) FROM steward_events")
	return seq, err
}

func (l eventLog) Prune(ctx context.Context, keep store.Retention) (n int, err error) {
	err = l.db.update(ctx, func(c conn) error {
		n, err = c.count("DELETE FROM steward_events WHERE at_ns < ?", keep.Before.UnixNano())
		return err
	})
	return n, err
}

func (l eventLog) Watch(ctx context.Context, changed func()) { l.db.watch(ctx, topicEvents, changed) }
