// Package clock is the port through which Steward reads the time and waits.
package clock

import (
	"context"
	"time"
)

// Clock tells the time and runs timers. Implementations are safe for concurrent use.
type Clock interface {
	Now() time.Time

	// AfterFunc calls f once d has passed; f must not block. The function that
	// it returns cancels the timer, and reports whether it did so in time.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
}

// System is the wall clock.
type System struct{}

// Now returns [time.Now].
func (System) Now() time.Time { return time.Now() }

// AfterFunc starts a [time.AfterFunc] timer.
func (System) AfterFunc(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop }

// OrSystem returns c, or the wall clock if c is nil.
func OrSystem(c Clock) Clock {
	if c == nil {
		return System{}
	}
	return c
}

// Sleep waits until d has passed on c. If ctx ends first, it returns the cause.
func Sleep(ctx context.Context, c Clock, d time.Duration) error {
	if d <= 0 || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	done := make(chan struct{})
	defer c.AfterFunc(d, func() { close(done) })()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// WithTimeout returns a context that ends with the given cause once d has passed on c.
func WithTimeout(ctx context.Context, c Clock, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	if _, wall := c.(System); wall {
		// A real deadline also reaches dialers and database drivers.
		return context.WithTimeoutCause(ctx, d, cause)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := c.AfterFunc(d, func() { cancel(cause) })
	return ctx, func() {
		stop()
		cancel(context.Canceled)
	}
}
