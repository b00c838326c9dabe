package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/steward/steward/internal/field"
	"github.com/steward/steward/internal/paging"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

// GetRun returns a run, or [store.ErrNotFound]. Here, as wherever the engine returns
// a run or its steps, an input with "format: password" is hidden.
func (e *Engine) GetRun(ctx context.Context, runID string) (Run, error) {
	run, err := e.cfg.Stores.Runs.Get(ctx, runID)
	return run.shown(), err
}

// ListRuns returns a page of runs, newest first.
func (e *Engine) ListRuns(ctx context.Context, q RunQuery) (store.Page[Run], error) {
	if err := field.OneOf("status", cmp.Or(q.Status, Pending), Pending, Running, Waiting, Completed, Failed, Cancelled); err != nil {
		return store.Page[Run]{}, err
	}
	owned := func(r Run) bool { return q.Owner == "" || r.Owner == q.Owner }
	return paging.Where(ctx, q.Paging, owned, func(ctx context.Context, p store.Paging) (store.Page[Run], error) {
		q.Paging = p
		page, err := e.cfg.Stores.Runs.List(ctx, q)
		for i, run := range page.Items {
			page.Items[i] = run.shown()
		}
		return page, err
	})
}

// Steps returns what a run has done so far, in the order in which it was last stored.
func (e *Engine) Steps(ctx context.Context, runID string) ([]Step, error) {
	steps, err := e.storedSteps(ctx, runID)
	if err != nil || len(steps) == 0 {
		return steps, err
	}
	run, err := e.cfg.Stores.Runs.Get(ctx, runID)
	if err != nil {
		return nil, err
	}

	h := run.hider()
	for i, s := range steps {
		steps[i].Output, steps[i].Failure = h.HideJSON(s.Output), s.Failure.shown(h)
	}
	return steps, nil
}

func (e *Engine) storedSteps(ctx context.Context, runID string) ([]Step, error) {
	steps, err := e.cfg.Stores.Journal.Steps(ctx, runID)
	slices.SortFunc(steps, func(a, b Step) int { return cmp.Compare(a.Seq, b.Seq) })
	return steps, err
}

// Prune removes the runs that ended before r.Before, and counts them.
func (e *Engine) Prune(ctx context.Context, r store.Retention) (int, error) {
	return e.cfg.Stores.Runs.Prune(ctx, r)
}

// Cancel stops a run, which then compensates and runs its final steps. It does
// that work itself if the run is waiting, stands alone and is no other group's. Otherwise whoever
// executes the run does, and hears of it within a second; the run that Cancel
// returns has then not ended yet. A repeat does nothing. It returns
// [store.ErrConflict] if the run has completed or failed.
func (e *Engine) Cancel(ctx context.Context, runID string) (Run, error) {
	run, err := e.RequestCancel(ctx, runID)
	if err != nil || e.groups().Check(runID, run.Checkpoint.Group) != nil {
		return run, err
	}
	run, err = e.await(ctx, runID, func(Run) bool { return true })
	switch {
	case run.Status == Completed || run.Status == Failed:
		return run, run.tooLate()
	case run.Status == Cancelled || errors.As(err, new(*work.Wait)):
		return run, nil
	}
	return run, err
}

// RequestCancel is like [Engine.Cancel], but leaves all the work to whoever
// executes the run, or to a [Worker].
func (e *Engine) RequestCancel(ctx context.Context, runID string) (Run, error) {
	err := e.cfg.Stores.Journal.Signal(ctx, runID, Signal{Cancel: true, At: e.now()})
	if err != nil && !errors.Is(err, store.ErrConflict) {
		return Run{}, err
	}
	if x, ok := e.active.Load(runID); ok {
		x.(*execution).cancel(ErrCancelled)
	}
	run, err := e.GetRun(ctx, runID)
	if run.Status == Completed || run.Status == Failed {
		err = run.tooLate()
	}
	return run, err
}

func (r Run) tooLate() error {
	return fmt.Errorf("run %s has %s already: %w", r.ID, r.Status, store.ErrConflict)
}
