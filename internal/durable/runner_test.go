package durable_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/storage/inmem"
)

// world is a queue. Its units are stored as plans, whose port is the smallest that can add and end one.
type world struct {
	t *testing.T
	record.Stores

	mu    sync.Mutex
	units []*unit
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) { test(t, &world{t: t, Stores: inmem.New().Execute}) })
}

// add stores a unit, leased for ttl.
func (w *world) add(id string, ttl time.Duration) work.Lease {
	e := record.Execution{ID: id, Key: id, Status: record.Running}
	lease, err := w.Executions.Create(w.t.Context(), record.Change{Execution: e}, work.Term{Now: time.Now(), TTL: ttl})
	require.NoError(w.t, err)
	return lease
}

// unit returns one that does the work, and then leaves the queue or is parked.
func (w *world) unit(lease work.Lease, do func(context.Context) error) *unit {
	u := &unit{work: do, end: func(ctx context.Context, o durable.Outcome) error {
		return durable.Store(ctx, func(ctx context.Context, _ bool) error {
			if o.End == durable.Waits {
				return w.Work.Release(ctx, lease, o.Until)
			}
			return w.Executions.Save(ctx, record.Change{Lease: lease, Execution: record.Execution{ID: lease.Unit, Key: lease.Unit, Status: record.Completed}})
		})
	}}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.units = append(w.units, u)
	return u
}

func (w *world) runner(do func(context.Context) error, change ...func(*durable.Config)) *durable.Runner {
	cfg := durable.Config{
		Queue: w.Work, Kinds: []string{record.WorkKind}, Clock: clock.System{}, Logger: durable.OrSilent(nil),
		Open: durable.Each(func(l work.Lease) durable.Unit { return w.unit(l, do) }),
	}
	for _, c := range change {
		c(&cfg)
	}
	return durable.NewRunner(cfg)
}

// ends lists how each stretch of work ended; zero for one that stored nothing.
func (w *world) ends() (ends []durable.End) {
	for _, u := range w.units {
		var end durable.End
		if len(u.ended) > 0 {
			end = u.ended[0].End
		}
		ends = append(ends, end)
	}
	return ends
}

func taking(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error { return clock.Sleep(ctx, clock.System{}, d) }
}

func TestHeartbeatsKeepAnOwnedUnit(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		defer durable.Background(t.Context(), w.runner(returning(errWork)).Run)()
		lease := w.add("a", durable.DefaultLease)
		o := w.runner(nil).Own(t.Context(), lease, w.unit(lease, taking(time.Hour)))
		assert.Equal(t, durable.Finished, o.End)
		assert.Len(t, w.units, 1, "nobody else took it")
	})
}

func TestALostLeaseStopsTheWork(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		lease := w.add("a", 0)
		_, err := w.Work.Claim(t.Context(), work.ClaimRequest{Unit: "a", Term: work.Term{Now: time.Now(), TTL: time.Hour}})
		require.NoError(t, err)
		start := time.Now()
		o := w.runner(nil).Own(t.Context(), lease, w.unit(lease, taking(time.Hour)))
		assert.Equal(t, durable.LeaseLost, o.End)
		assert.Equal(t, durable.DefaultLease/3, time.Since(start))
	})
}

func TestAUnitThatCouldNotStoreIsResumedWhenItsLeaseLapses(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.add("a", 0)
		require.ErrorIs(t, w.runner(returning(durable.StoreFailed(errDisk))).Tick(t.Context()), errDisk)
		heir := w.runner(returning(nil))
		require.NoError(t, heir.Tick(t.Context()))
		assert.Len(t, w.units, 1)

		time.Sleep(durable.DefaultLease)
		require.NoError(t, heir.Tick(t.Context()))
		assert.Equal(t, []durable.End{0, durable.Finished}, w.ends())
	})
}

func TestAFailureIsNoErrorOfTheWorkers(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.add("a", 0)
		require.NoError(t, w.runner(returning(errWork)).Tick(t.Context()))
		assert.Equal(t, []durable.End{durable.Failed}, w.ends())
	})
}

func TestAWaitHoldsNoWorkerUntilItIsWoken(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.add("a", 0)
		require.NoError(t, w.runner(returning(&work.Wait{})).Tick(t.Context()))
		stop := durable.Background(t.Context(), w.runner(returning(nil)).Run)
		time.Sleep(time.Hour)
		require.NoError(t, w.Work.Wake(t.Context(), "a"))
		time.Sleep(time.Second)
		stop()
		assert.Equal(t, []durable.End{durable.Waits, durable.Finished}, w.ends())
	})
}

func TestAStoppingWorkerDrainsAndHandsBack(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for _, id := range []string{"a", "b", "c"} {
			w.add(id, 0)
		}
		stop := durable.Background(t.Context(), w.runner(taking(time.Hour), func(c *durable.Config) { c.Concurrency = 2 }).Run)
		synctest.Wait()
		start := time.Now()
		stop()
		assert.Equal(t, 10*time.Second, time.Since(start))
		require.Len(t, w.units, 2)
		assert.True(t, w.units[0].ended[0].HandedBack())

		require.NoError(t, w.runner(returning(nil)).Tick(t.Context()))
		assert.Len(t, w.units, 5, "what was handed back is ready at once")
	})
}

func TestAWorkerSitsOutAnOutageButNotForEver(t *testing.T) {
	for outage, want := range map[time.Duration]error{5 * time.Minute: nil, time.Hour: work.ErrNotStored} {
		inWorld(t, func(t *testing.T, w *world) {
			w.add("a", 0)
			back := time.Now().Add(outage)
			stored := make(chan error, 1)
			defer durable.Background(t.Context(), w.runner(func(ctx context.Context) error {
				stored <- durable.Store(ctx, func(context.Context, bool) error {
					if time.Now().Before(back) {
						return errDisk
					}
					return nil
				})
				return nil
			}).Run)()
			assert.ErrorIs(t, <-stored, want)
		})
	}
}

func TestAwaitWatchesTheHolderAndTakesOverFromADeadOne(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.add("a", time.Minute)
		r := w.runner(returning(nil))
		u, _, err := r.Await(t.Context(), func() (durable.Sighting, error) { return durable.Sighting{Claim: "a", Settled: true}, nil })
		require.NoError(t, err)
		assert.Nil(t, u)

		start := time.Now()
		u, o, err := r.Await(t.Context(), func() (durable.Sighting, error) { return durable.Sighting{Claim: "a"}, nil })
		require.NoError(t, err)
		assert.Same(t, w.units[0], u)
		assert.Equal(t, durable.Finished, o.End)
		assert.Equal(t, time.Minute, time.Since(start))
	})
}

type traceKey struct{}

func TestAQueuedUnitGetsItsMakersValuesButNotItsEnd(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		var trace atomic.Value
		r := w.runner(func(ctx context.Context) error {
			trace.Store(ctx.Value(traceKey{}))
			return ctx.Err()
		})
		request, cancel := context.WithCancel(context.WithValue(t.Context(), traceKey{}, "t1"))
		r.Expect(request, "a")
		w.add("a", 0)
		cancel()

		require.NoError(t, r.Tick(t.Context()))
		assert.Equal(t, "t1", trace.Load())
		assert.Equal(t, []durable.End{durable.Finished}, w.ends())
	})
}

func TestAHostsCodeCanHarmOnlyItsOwnUnit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		contain := func(ctx context.Context, f func()) error {
			_, err := durable.Call(ctx, clock.System{}, durable.OrSilent(nil), func(context.Context) (int, error) {
				f()
				return 0, nil
			})
			return err
		}
		require.EqualError(t, contain(t.Context(), func() { panic("oops") }), "panic: oops")

		ctx, cancel := durable.WithTimeout(t.Context(), clock.System{}, time.Second, time.Minute)
		defer cancel()
		release := make(chan struct{})
		defer close(release)
		assert.EqualError(t, contain(ctx, func() { <-release }), "timed out after 1m0s, and the work did not stop")
	})
}
