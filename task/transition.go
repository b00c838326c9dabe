package task

import (
	"errors"
	"fmt"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
)

// The transitions of a run. Each is pure, and returns the next record with its event.

// created is a new run, queued or at work at once.
func (r Run) created(status RunStatus) (Run, event.Event) {
	r.Status = status
	if status == Pending {
		return r, runEvent(EventRunQueued, r, r.CreatedAt)
	}
	r.StartedAt = r.CreatedAt
	return r, runEvent(EventRunStarted, r, r.CreatedAt)
}

// resumed is a stored run that a worker has taken up.
func (r Run) resumed(now time.Time) (Run, event.Event) {
	if r.Status == Running { // Its last worker stored no end.
		r.Checkpoint.Recoveries++
	}
	r.Status = Running
	r.WaitUntil = time.Time{}
	if r.StartedAt.IsZero() {
		r.StartedAt = now
		return r, runEvent(EventRunStarted, r, now)
	}
	return r, runEvent(EventRunResumed, r, now)
}

// concluded is a run whose work has finished, failed or waits.
func (r Run) concluded(o durable.Outcome, ans answer, now time.Time) (Run, event.Event) {
	if o.HandedBack() {
		r.Status = Pending
		return r, runEvent(EventRunQueued, r, now)
	}
	if o.End == durable.Waits {
		r.Status, r.WaitUntil = Waiting, o.Until
		r.ApprovalID = ""
		if asked, ok := errors.AsType[*permission.WaitError](o.Err); ok {
			r.ApprovalID = asked.Approval.ID
		}
		return r, runEvent(EventRunWaiting, r, now)
	}

	if cancelled, ok := o.Err.(*cancellation); ok { //nolint:errorlint // One that is wrapped is another run's.
		r = r.End(Cancelled, cancelled.reason(), now)
	} else if o.End == durable.Failed {
		r = r.End(Failed, o.Err.Error(), now)
		r.Output, r.Class = ans.text, classOf(o.Err)
	} else {
		r = r.End(Completed, "", now)
		r.Output, r.Data = ans.text, ans.data
		if ans.quiet != nil {
			r.Quiet, r.Reason = true, ans.quiet.reason
		}
	}
	return r, runEvent(EventRunCompleted, r, now)
}

// End returns r as it stands once it has ended in the given way. Stores use it
// to carry out a [Stop].
func (r Run) End(status RunStatus, reason string, at time.Time) Run {
	r.Status = status
	r.Error = reason
	r.FinishedAt = at
	r.ApprovalID, r.WaitUntil = "", time.Time{}
	if r.InFlight != nil {
		r.Error += fmt.Sprintf("; call %s to %s has no result, and may have had its effect", r.InFlight.ID, r.InFlight.Name)
	}
	return r
}

// cancellation ends a run that was cancelled, or whose caller's context ended.
type cancellation struct{ cause error }

func (c *cancellation) Error() string   { return "run " + c.reason() }
func (c *cancellation) Unwrap() []error { return []error{ErrCancelled, c.cause} }

func (c *cancellation) reason() string {
	if errors.Is(c.cause, ErrCancelled) {
		return "cancelled"
	}
	return "cancelled: " + c.cause.Error()
}
