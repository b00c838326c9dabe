package scheduler_test

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage/inmem"
)

// carelessCourier fails some sends, and loses or doubles some deliveries.
type carelessCourier struct {
	units     chan string
	delivered atomic.Int64

	mu     sync.Mutex
	random *rand.Rand
}

func (c *carelessCourier) Send(_ context.Context, req work.SendRequest) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.random.IntN(4) == 0 {
		return errors.New("the line is down")
	}
	for _, o := range req.Offers {
		for range c.random.IntN(3) {
			c.units <- o.Unit
		}
	}
	return nil
}

func (c *carelessCourier) Receive(ctx context.Context, r work.Receiver) error {
	var wg sync.WaitGroup
	for range r.Concurrency {
		wg.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case unit := <-c.units:
					if c.delivered.Add(1); errors.Is(r.Work(ctx, unit), work.ErrBusy) {
						c.units <- unit
					}
				}
			}
		})
	}
	wg.Wait()
	return nil
}

func TestACarelessCourierLosesAndDoublesNoFire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const fires, concurrency = 200, 3
		ctx, stores := t.Context(), inmem.New().Scheduler
		courier := &carelessCourier{units: make(chan string, 100*fires), random: rand.New(rand.NewPCG(3, 4))}
		var mu sync.Mutex
		attempts := map[string]int{}
		var s *scheduler.Scheduler
		for range 2 {
			var atWork atomic.Int64
			var err error
			s, err = scheduler.New(scheduler.Config{Stores: stores, Courier: courier, Concurrency: concurrency, Handlers: map[string]scheduler.Handler{
				"job": {Run: func(_ context.Context, a scheduler.Attempt) (json.RawMessage, error) {
					assert.LessOrEqual(t, atWork.Add(1), int64(concurrency))
					defer atWork.Add(-1)
					time.Sleep(time.Second)
					mu.Lock()
					defer mu.Unlock()
					attempts[a.ID]++
					return nil, nil
				}},
			}})
			require.NoError(t, err)
			node := s
			defer durable.Background(ctx, func(ctx context.Context) { assert.NoError(t, node.Run(ctx)) })()
		}
		_, err := s.Put(ctx, scheduler.Definition{ID: "s", Job: scheduler.Job{Kind: "job"}, When: scheduler.When{OnDemand: true}, Overlap: scheduler.OverlapAllow})
		require.NoError(t, err)
		for range fires {
			_, err := s.Trigger(ctx, scheduler.Trigger{ScheduleID: "s"})
			require.NoError(t, err)
		}
		time.Sleep(15 * time.Minute)

		mu.Lock()
		defer mu.Unlock()
		assert.Len(t, attempts, fires)
		for id, n := range attempts {
			assert.Equal(t, 1, n, id)
		}
		assert.Greater(t, courier.delivered.Load(), int64(fires), "the fires came by the courier, some of them twice")
	})
}

func TestACourierNeedsAnOutbox(t *testing.T) {
	stores := inmem.New().Scheduler
	stores.Work = struct{ work.Queue }{stores.Work}
	_, err := scheduler.New(scheduler.Config{Stores: stores, Courier: &carelessCourier{}})
	assert.ErrorContains(t, err, "work.Outbox")
}
