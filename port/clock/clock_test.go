package clock_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/porttest"
)

func Example() {
	c := porttest.NewClock(time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC))
	ctx, cancel := clock.WithTimeout(context.Background(), c, time.Hour, errors.New("took too long"))
	defer cancel()

	c.Advance(time.Hour)
	fmt.Println(c.Now().Format(time.Kitchen), context.Cause(ctx))
	// Output: 10:00AM took too long
}

// wrapped is the wall clock under another type, as a host's own would be.
type wrapped struct{ clock.System }

func eachClock(t *testing.T, f func(*testing.T, clock.Clock)) {
	t.Helper()
	for _, c := range []clock.Clock{clock.OrSystem(nil), clock.OrSystem(wrapped{})} {
		synctest.Test(t, func(t *testing.T) { f(t, c) })
	}
}

func TestSleep(t *testing.T) {
	eachClock(t, func(t *testing.T, c clock.Clock) {
		start := c.Now()
		assert.NoError(t, clock.Sleep(t.Context(), c, -time.Hour))
		assert.NoError(t, clock.Sleep(t.Context(), c, time.Hour))
		assert.Equal(t, time.Hour, c.Now().Sub(start))
	})
}

func TestTimeoutEndsASleepWithItsCause(t *testing.T) {
	eachClock(t, func(t *testing.T, c clock.Clock) {
		start := c.Now()
		ctx, cancel := clock.WithTimeout(t.Context(), c, time.Minute, assert.AnError)
		defer cancel()
		assert.ErrorIs(t, clock.Sleep(ctx, c, time.Hour), assert.AnError)
		assert.ErrorIs(t, clock.Sleep(ctx, c, 0), assert.AnError)
		assert.Equal(t, time.Minute, c.Now().Sub(start))
	})
}

func TestCancelComesBeforeTheTimeout(t *testing.T) {
	eachClock(t, func(t *testing.T, c clock.Clock) {
		ctx, cancel := clock.WithTimeout(t.Context(), c, time.Minute, assert.AnError)
		cancel()
		time.Sleep(time.Hour)
		assert.ErrorIs(t, context.Cause(ctx), context.Canceled)

		_, hasDeadline := ctx.Deadline()
		assert.Equal(t, c == clock.System{}, hasDeadline)
	})
}
