package storagetest

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/scheduler"
)

// Scheduler checks the ports of the scheduler package.
func Scheduler(t *testing.T, open Open) {
	cases(t, open, fireCases())
	cases(t, open, map[string]func(env){
		"a schedule comes back whole": func(e env) {
			want := e.putSchedule("a", "job", 0)
			got, err := e.Scheduler.Schedules.Get(e.ctx, []string{"a", "missing"})
			e.NoError(err)
			e.Equal(map[string]scheduler.Schedule{"a": want}, got)

			e.putSchedule("b", "other", 0)
			for q, want := range map[scheduler.Query]int{{}: 2, {Kind: "job"}: 1, {Scope: "scope:b"}: 1, {Kind: "job", Scope: "scope:b"}: 0} {
				page, err := e.Scheduler.Schedules.List(e.ctx, q)
				e.NoError(err)
				e.Len(page.Items, want, "%+v", q)
			}
		},
		"an update out of turn stores nothing, and holds no other up": func(e env) {
			a, b := e.putSchedule("a", "job", 0), e.putSchedule("b", "job", 0)
			b.Version++
			conflicts, err := e.Scheduler.Schedules.Put(e.ctx, []scheduler.Update{
				{Schedule: a, Fires: []scheduler.Fire{newFire("a", "fa", scheduler.Pending)}, Events: []event.Event{note("a")}},
				{Schedule: b, Fires: []scheduler.Fire{newFire("b", "fb", scheduler.Pending)}, Events: []event.Event{note("b")}},
			})
			e.NoError(err)
			e.Equal([]string{"a"}, conflicts)
			e.Equal([]string{"fb"}, e.fireIDs(scheduler.FireQuery{}))
			e.Len(e.claimFires(0), 1)
			e.Equal([]string{"b"}, e.logged())
		},
		"due schedules are found by kind and time": func(e env) {
			e.putSchedule("second", "job", 2*time.Second)
			first := e.putSchedule("first", "job", time.Second)
			e.putSchedule("later", "job", time.Hour)
			e.putSchedule("foreign", "other", 0)
			due := func(at time.Duration, limit int) (ids []string, next time.Duration) {
				found, when, err := e.Scheduler.Schedules.Due(e.ctx, scheduler.DueQuery{Kinds: []string{"job", "unused"}, Now: epoch.Add(at), Limit: limit})
				e.NoError(err)
				for _, sc := range found {
					ids = append(ids, sc.ID)
				}
				return ids, max(0, when.Sub(epoch))
			}
			check := func(at time.Duration, limit int, wantNext time.Duration, want ...string) {
				ids, next := due(at, limit)
				e.Equal(want, ids)
				e.Equal(wantNext, next)
			}
			check(0, 9, time.Second)
			check(2*time.Second, 9, time.Hour, "first", "second")
			check(time.Hour, 1, 0, "first")

			e.NoError(e.Scheduler.Schedules.Postpone(e.ctx, "first", epoch.Add(time.Minute)))
			check(2*time.Second, 9, time.Minute, "second")
			first.Version, first.NextAt = 2, time.Time{}
			_, err := e.Scheduler.Schedules.Put(e.ctx, []scheduler.Update{{Schedule: first}})
			e.NoError(err)
			check(time.Hour, 9, 0, "second", "later")
		},
		"removing takes fires and work along, or nothing": func(e env) {
			e.putSchedule("a", "job", 0)
			e.addFires(newFire("a", "f", scheduler.Pending))
			c := e.claimFires(0)[0]
			e.ErrorIs(e.Scheduler.Schedules.Delete(e.ctx, scheduler.Deletion{IDs: []string{"a", "missing"}, Events: []event.Event{note("refused")}}), store.ErrNotFound)
			e.Len(e.fireIDs(scheduler.FireQuery{}), 1)
			e.NoError(e.Scheduler.Schedules.Delete(e.ctx, scheduler.Deletion{IDs: []string{"a"}, Events: []event.Event{note("removed")}}))

			lost, err := e.Scheduler.Fires.Save(e.ctx, []scheduler.Change{c})
			e.NoError(err)
			e.Equal([]string{"f"}, lost)
			e.Empty(e.fireIDs(scheduler.FireQuery{}))
			e.Empty(e.claim(work.ClaimRequest{Unit: "f", Term: term(time.Hour)}))
			e.Equal([]string{"removed"}, e.logged())
			_, err = e.Scheduler.Fires.Add(e.ctx, scheduler.Batch{Fires: []scheduler.Fire{newFire("a", "late", scheduler.Pending)}})
			e.ErrorIs(err, store.ErrNotFound)
		},
	})
}

func (e env) putSchedule(id, kind string, due time.Duration) scheduler.Schedule {
	sc := scheduler.Schedule{
		Definition: scheduler.Definition{
			ID: id, Description: awkward, Job: scheduler.Job{Kind: kind, Scope: "scope:" + id, Payload: json.RawMessage(`{"z":"<&>","a":1}`), Timeout: time.Second},
			When:    scheduler.When{Every: time.Hour, From: epoch, Jitter: time.Second},
			CatchUp: scheduler.CatchUpAll, CatchUpLimit: 3, Overlap: scheduler.OverlapQueue, PauseAfter: 2, Keep: scheduler.Keep{Failed: -1, Others: 5},
			Retry: scheduler.Retry{Attempts: 2, Backoff: scheduler.Linear, Initial: time.Second, Max: time.Minute},
		},
		NextAt: epoch.Add(due), LastAt: epoch, Since: epoch, CreatedAt: epoch, Version: 1,
	}
	conflicts, err := e.Scheduler.Schedules.Put(e.ctx, []scheduler.Update{{Schedule: sc}})
	e.NoError(err)
	e.Empty(conflicts)
	return sc
}
