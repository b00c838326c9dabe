package workflow

import (
	"context"

	"github.com/steward/steward/internal/durable"
)

// Worker goes on with the runs that stand alone and that nobody is waiting on:
// those that were approved, signalled or cancelled, whose wait is over, or
// whose process died.
type Worker struct{ runner *durable.Runner }

// Worker returns the engine's worker, which does nothing until it is run.
func (e *Engine) Worker() *Worker { return &Worker{e.runner} }

// Run works until ctx ends, and then returns nil. Store errors are logged and
// tried again. Runs that outlast the drain period are left for another worker.
func (w *Worker) Run(ctx context.Context) error {
	w.runner.Run(ctx)
	return nil
}

// Tick does the work that is ready, and returns when none is left. A run that
// fails is not an error of Tick's.
func (w *Worker) Tick(ctx context.Context) error { return w.runner.Tick(ctx) }
