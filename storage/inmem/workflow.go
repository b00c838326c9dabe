package inmem

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine/workflow"
)

func newWorkflows(d *db) *workflows {
	return &workflows{db: d, journals: map[string]*journal{}, keys: map[string]bool{}}
}

type workflows struct {
	*db
	runs     table[workflow.Run]
	journals map[string]*journal
	keys     map[string]bool
}

type journal struct {
	definition json.RawMessage
	steps      map[string]workflow.Step
	signals    []workflow.Signal
}

const workflowRun = "workflow run"

func (s *workflows) Create(ctx context.Context, c workflow.Change, term work.Term) (work.Lease, error) {
	return get(ctx, s.db, func() (work.Lease, error) {
		c, err := clone(c)
		r := c.Run
		switch {
		case err != nil:
		case s.runs.find(r.ID) != nil || r.Key != "" && s.keys[r.Key]:
			err = conflict(workflowRun, r.ID)
		case r.Checkpoint.Unit == r.ID:
			c.Lease = s.enqueue(r.ID, r.WorkKind(), term.Now).lease(term)
		default:
			err = s.fence(c.Lease)
		}
		if err != nil {
			return work.Lease{}, err
		}
		s.runs.put(r.ID, r)
		s.keys[r.Key], s.journals[r.ID] = true, &journal{definition: slices.Clone(c.Definition), steps: map[string]workflow.Step{}}
		s.appendEvents(c.Events...)
		return c.Lease, nil
	})
}

func (s *workflows) Save(ctx context.Context, c workflow.Change) error {
	return s.do(ctx, func() error {
		c, err := clone(c)
		if err != nil {
			return err
		}
		r, unit := c.Run, c.Run.Checkpoint.Unit
		held := c.Lease.Unit == unit && s.fence(c.Lease) == nil || c.Lease == work.Lease{} && s.work[unit] == nil
		if old := s.runs.find(r.ID); old == nil || old.Status.Ended() || !held {
			return work.ErrLeaseLost
		}
		s.runs.put(r.ID, r)
		s.appendEvents(c.Events...)
		if c.Lease.Unit == r.ID && r.Status.Ended() {
			delete(s.work, r.ID)
		} else if c.Lease.Unit == r.ID && r.Status != workflow.Running {
			s.release(r.ID, r.WaitUntil)
		}
		return nil
	})
}

func (s *workflows) Get(ctx context.Context, id string) (workflow.Run, error) {
	return get(ctx, s.db, func() (workflow.Run, error) { return s.runs.get(workflowRun, id) })
}

func (s *workflows) List(ctx context.Context, q workflow.RunQuery) (store.Page[workflow.Run], error) {
	return get(ctx, s.db, func() (store.Page[workflow.Run], error) {
		return s.runs.page(q.Paging, func(r *workflow.Run) bool {
			return selects(q.WorkflowID, r.WorkflowID) && selects(q.Owner, r.Owner) && selects(q.Key, r.Key) && selects(q.Status, r.Status)
		})
	})
}

func (s *workflows) Orphans(ctx context.Context) ([]workflow.Run, error) {
	return get(ctx, s.db, func() (orphans []workflow.Run, _ error) {
		for r := range s.runs.all {
			if !r.Status.Ended() && s.work[r.Checkpoint.Unit] == nil {
				orphans = append(orphans, *r)
			}
		}
		return clone(orphans)
	})
}

func (s *workflows) Adopt(ctx context.Context, run workflow.Run) error {
	return s.do(ctx, func() error {
		old := s.runs.find(run.ID)
		if old == nil || old.Status.Ended() || s.work[old.Checkpoint.Unit] != nil {
			return conflict(workflowRun, run.ID)
		}
		run, err := clone(run)
		if err == nil {
			s.runs.put(run.ID, run)
			s.enqueue(run.ID, run.WorkKind(), time.UnixMilli(0))
		}
		return err
	})
}

func (s *workflows) Prune(ctx context.Context, keep store.Retention) (int, error) {
	return get(ctx, s.db, func() (int, error) {
		return s.remove(func(r *workflow.Run) bool {
			return r.Status.Ended() && r.FinishedAt.Before(keep.Before) && s.work[r.Checkpoint.Unit] == nil
		}), nil
	})
}

func (s *workflows) remove(match func(*workflow.Run) bool) int {
	return s.runs.remove(func(r *workflow.Run) bool {
		if !match(r) {
			return false
		}
		delete(s.work, r.ID)
		delete(s.journals, r.ID)
		delete(s.keys, r.Key)
		return true
	})
}

func (s *workflows) Definition(ctx context.Context, runID string) (json.RawMessage, error) {
	return get(ctx, s.db, func() (json.RawMessage, error) {
		if j := s.journals[runID]; j != nil {
			return slices.Clone(j.definition), nil
		}
		return nil, notFound(workflowRun, runID)
	})
}

func (s *workflows) Record(ctx context.Context, c workflow.StepChange) error {
	return s.do(ctx, func() error {
		j := s.journals[c.RunID]
		if j == nil || s.fence(c.Lease) != nil {
			return work.ErrLeaseLost
		}
		step, err := clone(c.Step)
		if err == nil {
			j.steps[step.Key] = step
		}
		return err
	})
}

func (s *workflows) Steps(ctx context.Context, runID string) ([]workflow.Step, error) {
	return get(ctx, s.db, func() ([]workflow.Step, error) {
		if j := s.journals[runID]; j != nil {
			return clone(slices.Collect(maps.Values(j.steps)))
		}
		return nil, nil
	})
}

func (s *workflows) Signal(ctx context.Context, runID string, signal workflow.Signal) error {
	return s.do(ctx, func() error {
		r := s.runs.find(runID)
		if r == nil {
			return notFound(workflowRun, runID)
		} else if r.Status.Ended() {
			return conflict(workflowRun, runID)
		}
		signal, err := clone(signal)
		if err == nil {
			s.journals[runID].signals = append(s.journals[runID].signals, signal)
			s.wake(r.Checkpoint.Unit)
		}
		return err
	})
}

func (s *workflows) Signals(ctx context.Context, runID string) ([]workflow.Signal, error) {
	return get(ctx, s.db, func() ([]workflow.Signal, error) {
		if j := s.journals[runID]; j != nil {
			return clone(j.signals)
		}
		return nil, nil
	})
}
