package durable_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

var (
	errWork = errors.New("the work went wrong")
	errDisk = errors.New("disk error")
)

// unit is a [durable.Unit] that notes what is done to it.
type unit struct {
	work   func(context.Context) error
	end    func(context.Context, durable.Outcome) error
	ended  []durable.Outcome
	closed int
}

func (u *unit) Work(ctx context.Context) error { return u.work(ctx) }
func (u *unit) Close(context.Context)          { u.closed++ }

func (u *unit) End(ctx context.Context, o durable.Outcome) error {
	u.ended = append(u.ended, o)
	if u.end == nil {
		return nil
	}
	return u.end(ctx, o)
}

func returning(err error) func(context.Context) error {
	return func(context.Context) error { return err }
}

func TestTheFiveEnds(t *testing.T) {
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	wrapped := func(err error) error { return fmt.Errorf("step 3: %w", err) }
	for name, c := range map[string]struct {
		err, cause error
		want       durable.End
		until      time.Time
	}{
		"finished":                    {want: durable.Finished},
		"finished as it was stopped":  {cause: work.ErrStopping, want: durable.Finished},
		"failed":                      {err: errWork, want: durable.Failed},
		"cancelled":                   {err: context.Canceled, cause: context.Canceled, want: durable.Failed},
		"waits":                       {err: wrapped(&work.Wait{Until: noon}), want: durable.Waits, until: noon},
		"waits as it was stopped":     {err: &work.Wait{Until: noon}, cause: work.ErrStopping, want: durable.Waits, until: noon},
		"waits with no deadline":      {err: &work.Wait{}, want: durable.Waits, until: durable.Never()},
		"waits past what JSON holds":  {err: &work.Wait{Until: noon.AddDate(20_000, 0, 0)}, want: durable.Waits, until: durable.Never()},
		"failed because of a stop":    {err: errWork, cause: work.ErrStopping, want: durable.Waits},
		"a write was fenced off":      {err: wrapped(work.ErrLeaseLost), want: durable.LeaseLost},
		"failed with its lease lost":  {err: errWork, cause: work.ErrLeaseLost, want: durable.LeaseLost},
		"could not store":             {err: wrapped(durable.StoreFailed(errDisk)), want: durable.NotStored},
		"could not store as it stops": {err: durable.StoreFailed(errDisk), cause: work.ErrStopping, want: durable.NotStored},
		"passed on another's wait":    {err: durable.Opaque(&work.Wait{Until: noon}), want: durable.Failed},
		"passed on another's lease":   {err: durable.Opaque(work.ErrLeaseLost), want: durable.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			if c.cause != nil {
				cancel(c.cause)
			}
			u := &unit{work: returning(c.err)}
			o := durable.Drive(ctx, u)
			assert.Equal(t, c.want, o.End)
			assert.Equal(t, c.until, o.Until)
			assert.Equal(t, 1, u.closed)
			if c.want == durable.LeaseLost || c.want == durable.NotStored {
				assert.Empty(t, u.ended, "its record is left alone")
			} else {
				assert.Equal(t, []durable.Outcome{o}, u.ended)
			}
		})
	}
}

func TestAnEndThatIsNotStoredIsNotReported(t *testing.T) {
	for err, want := range map[error]durable.End{errDisk: durable.NotStored, work.ErrLeaseLost: durable.LeaseLost} {
		o := durable.Drive(t.Context(), &unit{work: returning(nil), end: func(context.Context, durable.Outcome) error { return err }})
		assert.Equal(t, want, o.End)
		assert.ErrorIs(t, o.Err, err)
	}
}

func TestOpaqueLeavesAFailureAsItIs(t *testing.T) {
	require.NoError(t, durable.Opaque(nil))
	assert.ErrorIs(t, durable.Opaque(errWork), errWork)
}

func TestStoreTriesAgainAndSaysSo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var tries []bool
	err := durable.Store(ctx, func(ctx context.Context, again bool) error {
		tries = append(tries, again)
		if !again {
			return errDisk
		}
		return ctx.Err()
	})
	require.NoError(t, err, "what has happened is stored even for a caller that has gone")
	assert.Equal(t, []bool{false, true}, tries)
}

func TestStoreTakesAnAnswerForOne(t *testing.T) {
	for _, answer := range []error{work.ErrLeaseLost, store.ErrConflict, store.ErrNotFound} {
		var tries int
		err := durable.Store(t.Context(), func(context.Context, bool) error {
			tries++
			return answer
		})
		assert.Equal(t, answer, err)
		assert.Equal(t, 1, tries)
	}
}

func TestStoreKeepsACallerWaitingForFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		err := durable.Store(t.Context(), func(context.Context, bool) error { return errDisk })
		require.ErrorIs(t, err, work.ErrNotStored)
		require.ErrorIs(t, err, errDisk)
		assert.Equal(t, 5*time.Second, time.Since(start))
	})
}
