package scheduler_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/steward/steward/port/store"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/inmem"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// epoch is when the clock of a synctest bubble starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

type runFunc = func(context.Context, scheduler.Attempt) (json.RawMessage, error)

// cluster is some stores, and a record of the attempts that any scheduler on them made.
type cluster struct {
	t      *testing.T
	stores storage.Stores

	mu       sync.Mutex
	attempts []attempt
}

type attempt struct {
	scheduler.Attempt
	at time.Time
}

func newCluster(t *testing.T) *cluster { return &cluster{t: t, stores: inmem.New()} }

// node returns a scheduler that handles the kind "job" with h, whose Run may be nil.
func (c *cluster) node(h scheduler.Handler, change ...func(*scheduler.Config)) *scheduler.Scheduler {
	run := h.Run
	h.Run = func(ctx context.Context, a scheduler.Attempt) (json.RawMessage, error) {
		c.mu.Lock()
		c.attempts = append(c.attempts, attempt{a, time.Now()})
		c.mu.Unlock()
		if run == nil {
			return nil, nil
		}
		return run(ctx, a)
	}
	cfg := scheduler.Config{Stores: c.stores.Scheduler, Handlers: map[string]scheduler.Handler{"job": h}, Poll: 5 * time.Second}
	for _, f := range change {
		f(&cfg)
	}
	s, err := scheduler.New(cfg)
	require.NoError(c.t, err)
	return s
}

// start runs s until the returned function is called or the test ends.
func (c *cluster) start(s *scheduler.Scheduler) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { assert.NoError(c.t, s.Run(ctx)) })
	stop = func() {
		cancel()
		wg.Wait()
	}
	c.t.Cleanup(stop)
	return stop
}

// put stores d, by default as the schedule "s" of the kind "job".
func (c *cluster) put(s *scheduler.Scheduler, d scheduler.Definition) scheduler.Schedule {
	if d.ID == "" {
		d.ID = "s"
	}
	if d.Job.Kind == "" {
		d.Job.Kind = "job"
	}
	if d.When == (scheduler.When{}) {
		d.When.OnDemand = true
	}
	sc, err := s.Put(c.t.Context(), d)
	require.NoError(c.t, err)
	return sc
}

func (c *cluster) trigger(s *scheduler.Scheduler, id string) scheduler.Fire {
	f, err := s.Trigger(c.t.Context(), scheduler.Trigger{ScheduleID: id})
	require.NoError(c.t, err)
	return f
}

// fires returns the history of a schedule, oldest first.
func (c *cluster) fires(id string) (fires []scheduler.Fire) {
	for f, err := range store.All(c.t.Context(), func(ctx context.Context, p store.Paging) (store.Page[scheduler.Fire], error) {
		return c.stores.Scheduler.Fires.List(ctx, scheduler.FireQuery{ScheduleID: id, Paging: p})
	}) {
		require.NoError(c.t, err)
		fires = append(fires, f)
	}
	slices.Reverse(fires)
	return fires
}

// story tells the history of the schedule "s" as "offset status", with "×n" for a span.
func (c *cluster) story() (lines []string) {
	for _, f := range c.fires("s") {
		line := fmt.Sprint(f.ScheduledAt.Sub(epoch), " ", f.Status)
		if f.Span != nil {
			line += fmt.Sprint(" ×", f.Span.Count)
		}
		lines = append(lines, line)
	}
	return lines
}

// starts returns when each attempt began, counted from the epoch.
func (c *cluster) starts() (offsets []time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, a := range c.attempts {
		offsets = append(offsets, a.at.Sub(epoch))
	}
	return offsets
}

// taking is a job that takes d, unless it is stopped.
func taking(d time.Duration) runFunc {
	return func(ctx context.Context, _ scheduler.Attempt) (json.RawMessage, error) {
		select {
		case <-time.After(d):
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func failing(err error) runFunc {
	return func(context.Context, scheduler.Attempt) (json.RawMessage, error) { return nil, err }
}
