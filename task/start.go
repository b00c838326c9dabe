package task

import (
	"context"
	"errors"
	"fmt"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

// Request asks for a run. Only TaskID is required, or Definition in its place.
type Request struct {
	TaskID string
	// Definition is a one-off prompt, which is stored with its run and is no
	// task. Its id is ignored: the run has no task id, and no memory scope.
	Definition *Definition
	// Inputs is anything that encodes as a JSON object: a map, a struct or a
	// [json.RawMessage]. Nil means none.
	Inputs any
	// Key makes the request idempotent. A second request for the same task
	// with the same key gets the first one's run, or [store.ErrConflict] if its
	// inputs differ.
	Key string

	Dir       string // Where tools work and grants hold; empty means the guard's directory.
	Principal string // On whose behalf calls are made; empty means "task:" and the id.
	// Ceiling caps the run's grants at those of its creator. A run that is
	// started from within another's tool call is capped without it.
	Ceiling *permission.Grants
	// Parent places the run inside other durable work, whose lease it writes
	// under and whose key it takes. Nil means that it stands alone.
	Parent *work.Parent
}

var errNoAgent = errors.New("no model is configured, so no task can be run here")

// Run executes a task and returns when the run ends or waits. The error is nil
// only if the run completed. Otherwise it is, with the stored run:
//   - [ErrFailed], wrapping the cause;
//   - [ErrCancelled], also when ctx ends;
//   - a [work.Wait], when the run waits for an approval.
//
// Bad inputs give an [invalid.Error], and no run is made.
func (s *Service) Run(ctx context.Context, req Request) (Run, error) {
	if s.cfg.Agent == nil {
		return Run{}, errNoAgent
	}
	run, session, err := s.create(ctx, req, Running)
	switch {
	case err != nil:
		return Run{}, err
	case session == nil && req.Parent != nil:
		return s.resume(ctx, run.ID, req.Parent.Lease)
	case session == nil:
		return s.Resume(ctx, run.ID)
	case req.Parent == nil:
		var drop func()
		ctx, drop = s.keeper.Hold(ctx, session.lease)
		defer drop()
	}
	return session.execute(ctx)
}

// Start stores a pending run and returns it at once. A [Worker], in any
// process, executes it.
func (s *Service) Start(ctx context.Context, req Request) (Run, error) {
	if req.Parent != nil {
		return Run{}, invalid.Field("parent", "executes its own runs: call Run")
	}
	run, session, err := s.create(ctx, req, Pending)
	if session != nil {
		event.Emit(ctx, s.cfg.Sink, session.opening...)
		s.worker.inner.Bell.Ring()
	}
	return run, err
}

// Check returns the error with which req would be refused now, or nil. It stores nothing.
func (s *Service) Check(ctx context.Context, req Request) error {
	_, found, err := s.byKey(ctx, req)
	if err == nil && !found {
		_, _, err = s.prepare(ctx, req)
	}
	return err
}

// Resume sees a stored run through until it ends or waits, and returns as
// [Service.Run] does. It executes the run if that is ready and stands alone, and
// otherwise watches whoever does. If only its group keeps it from executing an
// unfinished run, it returns [store.ErrConflict].
func (s *Service) Resume(ctx context.Context, runID string) (Run, error) {
	for {
		run, err := s.GetRun(ctx, runID)
		if err != nil {
			return Run{}, err
		}
		if !run.Status.Ended() && run.outermost() && s.cfg.Agent != nil {
			if err := durable.CheckGroup(s.cfg.Group, runID, run.Checkpoint.Group); err != nil {
				return run, err
			}
			claims, err := s.keeper.Claim(ctx, work.ClaimRequest{Unit: runID})
			if err != nil {
				return run, err
			}
			if len(claims) > 0 {
				ctx, drop := s.keeper.Hold(ctx, claims[0].Lease)
				defer drop()
				return s.resume(ctx, runID, claims[0].Lease)
			}
		}
		if run.Status.Ended() || run.Status == Waiting {
			return run, run.err()
		}
		if err := clock.Sleep(ctx, s.cfg.Clock, pollInterval); err != nil {
			return run, err
		}
	}
}

// resume goes on with a stored run under a lease that the caller holds.
func (s *Service) resume(ctx context.Context, runID string, lease work.Lease) (Run, error) {
	run, err := s.GetRun(ctx, runID)
	if err != nil {
		return Run{}, err
	}
	if run.Status.Ended() {
		return run, run.err()
	}
	if run.Checkpoint.Unit != lease.Unit {
		return Run{}, fmt.Errorf("key %q belongs to run %s, outside %s: %w", run.Key, run.ID, lease.Unit, store.ErrConflict)
	}
	if run.StartedAt.IsZero() && run.TaskID != "" {
		if latest, err := s.Get(ctx, run.TaskID); err != nil {
			return run, err
		} else if latest.Status == Archived {
			if run, err = s.stop(ctx, runID, "its task was archived"); err != nil {
				return run, err
			}
			return run, run.err()
		}
	}
	t, err := s.taskOf(ctx, run)
	if err != nil {
		return run, err
	}
	messages, err := s.Transcript(ctx, runID)
	if err != nil {
		return run, err
	}
	return s.newSession(t, run, lease, messages).resume(ctx)
}
