package task

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/steward/steward/port/event"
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
