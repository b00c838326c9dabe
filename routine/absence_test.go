package routine_test

import (
	"context"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/task/ledger"
)

const onPush = "schedule: {kind: event, on: push}\ntarget: {tool: ping, inputs: {n: '${{ event.n }}'}}\n"

// away takes every file away, as a checkout may, and returns a function that brings them back.
func (s *site) away() (back func()) {
	files := maps.Clone(s.files)
	clear(s.files)
	s.pass(0)
	return func() {
		maps.Copy(s.files, files)
		s.pass(0)
	}
}

func (s *site) schedules() *scheduler.Scheduler {
	sched, err := scheduler.New(scheduler.Config{Stores: s.stores.Scheduler, Clock: s.clock})
	require.NoError(s.t, err)
	return sched
}

func (s *site) status(id string) routine.Status {
	list, err := s.List(s.t.Context())
	require.NoError(s.t, err)
	for _, status := range list {
		if status.ID == id {
			return status
		}
	}
	s.t.Fatalf("there is no routine %s", id)
	return routine.Status{}
}

func TestFilesThatAreAwayLoseNothing(t *testing.T) {
	s := newSite(t).write("due", hourly+ping).write("paused", hourly+ping)
	s.pass(0)
	_, err := s.schedules().Pause(t.Context(), s.status("paused").ScheduleID)
	require.NoError(t, err)
	s.pass(time.Hour)

	back := s.away()
	s.pass(time.Hour + 6*time.Second)
	assert.Len(t, s.fires(), 1, "a missing routine does not fire, and keeps its history")
	back()
	assert.Len(t, s.tools.Calls(), 2, "its due fire is made up")
	assert.True(t, s.status("paused").Paused)
}

func TestWorkUnderWayOutlastsItsFile(t *testing.T) {
	for _, leave := range []func(*site){
		func(s *site) { s.away() },
		func(s *site) { s.write("rr", manual+ping+"enabled: false\n").pass(0) },
	} {
		s := newSite(t).write("rr", manual+"target: {tool: launch}\nmetadata: {steward: {unattended: wait}}\n")
		require.Equal(t, scheduler.Waiting, s.trigger("rr").Status)
		leave(s)
		s.allowPending()
		s.pass(0)
		assert.Equal(t, scheduler.Completed, s.fires()[0].Status)
	}
}

func TestAnEventRoutineHandlesEveryEvent(t *testing.T) {
	s := newSite(t).write("one", onPush).write("other", "schedule: {kind: event, on: tick}\n"+ping)
	s.pass(0)
	var want []string
	publish := func(count int) {
		for range count {
			want = append(want, fmt.Sprintf(`{"n":%d}`, len(want)))
			require.NoError(t, s.Publish(t.Context(), "push", map[string]int{"n": len(want) - 1}))
		}
	}
	publish(10)
	s.pass(0)
	assert.Equal(t, want, s.inputs())

	// The other routine moves the cursor past what comes while this one is away.
	file := s.files[".routines/one/ROUTINE.md"]
	delete(s.files, ".routines/one/ROUTINE.md")
	s.pass(0)
	publish(3)
	require.NoError(t, s.Publish(t.Context(), "tick", nil))
	s.pass(0)
	s.files[".routines/one/ROUTINE.md"] = file
	s.pass(0)
	assert.ElementsMatch(t, append(want, "{}"), s.inputs())
}

func TestPruningRemovesOnlyWhatHasLongBeenGone(t *testing.T) {
	s := newSite(t).write("rr", hourly+ping)
	s.trigger("rr")
	s.away()
	for before, want := range []int{0, 1} {
		n, err := s.Prune(t.Context(), store.Retention{Before: s.clock.Now().Add(time.Duration(before)*time.Hour - time.Minute)})
		require.NoError(t, err)
		assert.Equal(t, want, n)
		assert.Len(t, s.fires(), 1-want)
	}
}

func TestAStaleCopyOfANamedWorkspaceUndoesNothing(t *testing.T) {
	live := newSite(t)
	live.cfg.Workspaces[0].Name = "team"
	live.restart().write("edited", hourly+"target: {tool: ping, inputs: {v: 1}}\n")
	stale := *live
	stale.files = maps.Clone(live.files)
	stale.cfg.Workspaces = []routine.Workspace{{Dir: "/work", FS: &stale, Name: "team"}}
	live.write("edited", hourly+"target: {tool: ping, inputs: {v: 2}}\n").write("added", hourly+ping).pass(0)

	stale.restart().trigger("edited")
	assert.Contains(t, stale.reload().Warnings[0].Message, "is older")
	live.pass(time.Hour)
	assert.ElementsMatch(t, []string{`{"v":1}`, `{"v":2}`, `{}`}, live.inputs())

	written := len(live.logged(scheduler.EventSaved))
	stale.pass(0)
	live.pass(0)
	assert.Len(t, live.logged(scheduler.EventSaved), written, "they do not take turns")
}

func TestAMissedTimeIsRoutedAsAFailureOnce(t *testing.T) {
	s := newSite(t).write("rr", hourly+ping+"on_failure: {notify: [ops], create_work_item: true}\n")
	var told []string
	s.cfg.Notify = func(_ context.Context, o routine.Outcome) error {
		told = append(told, o.Error)
		return nil
	}
	s.restart().pass(0)
	s.pass(100 * time.Minute)
	s.restart().pass(time.Minute)

	assert.Equal(t, []string{"missed: no scheduler was running at 2026-03-02T01:00:00Z"}, told)
	assert.Len(t, s.logged("routine-failed", routine.EventNotification), 2)
	open, err := s.cfg.Ledger.ListOpen(t.Context(), ledger.Query{})
	require.NoError(t, err)
	assert.Len(t, open.Entries, 1)
}

func TestARoutineThatKeepsKillingItsProcessIsPaused(t *testing.T) {
	s := newSite(t).write("rr", hourly+ping)
	s.pass(0)
	id := s.status("rr").ScheduleID
	for crashes := 1; crashes <= 3; crashes++ {
		// A process records the fire's call, and dies.
		f, err := s.schedules().Trigger(t.Context(), scheduler.Trigger{ScheduleID: id})
		require.NoError(t, err)
		_, err = s.stores.Work.Claim(t.Context(), work.ClaimRequest{Unit: f.ID, Term: work.Term{Now: s.clock.Now()}})
		require.NoError(t, err)
		_, err = s.stores.Routine.Progress.Mark(t.Context(), routine.Mark{FireID: f.ID, Step: f.ID + "/1"})
		require.NoError(t, err)

		s.pass(time.Second)
		assert.Equal(t, crashes == 3, s.status("rr").Paused)
	}
	assert.Len(t, s.logged(routine.EventSuspended), 1)
}

func TestARoutineUnderTheWrongNameIsReported(t *testing.T) {
	s := newSite(t).write("rr", hourly+ping)
	s.files[".routines/tidy.md"] = s.files[".routines/rr/ROUTINE.md"]
	s.files[".routines/README.md"] = s.files[".routines/rr/ROUTINE.md"]
	errs := s.reload().Errors
	require.Len(t, errs, 1)
	assert.Contains(t, errs[0].String(), "tidy.md: is not read: a routine is the file .routines/NAME/ROUTINE.md")
}
