package scheduler_test

import (
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/scheduler"
)

func TestBadSchedulesNameTheField(t *testing.T) {
	c := newCluster(t)
	s := c.node(scheduler.Handler{})
	for when, field := range map[scheduler.When]string{
		{}:                                             "when",
		{Cron: "0 0 0 * * *"}:                          "when.cron",
		{Cron: "0 0 30 2 *"}:                           "when.cron",
		{Cron: "@daily", Zone: "EST"}:                  "when.zone",
		{Cron: "@daily", Zone: "A/B"}:                  "when.zone",
		{Cron: "@daily", Every: 1e9}:                   "when.every",
		{Every: -time.Second}:                          "when.every",
		{Every: time.Hour, Zone: "UTC"}:                "when.zone",
		{At: epoch}:                                    "when.at",
		{RRule: "FREQ=DAILY;UNTIL=20000101"}:           "when.rrule",
		{RRule: "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"}: "when.rrule",
	} {
		_, err := s.Put(t.Context(), scheduler.Definition{ID: "s", Job: scheduler.Job{Kind: "job"}, When: when})
		var bad *invalid.Error
		require.ErrorAs(t, err, &bad, "%+v", when)
		assert.Equal(t, field, bad.Problems[0].Field, "%+v", when)
	}

	good := scheduler.Definition{ID: "s", Job: scheduler.Job{Kind: "job"}, When: scheduler.When{OnDemand: true}}
	_, err := s.PutAll(t.Context(), []scheduler.Definition{good, good, {Job: scheduler.Job{Payload: json.RawMessage("{")}, When: good.When, Overlap: "no"}})
	assert.EqualError(t, err, `[1].id: "s" is listed twice
[2].id: is empty
[2].job.kind: is empty
[2].job.payload: is not valid JSON
[2].overlap: is "no": use skip, queue or allow`)
	page, err := s.List(t.Context(), scheduler.Query{})
	require.NoError(t, err)
	assert.Empty(t, page.Items)
}

func TestRegisteringAgainChangesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		s := c.node(scheduler.Handler{})
		hourly := scheduler.Definition{When: scheduler.When{Every: time.Hour}}
		once := scheduler.Definition{ID: "once", When: scheduler.When{At: epoch.Add(time.Minute)}}
		first := c.put(s, hourly)
		c.put(s, once)

		time.Sleep(30 * time.Minute)
		require.NoError(t, s.Tick(t.Context()))
		assert.Equal(t, first, c.put(s, hourly))
		assert.Zero(t, c.put(s, once).NextAt)
		require.NoError(t, c.node(scheduler.Handler{}).Tick(t.Context()))
		assert.Len(t, c.starts(), 1, "a restart runs no finished job again")

		hourly.Description = "Changed, but not in time."
		assert.Equal(t, epoch.Add(time.Hour), c.put(s, hourly).NextAt)
		hourly.When.Every = 2 * time.Hour
		c.put(s, hourly)
		times, err := s.Preview(t.Context(), "s", 2)
		require.NoError(t, err)
		assert.Equal(t, []time.Time{epoch.Add(150 * time.Minute), epoch.Add(270 * time.Minute)}, times)
	})
}

func TestPauseAndResume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		s := c.node(scheduler.Handler{})
		c.start(s)
		d := scheduler.Definition{When: scheduler.When{Cron: "@hourly"}, CatchUp: scheduler.CatchUpAll}
		c.put(s, d)
		_, err := s.Pause(t.Context(), "s")
		require.NoError(t, err)
		d.When.Cron = "30 * * * *"
		assert.True(t, c.put(s, d).Paused)

		time.Sleep(2 * time.Hour)
		c.trigger(s, "s")
		_, err = s.Trigger(t.Context(), scheduler.Trigger{ScheduleID: "s", Automatic: true})
		require.NoError(t, err)
		_, err = s.Resume(t.Context(), "s")
		require.NoError(t, err)
		time.Sleep(time.Hour)
		assert.Equal(t, []string{"2h0m0s completed", "2h0m0s skipped", "2h30m0s completed"}, c.story())

		_, err = s.Pause(t.Context(), "other")
		assert.ErrorIs(t, err, store.ErrNotFound)
	})
}

func TestRemoveStopsItsFires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		s := c.node(scheduler.Handler{Run: taking(time.Hour)})
		stop := c.start(s)
		c.put(s, scheduler.Definition{})
		c.trigger(s, "s")
		c.trigger(s, "s")
		synctest.Wait()
		require.NoError(t, s.Delete(t.Context(), "s"))
		stop()
		assert.Equal(t, epoch, time.Now().UTC(), "nothing was left to drain")
		assert.Len(t, c.starts(), 1)
		assert.Empty(t, c.fires(""))
	})
}

func TestTriggersAreKeyedAndAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		s := c.node(scheduler.Handler{Run: taking(time.Second)})
		c.put(s, scheduler.Definition{})
		fires, err := s.TriggerAll(t.Context(), []scheduler.Trigger{
			{ScheduleID: "s", Key: "a"}, {ScheduleID: "s", Key: "a"}, {ScheduleID: "s", Data: json.RawMessage("7")},
		})
		require.NoError(t, err)
		assert.Equal(t, fires[0].ID, fires[1].ID)

		last, err := s.Await(t.Context(), fires[2].ID)
		require.NoError(t, err)
		assert.Equal(t, scheduler.Completed, last.Status)
		assert.Equal(t, []time.Duration{0, time.Second}, c.starts(), "Await works the fire ahead of it too")
		assert.Equal(t, "7", string(c.attempts[1].Data))

		_, err = s.TriggerAll(t.Context(), []scheduler.Trigger{{ScheduleID: "s"}, {ScheduleID: "other"}})
		assert.ErrorIs(t, err, store.ErrNotFound)
		assert.Len(t, c.fires("s"), 2)
	})
}
