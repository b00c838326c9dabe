package scheduler_test

import (
	"context"
	"encoding/json"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/scheduler"
)

func TestAFireCutOffByDowntimeDoesNotSkipTheCatchUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		s := c.node(scheduler.Handler{})
		c.put(s, scheduler.Definition{When: scheduler.When{Every: time.Hour}, CatchUp: scheduler.CatchUpOne})

		// A process starts an attempt, and dies.
		f := c.trigger(s, "s")
		claims, err := c.stores.Work.Claim(t.Context(), work.ClaimRequest{Unit: f.ID, Term: work.Term{Now: time.Now(), TTL: time.Minute}})
		require.NoError(t, err)
		f.Status, f.Attempts = scheduler.Running, 1
		_, err = c.stores.Scheduler.Fires.Save(t.Context(), []scheduler.Change{{Lease: claims[0].Lease, Fire: f}})
		require.NoError(t, err)

		time.Sleep(90 * time.Minute)
		require.NoError(t, s.Tick(t.Context()))
		assert.Equal(t, []string{"0s failed", "1h0m0s completed"}, c.story())
	})
}

func TestAWaitWithNoDeadlineRestsUntilItIsWoken(t *testing.T) {
	for _, until := range []time.Time{{}, epoch.AddDate(20_000, 0, 0)} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(t)
			s := c.node(scheduler.Handler{Run: func(context.Context, scheduler.Attempt) (json.RawMessage, error) {
				if len(c.starts()) == 1 {
					return nil, &work.Wait{Until: until}
				}
				return nil, nil
			}})
			c.put(s, scheduler.Definition{})
			f := c.trigger(s, "s")
			c.start(s)
			time.Sleep(time.Hour)
			assert.Equal(t, []string{"0s waiting"}, c.story())
			require.NoError(t, c.stores.Work.Wake(t.Context(), f.ID))
			time.Sleep(time.Minute)
			assert.Equal(t, []string{"0s completed"}, c.story())
		})
	}
}

// hookedSchedules calls a function after each Due.
type hookedSchedules struct {
	scheduler.Store
	after func()
}

func (h hookedSchedules) Due(ctx context.Context, q scheduler.DueQuery) ([]scheduler.Schedule, time.Time, error) {
	defer h.after()
	return h.Store.Due(ctx, q)
}

func TestAClockSetBackDuringAPassEndsIt(t *testing.T) {
	c, clock, reads := newCluster(t), porttest.NewClock(epoch), 0
	s := c.node(scheduler.Handler{}, func(cfg *scheduler.Config) {
		cfg.Clock = clock
		cfg.Stores.Schedules = hookedSchedules{cfg.Stores.Schedules, func() {
			if reads++; reads == 1 {
				clock.Jump(-time.Hour)
			}
			require.Less(t, reads, 10, "the pass spins")
		}}
	})
	c.put(s, scheduler.Definition{When: scheduler.When{Every: time.Hour}})
	clock.Jump(time.Hour)
	require.NoError(t, s.Tick(t.Context()))
	assert.Empty(t, c.story())
}

// slowQueue and slowFires keep a claim or a save waiting, as a locked database does.
type slowQueue struct {
	work.Queue
	wait func()
}

func (q slowQueue) Claim(ctx context.Context, req work.ClaimRequest) ([]work.Claim, error) {
	q.wait()
	return q.Queue.Claim(ctx, req)
}

type slowFires struct {
	scheduler.FireStore
	wait func()
}

func (f slowFires) Save(ctx context.Context, changes []scheduler.Change) ([]string, error) {
	f.wait()
	return f.FireStore.Save(ctx, changes)
}

func TestALockedStoreDoesNotMakeAWorkerTakeItsOwnFire(t *testing.T) {
	for name, slow := range map[string]func(*scheduler.Stores, func()){
		"claim": func(s *scheduler.Stores, wait func()) { s.Work = slowQueue{s.Work, wait} },
		"start": func(s *scheduler.Stores, wait func()) { s.Fires = slowFires{s.Fires, wait} },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newCluster(t)
				s := c.node(scheduler.Handler{Run: taking(time.Minute)}, func(cfg *scheduler.Config) {
					slow(&cfg.Stores, sync.OnceFunc(func() { time.Sleep(40 * time.Second) }))
				})
				c.put(s, scheduler.Definition{})
				c.trigger(s, "s")
				c.start(s)
				time.Sleep(time.Hour)
				assert.Equal(t, []string{"0s completed"}, c.story())
			})
		})
	}
}
