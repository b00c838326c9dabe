// Package calendar works out when schedules fall due. Nothing in it reads a clock.
package calendar

import (
	"errors"
	"time"
)

// Series returns its first instant that is later than after, or false if it has none.
type Series func(after time.Time) (time.Time, bool)

// Every returns the instants anchor, anchor+d, and so on, in elapsed time. It
// counts in milliseconds, so that an anchor may lie centuries back.
func Every(d time.Duration, anchor time.Time) Series {
	start, step := anchor.UnixMilli(), d.Milliseconds()
	return func(after time.Time) (time.Time, bool) {
		next := start
		if past := after.UnixMilli() - start; past >= 0 {
			next += (past/step + 1) * step
		}
		return time.UnixMilli(next).UTC(), true
	}
}

// Once returns the one instant at, or none if it is zero.
func Once(at time.Time) Series {
	return func(after time.Time) (time.Time, bool) { return at.UTC(), !at.IsZero() && at.After(after) }
}

var errNever = errors.New("never fires: no date matches it")

// inZone turns a series of wall-clock readings, written as UTC, into instants.
// It goes through the zone's offsets one period at a time, since a reading
// alone does not say which instant it means.
//
// A fixed series names times of day: one that a change of offset skips fires
// right after the gap, and one that is repeated fires the first time. Any other
// follows elapsed time, and fires whenever the clock shows one of its readings.
func inZone(readings Series, loc *time.Location, fixed bool) Series {
	offset := func(t time.Time) time.Duration {
		_, seconds := t.In(loc).Zone()
		return time.Duration(seconds) * time.Second
	}
	return func(after time.Time) (time.Time, bool) {
		for t, from := after.UTC(), after.UTC().Add(offset(after)); ; {
			start, end := t.In(loc).ZoneBounds()
			if !end.IsZero() && !end.After(t) {
				end = t.Add(24 * time.Hour) // ZoneBounds errs so on the last day of a leap year.
			}
			if fixed && !start.IsZero() {
				lastInstant := start.UTC().Add(-time.Nanosecond)
				if shown := lastInstant.Add(offset(lastInstant)); shown.After(from) {
					from = shown
				}
			}
			reading, ok := readings(from)
			if !ok {
				return time.Time{}, false
			}
			if at := reading.Add(-offset(t)); end.IsZero() || at.Before(end) {
				return at, true
			}
			t = end.UTC()
			from = t.Add(offset(t) - time.Nanosecond)
			if fixed && !reading.After(from) {
				return t, true
			}
		}
	}
}
