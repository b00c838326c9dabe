package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/steward/steward/internal/backoff"
)

// Blocked marks an error that every fire of the schedule will meet until somebody
// mends its cause, such as a wrong key or a spent quota. The schedule then rests:
// it skips its times for 2 s after one failure, and twice as long after each
// more, up to 15 minutes. The next fire that completes ends that.
func Blocked(err error) error {
	if err == nil {
		return nil
	}
	return blockedError{err}
}

type blockedError struct{ error }

func (e blockedError) Unwrap() error { return e.error }

// Excused marks an error that will pass with nobody's help, such as a day's budget that is
// spent. The fire fails, but does not count among its schedule's failures, and so never pauses it.
func Excused(err error) error {
	if err == nil {
		return nil
	}
	return excusedError{err}
}

// Cancelled marks the error of work that somebody stopped on purpose. The fire fails
// at once with [Fire.Cancelled] set, and does not count among its schedule's failures.
func Cancelled(err error) error {
	if err == nil {
		return nil
	}
	return Permanent(cancelledError{err})
}

type cancelledError struct{ error }

func (e cancelledError) Unwrap() error { return e.error }

type excusedError struct{ error }

func (e excusedError) Unwrap() error { return e.error }

// resting reports whether the schedule's times are skipped for now.
func (sc Schedule) resting(now time.Time) bool { return sc.Failures > 0 && now.Before(sc.RestUntil) }

// worn reports whether the schedule has failed often enough to be paused.
func (sc Schedule) worn() bool { return sc.PauseAfter > 0 && sc.Failures >= sc.PauseAfter }

// afterFailure pauses or rests the schedule of a fire that has failed. Should that
// not be stored, its next advance pauses it, or its next failure rests it.
func (c *claimed) afterFailure(ctx context.Context, cause error) {
	if c.fire.Cancelled {
		c.afterCancel(ctx)
		return
	}

	c.cfg.Logger.ErrorContext(ctx, "fire failed", "schedule", c.fire.ScheduleID, "fire", c.fire.ID, "error", c.fire.Error)
	blocked := errors.As(cause, new(blockedError))
	excused := errors.As(cause, new(excusedError))
	if !blocked && !excused && c.pauseAfter == 0 {
		return
	}

	_, err := c.changeOne(ctx, c.fire.ScheduleID, func(sc *Schedule, now time.Time) (string, error) {
		if excused {
			sc.Failures = max(0, sc.Failures-1)
			return EventResting, nil
		}
		if sc.worn() {
			return sc.pause(), nil
		}
		if !blocked {
			return "", nil
		}
		rests := backoff.Policy{Kind: backoff.Exponential, Initial: 2 * time.Second, Max: 15 * time.Minute}
		sc.RestUntil = now.Add(rests.Delay(sc.Failures))
		return EventResting, nil
	})
	if err != nil {
		c.cfg.Logger.WarnContext(ctx, "failing schedule was not held back yet", "schedule", c.fire.ScheduleID, "error", err)
	}
}

// afterCancel takes back the failure that the store has counted.
func (c *claimed) afterCancel(ctx context.Context) {
	_, err := c.changeOne(ctx, c.fire.ScheduleID, func(sc *Schedule, _ time.Time) (string, error) {
		sc.Failures = max(0, sc.Failures-1)
		return EventSaved, nil
	})
	if err != nil {
		c.cfg.Logger.WarnContext(ctx, "cancelled fire still counts as a failure", "schedule", c.fire.ScheduleID, "error", err)
	}
}
