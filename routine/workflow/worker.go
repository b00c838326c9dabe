package workflow

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/work"
)

// Worker goes on with the runs that stand alone and that nobody is waiting on:
// those that were approved, signalled or cancelled, whose wait is over, or
// whose process died.
type Worker struct {
	engine *Engine
	inner  *durable.Worker
}

// Worker returns the engine's worker, which does nothing until it is run.
func (e *Engine) Worker() *Worker { return e.worker }

func newWorker(e *Engine) *Worker {
	w := &Worker{engine: e}
	w.inner = &durable.Worker{
		Keeper: e.keeper, Kinds: durable.KindsFor(e.cfg.Group, workKind), Poll: pollInterval, Prepare: w.prepare, Sweep: w.endOrphans,
		Concurrency: cmp.Or(e.cfg.Concurrency, 4), Drain: cmp.Or(e.cfg.Drain, 10*time.Second),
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

func (w *Worker) prepare(_ context.Context, claims []work.Claim) (jobs []durable.Job, _ error) {
	for _, c := range claims {
		jobs = append(jobs, func(ctx context.Context) error {
			run, err := w.engine.resume(ctx, c.Unit, c.Lease)
			if run.Status.Ended() || errors.As(err, new(*work.Wait)) || durable.HandedOver(ctx) {
				return nil // The record tells what happened.
			}
			return err // The lease lapses, and the run is tried again.
		})
	}
	return jobs, nil
}

// endOrphans cancels the runs whose parent has gone. With no lease to work
// under, they can make no more calls, and so are not compensated.
func (w *Worker) endOrphans(ctx context.Context) error {
	orphans, err := w.engine.cfg.Stores.Runs.Orphans(ctx)
	errs := []error{err}
	for _, run := range orphans {
		x := &execution{Engine: w.engine, run: run}
		x.run.Failure = &Failure{Message: "the work that started it has ended, so nothing was compensated"}
		if err := x.end(ctx, Cancelled); !errors.Is(err, work.ErrLeaseLost) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
