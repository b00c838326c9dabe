package task

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

// Worker executes the runs that nobody is waiting on: those that were started
// in the background, whose approval was answered or has expired, or whose
// process died. It also finishes interrupted deletions.
type Worker struct {
	svc   *Service
	inner *durable.Worker
}

// Worker returns the service's worker, which does nothing until it is run.
func (s *Service) Worker() *Worker { return s.worker }

func newWorker(s *Service) *Worker {
	w := &Worker{svc: s}
	w.inner = &durable.Worker{
		Keeper: s.keeper, Poll: pollInterval, Prepare: w.prepare, Sweep: w.sweep,
		Concurrency: cmp.Or(s.cfg.Concurrency, 4), Drain: cmp.Or(s.cfg.Drain, 10*time.Second),
	}
	if s.cfg.Agent != nil {
		w.inner.Kinds = durable.KindsFor(s.cfg.Group, workKind)
	}
	return w
}

// Run works until ctx ends, and then returns nil. Store errors are logged and
// tried again. Runs that outlast the drain period are left for another worker.
func (w *Worker) Run(ctx context.Context) error {
	w.inner.Run(ctx)
	return nil
}

// Tick does the work that is ready, and returns when none is left. A run that
// fails is not an error of Tick's.
func (w *Worker) Tick(ctx context.Context) error { return w.inner.Tick(ctx) }

func (w *Worker) prepare(_ context.Context, claims []work.Claim) ([]durable.Job, error) {
	jobs := make([]durable.Job, len(claims))
	for i, c := range claims {
		jobs[i] = func(ctx context.Context) error {
			run, err := w.svc.resume(ctx, c.Unit, c.Lease)
			if run.Status.Ended() || errors.As(err, new(*work.Wait)) || durable.HandedOver(ctx) || errors.Is(err, store.ErrNotFound) {
				return nil // The record tells what happened.
			}
			return err
		}
	}
	return jobs, nil
}

func (w *Worker) sweep(ctx context.Context) error {
	orphans, err := w.svc.cfg.Stores.Cleanup.Orphans(ctx)
	errs := []error{err, w.svc.settle(ctx)}
	for _, id := range orphans {
		_, err := w.svc.stop(ctx, id, "the work that started it has ended")
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
