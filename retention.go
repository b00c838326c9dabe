package steward

import (
	"context"
	"errors"

	"github.com/steward/steward/port/store"
)

// Pruned counts what [Steward.Prune] removed.
type Pruned struct {
	Runs         int `json:"runs"`
	WorkflowRuns int `json:"workflow_runs"`
	Decisions    int `json:"decisions"`
	Events       int `json:"events"`
}

// Prune removes the task runs and workflow runs that ended before
// r.Before, and the decisions and events from before it. Unfinished work stays,
// however old. If one kind fails the others are still pruned, and the counts hold.
func (s *Steward) Prune(ctx context.Context, r store.Retention) (p Pruned, _ error) {
	var runs, workflows, decisions, events error
	p.Runs, runs = s.Tasks.Prune(ctx, r)
	p.WorkflowRuns, workflows = s.Workflows.Prune(ctx, r)
	p.Decisions, decisions = s.Guard.Prune(ctx, r)
	p.Events, events = s.Events.Prune(ctx, r)
	return p, errors.Join(runs, workflows, decisions, events)
}
