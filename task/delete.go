package task

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
)

const taskDeleted = "its task was deleted"

// Delete removes tasks with their runs: all of them or, if an id is unknown,
// none. Unfinished runs are cancelled in the same transaction, each with its
// event. What others keep about the tasks is removed last; if that fails, the
// tasks stay deleted and a [Worker] tries again.
func (s *Service) Delete(ctx context.Context, ids ...string) error {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	if len(ids) == 0 {
		return nil
	}
	now := s.now()
	events := func(unfinished []Run) (all []event.Event) {
		for _, run := range unfinished {
			all = append(all, runEvent(EventRunCompleted, run.End(Cancelled, taskDeleted, now), now))
		}
		for _, id := range ids {
			all = append(all, event.New(EventDeleted, id, now, ChangeEvent{TaskID: id}))
		}
		return all
	}
	unfinished, err := s.cfg.Stores.Tasks.Delete(ctx, Deletion{IDs: ids, Events: events})
	if err != nil {
		return err
	}
	event.Emit(ctx, s.cfg.Sink, events(unfinished)...)
	runIDs := make([]string, len(unfinished))
	for i, run := range unfinished {
		runIDs[i] = run.ID
		s.withdraw(ctx, run.ID)
	}
	// Runs end before the follow-ups, which would miss what they still wrote.
	s.interrupt(ctx, runIDs...)
	return s.settle(ctx, ids...)
}

// DeleteRun removes a run with its transcript, approvals, decisions, events and what
// its task remembers of it. Its key can then be used again. It returns
// [store.ErrConflict] unless the run, and any work that it is a step of, has ended.
func (s *Service) DeleteRun(ctx context.Context, runID string) error {
	runs, ok := s.cfg.Stores.Runs.(RunDeleter)
	if !ok {
		return fmt.Errorf("this store cannot delete a run: %w", errors.ErrUnsupported)
	}
	run, err := s.GetRun(ctx, runID)
	if err != nil {
		return err
	}
	if !run.Status.Ended() {
		return fmt.Errorf("run %s is %s, so cancel it first: %w", runID, run.Status, store.ErrConflict)
	}

	// Memory goes first, since only the run says where to look.
	if memory, ok := s.cfg.Memory.(Forgetter); ok && run.TaskID != "" {
		if err := memory.Forget(ctx, run); err != nil {
			return fmt.Errorf("forget run %s: %w", runID, err)
		}
	}
	data := RunEvent{RunID: run.ID, TaskID: run.TaskID, RunStatus: run.Status}
	deleted := event.New(EventRunDeleted, run.ID, s.now(), data).For(run.Owner)
	if err := runs.Delete(ctx, runID, deleted); err != nil {
		return err
	}
	event.Emit(ctx, s.cfg.Sink, deleted)
	return nil
}

// settle does the follow-ups of deleted tasks: of the given ones, or else of all.
func (s *Service) settle(ctx context.Context, only ...string) error {
	ids, err := s.cfg.Stores.Cleanup.Unsettled(ctx)
	errs := []error{err}
	for _, id := range ids {
		if len(only) > 0 && !slices.Contains(only, id) {
			continue
		}
		err := s.cfg.Guard.Forget(ctx, Scope(id))
		if err == nil && s.cfg.OnDelete != nil {
			err = s.cfg.OnDelete(ctx, id)
		}
		if err == nil {
			err = s.cfg.Stores.Cleanup.Settle(ctx, id)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("clean up after deleted task %q: %w", id, err))
		}
	}
	return errors.Join(errs...)
}
