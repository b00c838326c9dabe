package storagetest

import (
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
)

// Events checks [event.Log].
func Events(t *testing.T, open Open) {
	cases(t, open, map[string]func(env){
		"events come back whole and in order": func(e env) {
			want := []event.Event{event.New("a", "s1", epoch.Add(time.Nanosecond), map[string]string{"text": awkward}), note("b")}
			e.NoError(e.Events.Append(e.ctx, want...))
			got, err := e.Events.Read(e.ctx, event.Query{})
			e.NoError(err)
			e.Len(got, 2)
			e.Less(got[0].Seq, got[1].Seq)
			got[0].Seq, got[1].Seq = 0, 0
			e.Equal(want, got)
		},
		"a query selects by cursor, type and limit": func(e env) {
			e.NoError(e.Events.Append(e.ctx, note("a"), note("b"), note("a"), note("c"), note("a")))
			first, err := e.Events.Read(e.ctx, event.Query{Types: []string{"a", "c"}, Limit: 2})
			e.NoError(err)
			e.Len(first, 2)
			rest, err := e.Events.Read(e.ctx, event.Query{Types: []string{"a", "c"}, After: first[1].Seq})
			e.NoError(err)
			e.Len(rest, 2)
			e.Equal([]string{"c", "a"}, []string{rest[0].Type, rest[1].Type})
			last, err := e.Events.Last(e.ctx)
			e.NoError(err)
			e.Equal(rest[1].Seq, last)
		},
		"a cursor outlives pruning": func(e env) {
			e.NoError(e.Events.Append(e.ctx, note("old"), note("old")))
			cursor, err := e.Events.Last(e.ctx)
			e.NoError(err)
			for _, step := range []struct{ after, pruned int }{{0, 0}, {1, 2}} {
				n, err := e.Events.Prune(e.ctx, store.Retention{Before: epoch.Add(time.Duration(step.after) * time.Second)})
				e.NoError(err)
				e.Equal(step.pruned, n)
			}
			e.NoError(e.Events.Append(e.ctx, note("new")))
			got, err := e.Events.Read(e.ctx, event.Query{After: cursor})
			e.NoError(err)
			e.Len(got, 1)
		},
		"a reader misses nothing among concurrent writers": func(e env) {
			const writers = 100
			var g errgroup.Group
			for range writers {
				g.Go(func() error { return e.Events.Append(e.ctx, note("a")) })
			}
			done := make(chan error, 1)
			go func() { done <- g.Wait() }()
			q, seen := event.Query{Limit: 1000}, 0
			for last := false; !last; {
				last = len(done) > 0
				events, err := e.Events.Read(e.ctx, q)
				e.NoError(err)
				for _, ev := range events {
					q.After = ev.Seq
					seen++
				}
			}
			e.NoError(<-done)
			e.Equal(writers, seen)
		},
	})
}
