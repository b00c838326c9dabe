package scheduler

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/steward/steward/internal/backoff"
	"github.com/steward/steward/internal/runes"
)

const maxErrorBytes = 8 << 10

// The transitions of a fire. Each is pure, and returns the next record with the
// type of its event, if it has one.

// Claimed returns f as stores give it while its unit is leased, even by a lease
// that has lapsed: a pending fire is then running its next attempt. So one write
// both hands a fire to a worker and records that it has started.
func (f Fire) Claimed() Fire {
	if f.Status != Pending {
		return f
	}
	f.Status = Running
	if !f.Resume {
		f.Attempts++
	}
	return f
}

// begun is a claimed fire whose attempt starts or goes on.
func (f Fire) begun(lapsed bool, now time.Time) Fire {
	if lapsed && f.Status == Running {
		f.Recoveries++
	}
	if f.StartedAt.IsZero() {
		f.StartedAt = now
	}
	f.Status = Running
	f.Resume, f.ReadyAt = false, time.Time{}
	return f
}

// handedBack is a fire whose attempt the next worker goes on with.
func (f Fire) handedBack() (Fire, string) {
	f.Status = Pending
	f.Resume, f.ReadyAt = true, time.Time{}
	return f, ""
}

// parked is a fire whose attempt waits.
func (f Fire) parked(output json.RawMessage, until time.Time) (Fire, string) {
	f.Status = Waiting
	f.Output = output
	f.Resume, f.ReadyAt = true, until
	return f, EventFireWaiting
}

// attempted is a fire whose attempt is over: ended, or due for a retry.
func (f Fire) attempted(output json.RawMessage, err error, retry Retry, now time.Time) (Fire, string) {
	f.Status, f.Error = Completed, ""
	f.Output = output
	f.Resume, f.ReadyAt = false, time.Time{}
	if err != nil {
		f.Status, f.Error = Failed, strings.ToValidUTF8(runes.Head(err.Error(), maxErrorBytes), "")
	}

	if err != nil && f.Attempts < retry.Attempts && !errors.As(err, new(permanentError)) {
		f.Status = Pending
		f.Recoveries = 0
		f.ReadyAt = now.Add(retry.pause(f.Attempts))
		return f, EventFireRetry
	}
	f.FinishedAt = now
	f.Cancelled = err != nil && errors.As(err, new(cancelledError))
	return f, EventFireEnded
}

func (r Retry) pause(failures int) time.Duration {
	initial := cmp.Or(r.Initial, time.Minute)
	policy := backoff.Policy{Kind: backoff.Kind(cmp.Or(r.Backoff, Exponential)), Initial: initial, Max: cmp.Or(r.Max, max(initial, time.Hour))}
	return policy.Delay(failures)
}
