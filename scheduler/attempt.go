package scheduler

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/zone"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/trace"
	"github.com/steward/steward/port/work"
)

const (
	// maxRecoveries stops an attempt that kills every process that takes it.
	maxRecoveries = 10
	settleTimeout = time.Minute
)

var (
	errInterrupted = errors.New("interrupted: its process died or stopped, and the attempt may have had its effect")
	errSettling    = errors.New("it has ended, and is not yet settled")
	errBackingOff  = errors.New("it was woken before its retry is due")
)

// claimed is a fire that this process holds, as a [durable.Unit].
type claimed struct {
	*Scheduler
	lease   work.Lease
	fire    Fire
	handler Handler
	// The schedule's rules, or the defaults if it cannot be read.
	retry      Retry
	keep       Keep
	pauseAfter int
	zone       string // In which its work takes the date; empty if its times are of no zone.

	resumed  bool  // Whether an earlier claim began the attempt.
	obstacle error // Why no attempt is made, if none is.
	output   json.RawMessage
}

// open reads claimed fires. The claim itself has recorded that an attempt
// starts (see [Fire.Claimed]), so only one that may be resumed needs a write.
func (s *Scheduler) open(ctx context.Context, claims []work.Claim) ([]durable.Unit, error) {
	held, err := s.read(ctx, claims)
	if err != nil {
		return nil, err
	}

	now, exact := s.now(), s.cfg.Clock.Now()
	units := make([]durable.Unit, len(claims))
	var starts []Change
	for i := range held {
		c := &held[i]
		units[i] = c
		c.obstacle = c.findObstacle(claims[i].Lapsed, exact)
		if c.obstacle != nil {
			continue
		}
		waited := c.fire.Status != Running
		c.resumed = waited || claims[i].Lapsed
		c.fire = c.fire.begun(claims[i].Lapsed, now)
		if waited || c.handler.Resumes {
			starts = append(starts, Change{Lease: c.lease, Fire: c.fire})
		}
	}
	if len(starts) == 0 {
		return units, nil
	}

	var lost []string
	err = durable.Store(ctx, func(ctx context.Context, _ bool) (err error) {
		lost, err = s.cfg.Stores.Fires.Save(ctx, starts)
		return err
	})
	for i := range held {
		if slices.Contains(lost, held[i].fire.ID) {
			held[i].obstacle = work.ErrLeaseLost
		}
	}
	return units, err
}

func (s *Scheduler) read(ctx context.Context, claims []work.Claim) ([]claimed, error) {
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
		held[i] = claimed{Scheduler: s, lease: claim.Lease, fire: f, handler: s.cfg.Handlers[f.Job.Kind]}
		ids[i] = f.ScheduleID
	}
	slices.Sort(ids)
	schedules, err := s.cfg.Stores.Schedules.Get(ctx, slices.Compact(ids))
	for i := range held {
		sc := schedules[held[i].fire.ScheduleID]
		held[i].retry = sc.Retry
		held[i].keep = sc.Keep.orDefault()
		held[i].pauseAfter = sc.PauseAfter
		held[i].zone = sc.When.zoneName()
	}
	return held, err
}

func (c *claimed) findObstacle(lapsed bool, now time.Time) error {
	switch f := &c.fire; {
	case f.ID == "": // Its schedule has just been removed.
		return work.ErrLeaseLost
	case f.Status.Ended():
		return errSettling
	case c.handler.Run == nil: // It has no kind, since it cannot be read.
		return Permanent(errors.New(f.Error))
	case f.Status == Running && f.ReadyAt.After(now):
		return errBackingOff
	case f.Status == Running && lapsed && (!c.handler.Resumes || f.Recoveries >= maxRecoveries):
		return errInterrupted
	}
	return nil
}

// Work makes the attempt.
func (c *claimed) Work(ctx context.Context) error {
	if c.obstacle != nil {
		return c.obstacle
	}
	if c.cfg.Tracer == nil {
		return c.attempt(ctx)
	}

	f := &c.fire
	span := trace.Span{Kind: trace.Fire, Name: f.ScheduleID, ID: f.ID}
	if f.Attempts == 1 && !c.resumed {
		span.Late = max(c.now().Sub(f.ScheduledAt), time.Nanosecond)
	}
	ctx, end := c.cfg.Tracer.Start(c.cfg.Tracer.Unpack(ctx, f.Carried), span)
	err := c.attempt(ctx)
	end(trace.End{Err: err})
	return err
}

func (c *claimed) attempt(ctx context.Context) error {
	ctx = zone.With(ctx, c.zone)
	if limit := cmp.Or(c.fire.Job.Timeout, time.Hour); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = durable.WithTimeout(ctx, c.cfg.Clock, limit, limit)
		defer cancel()
	}
	if c.cfg.Sink != nil {
		c.cfg.Sink.Emit(ctx, c.lastStart.next(NoticeFireStarted, &c.fire, c.now()))
	}

	a := Attempt{c.fire, work.Parent{Lease: c.lease, Key: c.fire.AttemptKey(c.fire.Attempts)}}
	for n := c.fire.Attempts - 1; n > 0; n-- {
		a.Parent.Earlier = append(a.Parent.Earlier, c.fire.AttemptKey(n))
	}
	output, err := durable.Call(ctx, c.cfg.Clock, c.cfg.Logger, func(ctx context.Context) (json.RawMessage, error) {
		return c.handler.Run(ctx, a)
	})
	if c.handler.Settle == nil {
		c.runner.Vacate(c.lease)
	}

	if bad := checkPayload(output); bad != nil {
		return cmp.Or(err, Permanent(fmt.Errorf("the handler's output %w", bad)))
	}
	c.output = output
	if err != nil && err == ctx.Err() { //nolint:errorlint // Only the bare error says less than the cause.
		return context.Cause(ctx)
	}
	if !c.handler.Resumes && errors.Is(err, work.ErrNotStored) {
		return durable.Opaque(err) // There is nothing to go on from.
	}
	return err
}

// AttemptKey returns the key of the run that an attempt starts, counted from 1.
func (f Fire) AttemptKey(n int) string { return f.ID + "/" + strconv.Itoa(n) }

// End stores the outcome, and does what follows from a fire that has ended.
func (c *claimed) End(ctx context.Context, o durable.Outcome) error {
	switch {
	case errors.Is(c.obstacle, errSettling):
		return c.settle(ctx)
	case errors.Is(c.obstacle, errBackingOff):
		return c.cfg.Stores.Work.Release(context.WithoutCancel(ctx), c.lease, c.fire.ReadyAt)
	}

	now := c.now()
	var eventType string
	switch {
	case o.HandedBack() && c.handler.Resumes:
		c.fire, eventType = c.fire.handedBack()
	case o.HandedBack():
		c.fire, eventType = c.fire.attempted(c.output, errInterrupted, c.retry, now)
	case o.End == durable.Waits:
		c.fire, eventType = c.fire.parked(c.output, o.Until)
	default:
		c.fire, eventType = c.fire.attempted(c.output, o.Err, c.retry, now)
	}
	if err := c.save(ctx, eventType, now); err != nil {
		return err
	}

	if c.fire.Status == Failed {
		c.afterFailure(ctx, o.Err)
	}
	if c.fire.Status.Ended() && c.handler.Settle != nil {
		return c.settle(ctx)
	}
	return nil
}

// Close has nothing to let go of.
func (*claimed) Close(context.Context) {}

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

// save stores the fire as it stands, with an event of the given type if there is one.
func (c *claimed) save(ctx context.Context, eventType string, at time.Time) error {
	var events []event.Event
	if eventType != "" {
		events = []event.Event{c.lastOutcome.next(eventType, &c.fire, at)}
	}
	ends := eventType == EventFireEnded

	err := durable.Store(ctx, func(ctx context.Context, again bool) error {
		if again && ends { // An end that has committed must not be counted and logged twice.
			stored, err := c.cfg.Stores.Fires.Get(ctx, []string{c.fire.ID})
			if err != nil || stored[c.fire.ID].FinishedAt.Equal(c.fire.FinishedAt) {
				return err
			}
		}
		return c.saver.save(ctx, c.fire.ID, func(ch *Change) {
			*ch = Change{Lease: c.lease, Fire: c.fire, Keep: c.keep, Events: events, Ends: ends, Unsettled: ends && c.handler.Settle != nil}
		})
	})
	if err != nil {
		return fmt.Errorf("store that it is %s: %w", c.fire.Status, err)
	}
	event.Emit(ctx, c.cfg.Sink, events...)
	return nil
}
