package scheduler_test

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/storage/sqlite"
)

// byHand returns a scheduler on a clock that the test sets, and a function that sets it and ticks.
func byHand(c *cluster) (*scheduler.Scheduler, func(time.Duration)) {
	clock := porttest.NewClock(epoch)
	s := c.node(scheduler.Handler{}, func(cfg *scheduler.Config) { cfg.Clock = clock })
	return s, func(offset time.Duration) {
		clock.Jump(epoch.Add(offset).Sub(clock.Now()))
		require.NoError(c.t, s.Tick(c.t.Context()))
	}
}

func TestAClockThatWasAheadIdlesNoSchedule(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for name, when := range map[string]scheduler.When{"cron": hourly, "every": {Every: time.Hour}} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			s, at := byHand(c)
			c.put(s, scheduler.Definition{When: when})
			for _, offset := range []time.Duration{time.Hour, 2 * time.Hour, year, 0, time.Hour, 2 * time.Hour} {
				at(offset)
			}
			assert.Len(t, c.starts(), 5)
		})
		t.Run(name+", made while it was", func(t *testing.T) {
			c := newCluster(t)
			s, at := byHand(c)
			at(year)
			c.put(s, scheduler.Definition{When: when})
			at(0)
			at(time.Hour)
			assert.Equal(t, []string{"1h0m0s completed"}, c.story())
		})
	}
}

func TestAClockThatIsCorrectedRepeatsNoFire(t *testing.T) {
	for name, back := range map[string]time.Duration{"by a little": 50 * time.Minute, "after it was far behind": -24 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			s, at := byHand(c)
			c.put(s, scheduler.Definition{When: hourly})
			for _, offset := range []time.Duration{time.Hour, back, 61 * time.Minute, 2 * time.Hour} {
				at(offset)
			}
			assert.Equal(t, []string{"1h0m0s completed", "2h0m0s completed"}, c.story())
		})
	}
}

func TestASuspendedScheduleLosesNoTime(t *testing.T) {
	c := newCluster(t)
	s, at := byHand(c)
	c.put(s, scheduler.Definition{When: hourly})
	c.put(s, scheduler.Definition{When: hourly, Suspended: "its file is gone"})
	at(61 * time.Minute)
	_, err := s.Trigger(t.Context(), scheduler.Trigger{ScheduleID: "s"})
	require.ErrorIs(t, err, store.ErrConflict)
	assert.Empty(t, c.story())

	c.put(s, scheduler.Definition{When: hourly})
	at(62 * time.Minute)
	assert.Equal(t, []string{"1h0m0s completed"}, c.story())
}

func TestABlockedScheduleRestsAndProbes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		var mended atomic.Bool
		s := c.node(scheduler.Handler{Run: func(context.Context, scheduler.Attempt) (json.RawMessage, error) {
			if mended.Load() {
				return nil, nil
			}
			return nil, scheduler.Blocked(errors.New("the quota is spent"))
		}})
		c.put(s, scheduler.Definition{When: scheduler.When{Every: time.Second}})
		c.start(s)
		time.Sleep(20 * time.Second)
		assert.Equal(t, []time.Duration{time.Second, 3 * time.Second, 7 * time.Second, 15 * time.Second}, c.starts())
		last, _, err := s.LastOutcome(t.Context(), "s")
		require.NoError(t, err)
		assert.Equal(t, "the quota is spent", last.Error)

		mended.Store(true)
		time.Sleep(20*time.Second + time.Millisecond)
		assert.Len(t, c.starts(), 14, "it is back to every second from the probe at 31 s")
	})
}

func TestNoScheduleTakesEveryWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		s := c.node(scheduler.Handler{Run: func(ctx context.Context, a scheduler.Attempt) (json.RawMessage, error) {
			if a.ScheduleID == "s" {
				return nil, nil
			}
			return taking(time.Hour)(ctx, a)
		}})
		c.put(s, scheduler.Definition{ID: "hung", When: scheduler.When{Every: time.Second}, Overlap: scheduler.OverlapAllow})
		c.put(s, scheduler.Definition{When: scheduler.When{Every: 2 * time.Minute}})
		c.start(s)
		time.Sleep(121 * time.Second)
		assert.Equal(t, []string{"2m0s completed"}, c.story())
	})
}

func TestASlowFireIsNotPrunedAsItEnds(t *testing.T) {
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "steward.db"))
	require.NoError(t, err)
	defer db.Close()

	for _, stores := range []storage.Stores{inmem.New(), db.Stores()} {
		c, clock := &cluster{t: t, stores: stores}, porttest.NewClock(epoch)
		s := c.node(scheduler.Handler{}, func(cfg *scheduler.Config) { cfg.Clock = clock })
		c.put(s, scheduler.Definition{Overlap: scheduler.OverlapAllow, Keep: scheduler.Keep{Others: 2}})
		finish := func(f scheduler.Fire) {
			clock.Advance(time.Second)
			_, err := s.Await(t.Context(), f.ID)
			require.NoError(t, err)
		}

		slow := c.trigger(s, "s")
		for range 3 {
			finish(c.trigger(s, "s"))
		}
		finish(slow)
		assert.Equal(t, slow.ID, c.fires("s")[0].ID)
		for range 2 {
			finish(c.trigger(s, "s"))
		}
		assert.Len(t, c.fires("s"), 2, "it goes in its turn")
	}
}
