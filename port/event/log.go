package event

import (
	"context"
	"iter"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/store"
)

// Log is the stored sequence of events. Sequence numbers rise, are never used
// again, and may have gaps. Once an event can be read, so can all before it.
// A log may also be a [store.Watcher], which tells when it has grown.
type Log interface {
	// Append stores all of the events, in order, or none. Their Seq is ignored.
	Append(ctx context.Context, events ...Event) error

	// Read returns the events that q selects, oldest first.
	Read(ctx context.Context, q Query) ([]Event, error)

	// Last returns a cursor from which only future events are read.
	Last(ctx context.Context) (int64, error)

	// Prune removes the events from before r.Before, and counts them.
	Prune(ctx context.Context, r store.Retention) (int, error)
}

// Query selects events from a [Log].
type Query struct {
	After int64    // The cursor: the Seq of the last event seen, or zero for the start.
	Types []string // Empty means every type.
	Limit int      // As for store.Paging.
}

// Follower reads a [Log] as it grows.
type Follower struct {
	Log   Log           // Required.
	Clock clock.Clock   // Nil means the wall clock.
	Poll  time.Duration // The longest pause after catching up; zero means 250 ms.
}

// Follow yields the events that q selects, stored by any process, until ctx
// ends or the loop breaks. A failed read is yielded as an error, and tried
// again if the loop goes on.
func (f Follower) Follow(ctx context.Context, q Query) iter.Seq2[Event, error] {
	if f.Poll <= 0 {
		f.Poll = 250 * time.Millisecond
	}
	return func(yield func(Event, error) bool) {
		var bell durable.Bell
		defer store.Watch(ctx, f.Log, bell.Ring)()
		for q := q; ; {
			events, err := f.read(ctx, &q)
			if ctx.Err() != nil || err != nil && !yield(Event{}, err) {
				return
			}
			for _, e := range events {
				if !yield(e, nil) {
					return
				}
				q.After = e.Seq
			}
			if len(events) == 0 && bell.Wait(ctx, clock.OrSystem(f.Clock), f.Poll) != nil {
				return
			}
		}
	}
}

// read returns the next events. If there are none, it moves the cursor past
// those of other types, so that they are not searched again at every poll.
func (f Follower) read(ctx context.Context, q *Query) ([]Event, error) {
	if len(q.Types) == 0 {
		return f.Log.Read(ctx, *q)
	}
	last, err := f.Log.Last(ctx)
	if err != nil {
		return nil, err
	}
	events, err := f.Log.Read(ctx, *q)
	if err == nil && len(events) == 0 {
		q.After = max(q.After, last)
	}
	return events, err
}
