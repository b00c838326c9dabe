package scheduler_test

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/scheduler"
)

var errJob = errors.New("job failed")

func TestRetries(t *testing.T) {
	for _, c := range []struct {
		backoff scheduler.Backoff
		err     error
		starts  []time.Duration
	}{
		{scheduler.Fixed, errJob, []time.Duration{0, 1e9, 2e9, 3e9, 4e9}},
		{scheduler.Linear, errJob, []time.Duration{0, 1e9, 3e9, 6e9, 10e9}},
		{"", errJob, []time.Duration{0, 1e9, 3e9, 7e9, 12e9}},
		{"", scheduler.Permanent(errJob), []time.Duration{0}},
	} {
		synctest.Test(t, func(t *testing.T) {
			cl := newCluster(t)
			s := cl.node(scheduler.Handler{Run: failing(c.err)})
			cl.start(s)
			cl.put(s, scheduler.Definition{Retry: scheduler.Retry{Attempts: 5, Backoff: c.backoff, Initial: time.Second, Max: 5 * time.Second}})
			f := cl.trigger(s, "s")
			time.Sleep(time.Millisecond)
			require.NoError(t, cl.stores.Work.Wake(t.Context(), f.ID))
			require.NoError(t, s.Tick(t.Context()))
			time.Sleep(time.Minute)
			assert.Equal(t, c.starts, cl.starts())
			f = cl.fires("s")[0]
			assert.Equal(t, []any{scheduler.Failed, len(c.starts), "job failed"}, []any{f.Status, f.Attempts, f.Error})
		})
	}
}

func TestTroubleStaysWithOneFire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		s := c.node(scheduler.Handler{Run: func(ctx context.Context, a scheduler.Attempt) (json.RawMessage, error) {
			switch a.ScheduleID {
			case "panics":
				panic("bug")
			case "hangs":
				time.Sleep(time.Hour)
			case "slow":
				return taking(time.Hour)(ctx, a)
			case "garbles":
				return json.RawMessage("{"), nil
			}
			return json.RawMessage(`"fine"`), nil
		}}, func(cfg *scheduler.Config) { cfg.Concurrency = 3 })
		c.start(s)
		want := map[string]string{
			"panics": "panic: bug", "slow": "timed out after 1m0s", "hangs": "timed out after 1m0s, and the work did not stop",
			"garbles": "the handler's output is not valid JSON", "s": "",
		}
		for id := range want {
			c.put(s, scheduler.Definition{ID: id, Job: scheduler.Job{Timeout: time.Minute}})
			c.trigger(s, id)
		}
		synctest.Wait()
		assert.Equal(t, `"fine"`, string(c.fires("s")[0].Output))
		time.Sleep(66 * time.Second)
		for id, message := range want {
			assert.Equal(t, message, c.fires(id)[0].Error)
		}
		time.Sleep(time.Hour)
	})
}

func TestConcurrencyAndKinds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		s := c.node(scheduler.Handler{Run: taking(time.Second)}, func(cfg *scheduler.Config) { cfg.Concurrency = 2 })
		c.put(s, scheduler.Definition{Overlap: scheduler.OverlapAllow})
		c.put(s, scheduler.Definition{ID: "foreign", Job: scheduler.Job{Kind: "other"}, When: scheduler.When{Every: time.Second}})
		for _, id := range []string{"foreign", "s", "s", "s", "s", "s"} {
			c.trigger(s, id)
		}
		c.start(s)
		time.Sleep(time.Minute)
		assert.Equal(t, []time.Duration{0, 0, 1e9, 1e9, 2e9}, c.starts())
		require.Len(t, c.fires("foreign"), 1)
		assert.Equal(t, scheduler.Pending, c.fires("foreign")[0].Status)
	})
}

func TestRepeatedFailurePausesAndHistoryIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, sink := newCluster(t), new(porttest.Sink)
		s := c.node(scheduler.Handler{Run: func(_ context.Context, a scheduler.Attempt) (json.RawMessage, error) {
			if m := a.ScheduledAt.Minute(); m == 2 || m == 3 {
				return nil, nil
			}
			return nil, errJob
		}}, func(cfg *scheduler.Config) { cfg.Sink = sink })
		c.put(s, scheduler.Definition{When: scheduler.When{Every: time.Minute}, PauseAfter: 2, Keep: scheduler.Keep{Failed: 2, Others: 1}})
		c.start(s)
		time.Sleep(5*time.Minute + time.Second)
		assert.Len(t, sink.Events(scheduler.EventPaused), 1)
		time.Sleep(time.Hour)
		assert.Equal(t, []string{"3m0s completed", "4m0s failed", "5m0s failed"}, c.story())
		sc, err := s.Resume(t.Context(), "s")
		require.NoError(t, err)
		assert.Zero(t, sc.Failures)
	})
}

func TestWaitingHoldsNoWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		var approved atomic.Bool
		s := c.node(scheduler.Handler{Run: func(_ context.Context, a scheduler.Attempt) (json.RawMessage, error) {
			if a.ScheduleID == "s" && !approved.Load() {
				return nil, &work.Wait{Until: epoch.Add(time.Hour)}
			}
			return nil, nil
		}}, func(cfg *scheduler.Config) { cfg.Concurrency = 1 })
		c.put(s, scheduler.Definition{})
		c.put(s, scheduler.Definition{ID: "other"})
		f := c.trigger(s, "s")
		time.Sleep(time.Second)
		c.trigger(s, "other")
		require.NoError(t, s.Tick(t.Context()))
		assert.Equal(t, []string{"0s waiting"}, c.story())
		assert.Equal(t, scheduler.Completed, c.fires("other")[0].Status)

		approved.Store(true)
		require.NoError(t, c.stores.Work.Wake(t.Context(), f.ID))
		require.NoError(t, s.Tick(t.Context()))
		assert.Equal(t, []string{"0s completed"}, c.story())
		assert.Equal(t, c.attempts[0].Parent.Key, c.attempts[2].Parent.Key, "it is the same attempt")
	})
}

// faultyFires fails every save while it is down.
type faultyFires struct {
	scheduler.FireStore
	down *atomic.Bool
}

func (f faultyFires) Save(ctx context.Context, changes []scheduler.Change) ([]string, error) {
	if f.down.Load() {
		return nil, errors.New("disk is full")
	}
	return f.FireStore.Save(ctx, changes)
}

func faulty(down *atomic.Bool) func(*scheduler.Config) {
	return func(cfg *scheduler.Config) { cfg.Stores.Fires = faultyFires{cfg.Stores.Fires, down} }
}

func TestFullDiskLosesNoFire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		var down atomic.Bool
		s := c.node(scheduler.Handler{Run: taking(10 * time.Second)}, faulty(&down))
		c.put(s, scheduler.Definition{When: scheduler.When{Every: time.Minute}, Overlap: scheduler.OverlapAllow})
		c.start(s)
		time.Sleep(65 * time.Second)
		down.Store(true) // No fire can store its end.
		time.Sleep(2 * time.Minute)
		down.Store(false)
		time.Sleep(50 * time.Second)
		assert.Equal(t, []string{"1m0s completed", "2m0s completed", "3m0s completed"}, c.story())
		assert.Len(t, c.starts(), 3)
	})
}

func TestInterruptedAttempt(t *testing.T) {
	for _, how := range []string{"dies", "stops"} {
		for _, c := range []struct {
			resumes  bool
			attempts int
			want     []any
		}{
			{false, 1, []any{scheduler.Failed, 1, 1}},
			{false, 2, []any{scheduler.Completed, 2, 2}},
			{true, 1, []any{scheduler.Completed, 1, 2}},
		} {
			synctest.Test(t, func(t *testing.T) {
				cl := newCluster(t)
				var dead atomic.Bool
				first := cl.node(scheduler.Handler{Run: taking(time.Hour), Resumes: c.resumes}, faulty(&dead))
				cl.put(first, scheduler.Definition{Retry: scheduler.Retry{Attempts: c.attempts, Initial: time.Second}})
				cl.trigger(first, "s")
				stop := cl.start(first)
				synctest.Wait()
				dead.Store(how == "dies")
				stop()
				assert.Equal(t, 10*time.Second, time.Since(epoch), "it drains first")

				heir := cl.node(scheduler.Handler{Resumes: c.resumes})
				cl.start(heir)
				time.Sleep(time.Minute)
				f := cl.fires("s")[0]
				assert.Equal(t, c.want, []any{f.Status, f.Attempts, len(cl.starts())}, "%s %+v", how, c)

				cl.trigger(heir, "s")
				synctest.Wait()
				assert.Equal(t, scheduler.Completed, cl.fires("s")[1].Status, "nothing stale blocks the schedule")
			})
		}
	}
}

func TestSettleIsRepeatedUntilItSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		var seen []scheduler.Status
		s := c.node(scheduler.Handler{Run: failing(errJob), Settle: func(_ context.Context, f scheduler.Fire) error {
			if seen = append(seen, f.Status); len(seen) < 3 {
				return errors.New("ledger is down")
			}
			return nil
		}})
		c.put(s, scheduler.Definition{})
		c.trigger(s, "s")
		stop := c.start(s)
		time.Sleep(time.Hour)
		stop()
		assert.Equal(t, []scheduler.Status{scheduler.Failed, scheduler.Failed, scheduler.Failed}, seen)
		assert.Len(t, c.starts(), 1)
	})
}
