package durable

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/steward/steward/port/clock"
)

// grace is how long a host's code may go on after its context has ended.
const grace = 5 * time.Second

var errExited = errors.New("goroutine exited")

// Call runs a host's code so that it can harm only its own unit. A panic
// becomes an error. If f ignores the end of ctx, Call gives up on it after a
// grace period and returns the cause; Go cannot stop f's goroutine.
func Call[T any](ctx context.Context, c clock.Clock, log *slog.Logger, f func(context.Context) (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		r := result{err: errExited} // Stands only after runtime.Goexit.
		defer func() {
			if p := recover(); p != nil {
				r.err = fmt.Errorf("panic: %v", p)
				log.ErrorContext(ctx, "recovered from a panic", "stack", string(debug.Stack()))
			}
			done <- r
		}()
		r.value, r.err = f(ctx)
	}()

	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
	}
	late := make(chan struct{})
	defer c.AfterFunc(grace, func() { close(late) })()
	select {
	case r := <-done:
		return r.value, r.err
	case <-late:
		var zero T
		return zero, fmt.Errorf("%w, and the work did not stop", context.Cause(ctx))
	}
}

// WithTimeout returns a context that ends after d, with a cause that names the
// limit of which d is what is left, and unwraps to [context.DeadlineExceeded].
func WithTimeout(ctx context.Context, c clock.Clock, d, limit time.Duration) (context.Context, context.CancelFunc) {
	return clock.WithTimeout(ctx, c, d, timeoutError(limit))
}

type timeoutError time.Duration

func (e timeoutError) Error() string { return "timed out after " + time.Duration(e).String() }
func (timeoutError) Unwrap() error   { return context.DeadlineExceeded }

// Background starts f in a goroutine. Calling stop ends f's context and waits for it.
func Background(ctx context.Context, f func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		f(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}

// Every calls f at an interval, in a goroutine, until ctx ends or stop is called.
func Every(ctx context.Context, c clock.Clock, interval time.Duration, f func(context.Context)) (stop func()) {
	return Background(ctx, func(ctx context.Context) {
		for clock.Sleep(ctx, c, interval) == nil {
			f(ctx)
		}
	})
}

// OrSilent returns log, or a logger that discards everything if it is nil.
func OrSilent(log *slog.Logger) *slog.Logger {
	if log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return log
}
