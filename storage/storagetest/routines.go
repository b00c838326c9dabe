package storagetest

import (
	"fmt"
	"testing"
	"time"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/scheduler"
)

// Routines checks [routine.Store].
func Routines(t *testing.T, open Open) {
	cases(t, open, map[string]func(env){
		"a step is marked once, and only while its fire is queued": func(e env) {
			e.putSchedule("a", "job", 0)
			e.addFires(newFire("a", "f", scheduler.Pending))
			stale := e.claimFires(0)[0]
			e.lapse(stale.Lease)
			held := e.claimFires(time.Hour)[0]
			mark := func(step string, lease *work.Lease, want bool, wantErr error) {
				first, err := e.Routine.Progress.Mark(e.ctx, routine.Mark{FireID: "f", Step: step, Lease: lease, Events: []event.Event{note(step)}})
				e.ErrorIs(err, wantErr)
				e.Equal(want, first, step)
			}
			mark("one", nil, true, nil)
			mark("two", &stale.Lease, false, work.ErrLeaseLost)
			mark("three", &held.Lease, true, nil)
			mark("one", nil, false, nil)
			for step, want := range map[string]bool{"one": true, "two": false} {
				marked, err := e.Routine.Progress.Marked(e.ctx, "f", step)
				e.NoError(err)
				e.Equal(want, marked, step)
			}
			e.saveFires(ending(held, scheduler.Completed))
			mark("late", nil, false, nil)
			e.Equal([]string{"one", "three"}, e.logged())
		},
		"a cursor only moves on, and stores events when it does": func(e env) {
			var before int64
			for _, step := range [][2]int64{{0, 0}, {5, 5}, {5, 5}, {3, 5}, {9, 9}} {
				moved, err := e.Routine.Progress.Advance(e.ctx, routine.Advance{Listener: "a", Seq: step[0], Events: notes(fmt.Sprint(step[0]))})
				e.NoError(err)
				e.Equal(step[1] > before, moved)
				seq, err := e.Routine.Progress.Cursor(e.ctx, "a")
				e.NoError(err)
				e.Equal(step[1], seq)
				before = seq
			}
			e.Equal([]string{"5", "9"}, e.logged())
			seq, err := e.Routine.Progress.Cursor(e.ctx, "b")
			e.NoError(err)
			e.Zero(seq)
		},
	})
}
