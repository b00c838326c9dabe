package steward

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/store"
)

// Pruned counts what [Steward.Prune] removed.
type Pruned struct {
	Runs         int `json:"runs"`
	WorkflowRuns int `json:"workflow_runs"`
	Routines     int `json:"routines,omitempty"` // Those whose files are gone.
	Decisions    int `json:"decisions"`
	Events       int `json:"events"`
}

// Prune removes the task runs and workflow runs that ended before
// r.Before, the routines whose files went before it, and the decisions and events
// from before it. Unfinished work stays,
// however old. If one kind fails the others are still pruned, and the counts hold.
func (s *Steward) Prune(ctx context.Context, r store.Retention) (p Pruned, _ error) {
	var runs, workflows, routines, decisions, events error
	p.Runs, runs = s.Tasks.Prune(ctx, r)
	p.WorkflowRuns, workflows = s.Workflows.Prune(ctx, r)
	p.Routines, routines = s.Routines.Prune(ctx, r)
	p.Decisions, decisions = s.Guard.Prune(ctx, r)
	p.Events, events = s.Events.Prune(ctx, r)
	return p, errors.Join(runs, workflows, routines, decisions, events)
}

const pruneEvery = time.Hour

// pruner is the background work of [Config.Retain].
type pruner struct {
	steward *Steward
	retain  time.Duration
	clock   clock.Clock
	log     *slog.Logger
}

func newPruner(s *Steward, cfg Config) *pruner {
	return &pruner{steward: s, retain: cfg.Retain, clock: clock.OrSystem(cfg.Clock), log: durable.OrSilent(cfg.Logger)}
}

func (p *pruner) Run(ctx context.Context) error {
	if p.retain == 0 {
		return nil
	}
	new(durable.Bell).Loop(ctx, p.clock, p.log, pruneEvery, func(ctx context.Context) (time.Time, error) {
		return time.Time{}, p.Tick(ctx)
	})
	return nil
}

func (p *pruner) Tick(ctx context.Context) error {
	if p.retain == 0 {
		return nil
	}
	n, err := p.steward.Prune(ctx, store.Retention{Before: p.clock.Now().Add(-p.retain)})
	if n != (Pruned{}) {
		p.log.InfoContext(ctx, "pruned", "runs", n.Runs, "workflow_runs", n.WorkflowRuns, "decisions", n.Decisions, "events", n.Events)
	}
	if err != nil {
		return fmt.Errorf("prune: %w", err)
	}
	return nil
}
