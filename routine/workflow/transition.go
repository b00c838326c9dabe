package workflow

import (
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/event"
)

// The transitions of a run. Each is pure, and returns the next record with its event.

// resumed is a stored run that a worker has taken up, with so many steps finished.
func (r Run) resumed(finished int, now time.Time) (Run, event.Event) {
	if c := &r.Checkpoint; r.Status == Running { // Its last worker stored no end.
		if finished > c.Progress {
			c.Progress, c.Recoveries = finished, 0
		}
		c.Recoveries++
	}
	r.Status, r.WaitUntil = Running, time.Time{}
	return r, r.event(EventResumed, now)
}

// concluded is a run that waits, or that has cleaned up and ends as its checkpoint says.
func (r Run) concluded(o durable.Outcome, now time.Time) (Run, event.Event) {
	switch {
	case o.HandedBack():
		r.Status = Pending
		return r, r.event(EventQueued, now)
	case o.End == durable.Waits:
		r.Status, r.WaitUntil = Waiting, o.Until
		return r, r.event(EventWaiting, now)
	case o.End == durable.Failed:
		return r.ended(Failed, failureOf("", o.Err), now)
	default:
		return r.ended(r.Checkpoint.Ending, r.Failure, now)
	}
}

func (r Run) ended(status Status, failure *Failure, now time.Time) (Run, event.Event) {
	r.Status, r.Failure = status, failure
	r.WaitUntil, r.FinishedAt = time.Time{}, now
	return r, r.event(EventCompleted, now)
}

// adopted is a run whose parent has gone, as a unit of its own that is ready.
func (r Run) adopted() Run {
	r.Checkpoint.Unit = r.ID
	r.Status, r.WaitUntil = Pending, time.Time{}
	return r
}
