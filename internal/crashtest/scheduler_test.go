package crashtest

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/scheduler"
)

func worker(w world) scheduler.Config {
	return scheduler.Config{Stores: w.stores.Scheduler, Lease: 300 * time.Millisecond, Poll: 10 * time.Millisecond, Handlers: map[string]scheduler.Handler{
		"job": {Run: func(_ context.Context, a scheduler.Attempt) (json.RawMessage, error) {
			time.Sleep(2 * time.Millisecond)
			return nil, w.effect(a.Parent.Key)
		}},
	}}
}

func schedulerVictim(ctx context.Context, w world, _ string) error {
	s, err := scheduler.New(worker(w))
	if err != nil {
		return err
	}
	return s.Run(ctx)
}

func TestKillSchedulersAtRandom(t *testing.T) {
	const every = 20 * time.Millisecond
	ctx, w, rng := t.Context(), newWorld(t), rand.New(rand.NewPCG(5, 6))
	cfg := worker(w)
	s, err := scheduler.New(cfg)
	require.NoError(t, err)
	var schedules []scheduler.Schedule
	for i, overlap := range []scheduler.Overlap{scheduler.OverlapAllow, scheduler.OverlapAllow, scheduler.OverlapQueue} {
		sc, err := s.Put(ctx, scheduler.Definition{
			ID: fmt.Sprint("s", i), Job: scheduler.Job{Kind: "job"}, When: scheduler.When{Every: every}, Overlap: overlap,
			CatchUp: scheduler.CatchUpAll, CatchUpLimit: 1000, Retry: scheduler.Retry{Attempts: 50, Initial: time.Millisecond, Backoff: scheduler.Fixed},
			Keep: scheduler.Keep{Others: -1},
		})
		require.NoError(t, err)
		schedules = append(schedules, sc)
	}

	victims := []*exec.Cmd{w.start(t, "scheduler", ""), w.start(t, "scheduler", ""), w.start(t, "scheduler", "")}
	kill := func(i int) {
		require.NoError(t, victims[i].Process.Kill())
		killed(t, victims[i])
	}
	for range 20 {
		done := len(w.effects()) + 1 + rng.IntN(20)
		require.Eventually(t, func() bool { return len(w.effects()) >= done }, time.Minute, time.Millisecond)
		i := rng.IntN(len(victims))
		kill(i)
		victims[i] = w.start(t, "scheduler", "")
	}
	for i := range victims {
		kill(i)
	}

	clock := porttest.NewClock(time.Now())
	cfg.Clock = clock
	s, err = scheduler.New(cfg)
	require.NoError(t, err)
	for i, sc := range schedules {
		paused, err := s.Pause(ctx, sc.ID)
		require.NoError(t, err)
		schedules[i].LastAt = paused.LastAt
	}
	for range 2 { // Once for the lapsed leases, and once for their retries.
		clock.Advance(time.Minute)
		require.NoError(t, s.Tick(ctx))
	}

	made := map[string]int{}
	for _, attempt := range w.effects() {
		made[attempt]++
		require.Equal(t, 1, made[attempt], "an attempt ran twice")
	}
	for _, sc := range schedules {
		due := sc.LastAt
		for f, err := range store.All(ctx, func(ctx context.Context, p store.Paging) (store.Page[scheduler.Fire], error) {
			return s.ListFires(ctx, scheduler.FireQuery{ScheduleID: sc.ID, Paging: p})
		}) {
			require.NoError(t, err)
			require.Equal(t, due, f.ScheduledAt, "a fire is lost or doubled")
			assert.Equal(t, scheduler.Completed, f.Status)
			assert.Contains(t, made, fmt.Sprint(f.ID, "/", f.Attempts))
			due = due.Add(-every)
		}
		assert.Equal(t, sc.NextAt.Add(-every), due)
	}
}
