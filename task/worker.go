package task

import (
	"context"
	"errors"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/work"
)

// Worker executes the runs that nobody is waiting on: those that were started
// in the background, whose approval was answered or has expired, or whose
// process died. It also finishes interrupted deletions.
type Worker struct{ runner *durable.Runner }

// Worker returns the service's worker, which does nothing until it is run.
func (s *Service) Worker() *Worker { return &Worker{s.runner} }

// Run works until ctx ends, and then returns nil. Store errors are logged and
// tried again. Runs that outlast the drain period are left for another worker.
func (w *Worker) Run(ctx context.Context) error {
	w.runner.Run(ctx)
	return nil
}

// Tick does the work that is ready, and returns when none is left. A run that
// fails is not an error of Tick's.
func (w *Worker) Tick(ctx context.Context) error { return w.runner.Tick(ctx) }

func (s *Service) newRunner() *durable.Runner {
	cfg := durable.Config{
		Queue: s.cfg.Stores.Work, Carrier: s.cfg.Carrier, Clock: s.cfg.Clock, Logger: s.cfg.Logger,
		Lease: s.cfg.Lease, Concurrency: s.cfg.Concurrency, Drain: s.cfg.Drain,
		Open:  durable.Each(func(l work.Lease) durable.Unit { return &execution{svc: s, id: l.Unit, lease: l} }),
		Sweep: func(ctx context.Context) error { return errors.Join(s.settle(ctx), s.endOrphans(ctx)) },
	}
	if s.cfg.Agent != nil {
		cfg.Kinds = s.kinds(workKind)
	}
	return durable.NewRunner(cfg)
}

// endOrphans cancels the inner runs whose outermost unit has gone.
func (s *Service) endOrphans(ctx context.Context) error {
	orphans, err := s.cfg.Stores.Cleanup.Orphans(ctx)
	errs := []error{err}
	for _, id := range orphans {
		_, err := s.stop(ctx, id, "the work that started it has ended")
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
