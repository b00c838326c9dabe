package scheduler

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steward/steward/internal/backoff"
	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/work"
)

const (
	// maxRecoveries stops an attempt that kills every process that takes it.
	maxRecoveries = 10
	maxErrorBytes = 8 << 10
	settleTimeout = time.Minute
)

var errInterrupted = errors.New("interrupted: its process died or stopped, and the attempt may have had its effect")

// claimed is a fire that this process holds.
type claimed struct {
	*Scheduler
	lease   work.Lease
	fire    Fire
	handler Handler
	// The schedule's rules, or the defaults if it cannot be read.
	retry      Retry
	keep       Keep
	pauseAfter int
	// life ends when the worker has stopped. Until then, an outcome that cannot
	// be stored is worth another try, even if the lease is in doubt.
	life context.Context
}

// prepare reads claimed fires. The claim itself has recorded that an attempt
// starts (see [Fire.Claimed]), so only one that may be resumed needs a write.
func (s *Scheduler) prepare(ctx context.Context, claims []work.Claim) ([]durable.Job, error) {
	ids := make([]string, len(claims))
	for i, c := range claims {
		ids[i] = c.Unit
	}
	fires, err := s.cfg.Stores.Fires.Get(ctx, ids)
	if err != nil {
		return nil, err
	}
	held := make([]claimed, len(claims))
	for i, claim := range claims {
		f := fires[claim.Unit]
		held[i], ids[i] = claimed{Scheduler: s, lease: claim.Lease, fire: f, handler: s.cfg.Handlers[f.Job.Kind], life: ctx}, f.ScheduleID
	}
	slices.Sort(ids)
	schedules, err := s.cfg.Stores.Schedules.Get(ctx, slices.Compact(ids))
	if err != nil {
		return nil, err
	}

	now, exact := s.now(), s.cfg.Clock.Now()
	jobs := make([]durable.Job, len(claims))
	var starts []Change
	var lost []string
	for i := range held {
		c := &held[i]
		sc := schedules[c.fire.ScheduleID]
		c.retry, c.keep, c.pauseAfter = sc.Retry, sc.Keep.orDefault(), sc.PauseAfter
		if jobs[i] = c.instead(claims[i].Lapsed, exact); jobs[i] != nil {
			continue
		}
		if c.begin(claims[i].Lapsed, now) || c.handler.Resumes {
			starts = append(starts, Change{Lease: c.lease, Fire: c.fire})
		}
		jobs[i] = func(ctx context.Context) error {
			if slices.Contains(lost, c.fire.ID) {
				return nil
			}
			return c.attempt(ctx)
		}
	}
	if len(starts) > 0 {
		lost, err = s.cfg.Stores.Fires.Save(ctx, starts)
	}
	return jobs, err
}

// instead returns what must be done with a fire in place of an attempt, if anything.
func (c *claimed) instead(lapsed bool, now time.Time) durable.Job {
	fail := func(err error) durable.Job {
		return func(ctx context.Context) error { return c.conclude(ctx, nil, err) }
	}
	switch f := &c.fire; {
	case f.ID == "": // Its schedule has just been removed.
		return func(context.Context) error { return nil }
	case f.Status.Ended():
		return c.settle
	case c.handler.Run == nil: // It has no kind, since it cannot be read.
		return fail(Permanent(errors.New(f.Error)))
	case f.Status == Running && f.ReadyAt.After(now): // A stray wake must not cut a backoff short.
		return func(ctx context.Context) error {
			return c.cfg.Stores.Work.Release(context.WithoutCancel(ctx), c.lease, f.ReadyAt)
		}
	case f.Status == Running && lapsed && (!c.handler.Resumes || f.Recoveries >= maxRecoveries):
		return fail(errInterrupted)
	}
	return nil
}

// begin starts the attempt, and reports whether the store does not yet show it as running.
func (c *claimed) begin(lapsed bool, now time.Time) bool {
	f := &c.fire
	waited := f.Status != Running
	if lapsed && !waited {
		f.Recoveries++
	}
	if f.StartedAt.IsZero() {
		f.StartedAt = now
	}
	f.Status, f.Resume, f.ReadyAt = Running, false, time.Time{}
	return waited
}

func (c *claimed) attempt(held context.Context) error {
	ctx := held
	if limit := cmp.Or(c.fire.Job.Timeout, time.Hour); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = durable.WithTimeout(held, c.cfg.Clock, limit, limit)
		defer cancel()
	}
	if c.cfg.Sink != nil {
		c.cfg.Sink.Emit(ctx, c.lastStart.next(NoticeFireStarted, &c.fire, c.now()))
	}
	a := Attempt{c.fire, work.Parent{Lease: c.lease, Key: c.fire.ID + "/" + strconv.Itoa(c.fire.Attempts)}}
	output, err := durable.Call(ctx, c.cfg.Clock, c.cfg.Logger, func(ctx context.Context) (json.RawMessage, error) {
		return c.handler.Run(ctx, a)
	})
	if c.handler.Settle == nil {
		c.worker.Vacate(c.lease)
	}
	if bad := checkPayload(output); bad != nil {
		output, err = nil, cmp.Or(err, Permanent(fmt.Errorf("the handler's output %w", bad)))
	}
	if err != nil && err == ctx.Err() { //nolint:errorlint // Only the bare error says less than the cause.
		err = context.Cause(ctx)
	}
	if _, waits := errors.AsType[*work.Wait](err); err != nil && !waits && durable.HandedOver(ctx) {
		if err = errInterrupted; c.handler.Resumes {
			c.fire.Status, c.fire.Resume, c.fire.ReadyAt = Pending, true, time.Time{}
			return c.save(held, "", time.Time{})
		}
	}
	return c.conclude(held, output, err)
}

// conclude applies the rules of waiting and retrying to the result of an attempt.
func (c *claimed) conclude(ctx context.Context, output json.RawMessage, err error) error {
	f, now := &c.fire, c.now()
	if wait, ok := errors.AsType[*work.Wait](err); ok {
		f.Status, f.Resume, f.ReadyAt, f.Output = Waiting, true, wait.Until, output
		if wait.Until.IsZero() || wait.Until.After(endOfTime()) {
			f.ReadyAt = endOfTime()
		}
		return c.save(ctx, EventFireWaiting, now)
	}
	f.Status, f.Output, f.Error = Completed, output, ""
	if err != nil {
		text := err.Error()
		f.Status, f.Error = Failed, strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "")
		_, permanent := errors.AsType[permanentError](err)
		if retry := c.retry; !permanent && f.Attempts < retry.Attempts {
			f.Status, f.Resume, f.Recoveries, f.ReadyAt = Pending, false, 0, now.Add(retry.pause(f.Attempts))
			return c.save(ctx, EventFireRetry, now)
		}
	}

	f.FinishedAt, f.ReadyAt, f.Resume = now, time.Time{}, false
	if err := c.save(ctx, EventFireEnded, now); err != nil {
		return err
	}
	if f.Status == Failed && c.pauseAfter > 0 {
		c.pauseIfWorn(ctx)
	}
	if c.handler.Settle != nil {
		return c.settle(ctx)
	}
	return nil
}

// endOfTime is the deadline of a wait that has none. Later years cannot be written as JSON.
func endOfTime() time.Time { return time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC) }

func (r Retry) pause(failures int) time.Duration {
	initial := cmp.Or(r.Initial, time.Minute)
	return backoff.Policy{Kind: backoff.Kind(cmp.Or(r.Backoff, Exponential)), Initial: initial, Max: cmp.Or(r.Max, max(initial, time.Hour))}.Delay(failures)
}

// pauseIfWorn pauses the schedule now. Should that fail, its next advance does so.
func (c *claimed) pauseIfWorn(ctx context.Context) {
	_, err := c.changeOne(ctx, c.fire.ScheduleID, func(sc *Schedule, _ time.Time) (string, error) {
		if !sc.worn() {
			return "", nil
		}
		return sc.pause(), nil
	})
	if err != nil {
		c.cfg.Logger.WarnContext(ctx, "schedule was not paused yet", "schedule", c.fire.ScheduleID, "error", err)
	}
}

// settle does what follows from an ended fire, and then takes it out of the
// queue. If that fails, the lease lapses and the next holder tries again.
func (c *claimed) settle(held context.Context) error {
	if c.handler.Settle != nil {
		ctx, cancel := durable.WithTimeout(held, c.cfg.Clock, settleTimeout, settleTimeout)
		defer cancel()
		_, err := durable.Call(ctx, c.cfg.Clock, c.cfg.Logger, func(ctx context.Context) (struct{}, error) {
			return struct{}{}, c.handler.Settle(ctx, c.fire)
		})
		if err != nil {
			return fmt.Errorf("settle: %w", err)
		}
	}
	return c.save(held, "", time.Time{})
}

// save stores the fire as it stands, with an event of the given type if there is
// one, trying until it has or the worker stops. It returns [work.ErrLeaseLost] if
// the fire is another's by now, or is gone.
func (c *claimed) save(ctx context.Context, eventType string, at time.Time) error {
	var events []event.Event
	if eventType != "" {
		events = []event.Event{c.lastOutcome.next(eventType, &c.fire, at)}
	}
	ends := eventType == EventFireEnded
	pauses := backoff.Policy{Kind: backoff.Exponential, Initial: 100 * time.Millisecond, Max: 5 * time.Second}
	for failures := 1; ; failures++ {
		err := c.saver.save(ctx, c.fire.ID, func(ch *Change) {
			ch.Lease, ch.Fire, ch.Keep, ch.Events = c.lease, c.fire, c.keep, events
			ch.Ends, ch.Unsettled = ends, ends && c.handler.Settle != nil
		})
		if err == nil {
			event.Emit(ctx, c.cfg.Sink, events...)
			return nil
		}
		if errors.Is(err, work.ErrLeaseLost) || c.life.Err() != nil {
			return fmt.Errorf("store that it is %s: %w", c.fire.Status, err)
		}
		c.cfg.Logger.ErrorContext(ctx, "fire was not stored; trying again", "fire", c.fire.ID, "error", err)
		_ = clock.Sleep(c.life, c.cfg.Clock, pauses.Delay(failures)) // If cut short, it makes one last try.
	}
}
