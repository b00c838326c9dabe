package task

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
)

// maxRecoveries stops a run that kills every process that takes it.
const maxRecoveries = 5

var (
	errInterrupted = errors.New("interrupted")
	errEnded       = errors.New("the run has ended")
)

// resume marks a stored run as running, and executes it.
func (s *Session) resume(ctx context.Context) (Run, error) {
	eventType := EventRunResumed
	if s.run.Status == Running {
		s.run.Checkpoint.Recoveries++
	} else if s.run.StartedAt.IsZero() {
		eventType, s.run.StartedAt = EventRunStarted, s.svc.now()
	}
	s.run.Status, s.run.WaitUntil = Running, time.Time{}
	var err error
	if s.opening, err = s.save(ctx, eventType); err != nil {
		return s.reload(ctx, err)
	}
	return s.execute(ctx)
}

// execute drives a running run until it ends, waits or is handed over, and
// stores which.
func (s *Session) execute(caller context.Context) (Run, error) {
	cfg := s.svc.cfg
	left := s.limits.Timeout - time.Duration(s.run.Checkpoint.ActiveMS)*time.Millisecond
	ctx, stopTimer := durable.WithTimeout(caller, cfg.Clock, left, s.limits.Timeout)
	defer stopTimer()
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	defer s.cancel(errEnded)

	unregister := s.register()
	ans, cause := s.attempt(s.ctx)
	run, events, err := s.finish(caller, ans, cause)
	unregister() // First, so that a sink may cancel or delete without waiting for itself.
	event.Emit(caller, cfg.Sink, events...)
	return run, err
}

// attempt works on the run under its grants, and returns why the work ended.
func (s *Session) attempt(ctx context.Context) (_ answer, err error) {
	cfg := s.svc.cfg
	s.guard, err = cfg.Guard.Open(permission.Caller{
		Principal: s.run.Principal, RunID: s.id, Scope: s.run.Scope, Lease: s.lease, Unattended: s.task.Unattended,
		Grants: &permission.Grants{Dir: s.run.Dir, Allow: s.task.Allow, Tools: s.task.RequiredTools, Within: s.run.Checkpoint.Ceiling},
	})
	if err != nil {
		return answer{}, err
	}
	stopWatching := durable.Background(ctx, s.watch)
	ans, err := durable.Call(ctx, cfg.Clock, cfg.Logger, s.work)
	stopWatching()
	s.guard.Close()

	if halted := s.Err(); halted != nil {
		err = halted
	} else if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return ans, err
}

// register makes the session reachable for cancellation.
func (s *Session) register() (unregister func()) {
	s.svc.mu.Lock()
	defer s.svc.mu.Unlock()
	s.svc.active[s.id] = s
	return func() {
		s.svc.mu.Lock()
		defer s.svc.mu.Unlock()
		if s.svc.active[s.id] == s {
			delete(s.svc.active, s.id)
		}
		close(s.done)
	}
}

// watch stops the work when another process cancels or deletes the run.
func (s *Session) watch(ctx context.Context) {
	for clock.Sleep(ctx, s.svc.cfg.Clock, time.Second) == nil {
		if run, err := s.svc.GetRun(ctx, s.id); run.Status.Ended() || errors.Is(err, store.ErrNotFound) {
			s.cancel(work.ErrLeaseLost)
		}
	}
}

// work answers the calls that an earlier worker left open, then lets the agent go on.
func (s *Session) work(ctx context.Context) (answer, error) {
	event.Emit(ctx, s.svc.cfg.Sink, s.opening...)
	s.mu.Lock()
	run, open := s.run, s.openCalls()
	s.mu.Unlock()
	if run.Checkpoint.Recoveries > maxRecoveries {
		return answer{}, fmt.Errorf("%w more than the limit of %d times", errInterrupted, maxRecoveries)
	}
	if run.InFlight != nil {
		specs, err := s.Tools(ctx)
		if err != nil {
			return answer{}, fmt.Errorf("list tools: %w", err)
		}
		if !slices.ContainsFunc(specs, func(t tool.Spec) bool { return t.Name == run.InFlight.Name && t.Idempotent }) {
			return answer{}, errInterrupted
		}
	}
	for _, call := range open {
		_, _ = s.dispatch(ctx, call) // A failed call is in the transcript.
		if err := s.Err(); err != nil {
			return answer{}, err
		}
	}
	s.recall(ctx)
	ans, err := s.converse(ctx)
	if err == nil {
		s.remember(ctx, ans.text)
	}
	return ans, err
}

// finish stores what became of the run, given the error that ended the work.
// A store that fails is tried for some seconds; after that the lease lapses, and
// the run is recovered as from a crash.
func (s *Session) finish(caller context.Context, ans answer, cause error) (Run, []event.Event, error) {
	s.mu.Lock()
	asked := s.run.ApprovalID != ""
	eventType, runErr := s.conclude(caller, ans, cause)
	var events []event.Event
	err := cause
	if !errors.Is(cause, work.ErrLeaseLost) {
		events, err = s.save(caller, eventType)
	}
	for _, pause := range []time.Duration{0, 100 * time.Millisecond, 900 * time.Millisecond, 4 * time.Second} {
		if err == nil || errors.Is(err, work.ErrLeaseLost) {
			break
		}
		time.Sleep(pause) // The store recovers in real time, whatever the service's clock.
		events, err = s.save(caller, eventType)
	}
	run := s.run
	s.closed = true // An agent that outlives its run can do nothing more.
	_ = s.halt(errEnded)
	s.mu.Unlock()

	if err != nil {
		run, err = s.reload(caller, err)
		return run, nil, err
	}
	if asked && run.Status.Ended() {
		s.svc.withdraw(caller, s.id)
	}
	return run, events, runErr
}

// conclude sets the run's state from the cause, and returns the type of its
// event and the error for the caller. The caller holds s.mu.
func (s *Session) conclude(caller context.Context, ans answer, cause error) (string, error) {
	now := s.svc.now()
	wait, waiting := errors.AsType[*permission.WaitError](cause)
	switch {
	case cause == nil:
		s.run = s.run.End(Completed, "", now)
		s.run.Output, s.run.Data = ans.text, ans.data
		return EventRunCompleted, nil
	case waiting:
		s.run.Status, s.run.ApprovalID, s.run.WaitUntil = Waiting, wait.Approval.ID, wait.Approval.ExpiresAt
		return EventRunWaiting, s.run.err()
	case errors.Is(cause, work.ErrStopping):
		s.run.Status = Pending
		return EventRunQueued, cause
	case errors.Is(cause, ErrCancelled):
		s.run = s.run.End(Cancelled, "cancelled", now)
		return EventRunCompleted, ErrCancelled
	case caller.Err() != nil && errors.Is(cause, context.Cause(caller)) && !errors.Is(cause, context.DeadlineExceeded):
		s.run = s.run.End(Cancelled, "cancelled: "+cause.Error(), now)
		return EventRunCompleted, fmt.Errorf("%w: %w", ErrCancelled, cause)
	default:
		s.run = s.run.End(Failed, cause.Error(), now)
		s.run.Output = ans.text
		return EventRunCompleted, &failure{s.run.err(), cause}
	}
}

// failure reads as the stored error does, and unwraps to the cause as well.
type failure struct {
	error
	cause error
}

func (f *failure) Unwrap() []error { return []error{f.error, f.cause} }

// reload reports the run as the store has it, after this worker could not write.
func (s *Session) reload(ctx context.Context, cause error) (Run, error) {
	run, err := s.svc.GetRun(context.WithoutCancel(ctx), s.id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return s.Run().End(Cancelled, taskDeleted, s.svc.now()), ErrCancelled
	case err != nil:
		return Run{ID: s.id, TaskID: s.task.ID, Status: Running}, cause
	case run.Status.Ended():
		return run, run.err()
	}
	return run, cause
}
