package sqlstore

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine/workflow"
)

func (db *DB) workflowStores() workflow.Stores {
	return workflow.Stores{Runs: workflows{db}, Journal: workflows{db}, Work: queue{db}}
}

type workflows struct{ db *DB }

// unitGone is the condition that a workflow run's unit has left the queue.
const unitGone = "NOT EXISTS (SELECT 1 FROM steward_work WHERE steward_work.unit = steward_workflow_runs.unit)"

func (s workflows) Create(ctx context.Context, ch workflow.Change, term work.Term) (lease work.Lease, err error) {
	r := ch.Run
	body, err := encode(r)
	defined, definitionErr := encode(ch.Definition)
	if err = errors.Join(err, definitionErr); err != nil {
		return lease, err
	}
	err = s.db.update(ctx, func(c conn) error {
		n, err := c.count("INSERT INTO steward_workflow_runs (id, workflow_id, run_key, unit, status, body) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
			r.ID, r.WorkflowID, sql.NullString{String: indexKey(r.Key), Valid: r.Key != ""}, r.Checkpoint.Unit, r.Status, body)
		switch {
		case err != nil:
		case n == 0:
			err = store.ErrConflict
		case r.Checkpoint.Unit == r.ID:
			lease, err = c.enqueueLeased(r.ID, r.WorkKind(), term)
		default:
			lease, err = ch.Lease, c.fence(ch.Lease)
		}
		if err != nil {
			return err
		}
		if err := c.exec("INSERT INTO steward_workflow_definitions (run_id, body) VALUES (?, ?)", r.ID, defined); err != nil {
			return err
		}
		return c.appendEvents(ch.Events...)
	})
	return lease, about(err, "workflow run", r.ID)
}

func (s workflows) Save(ctx context.Context, ch workflow.Change) error {
	r := ch.Run
	body, err := encode(r)
	if err != nil {
		return err
	}
	return s.db.update(ctx, func(c conn) (err error) {
		query := "UPDATE steward_workflow_runs SET status = ?, finished_at = ?, body = ? WHERE id = ? AND finished_at IS NULL"
		switch {
		case ch.Lease == work.Lease{}:
			query += " AND " + unitGone
		case ch.Lease.Unit != r.Checkpoint.Unit:
			err = work.ErrLeaseLost
		case r.Checkpoint.Unit != r.ID || r.Status == workflow.Running:
			err = c.fence(ch.Lease)
		case r.Status.Ended():
			err = c.dequeue(ch.Lease)
		default:
			err = c.release(ch.Lease, r.WaitUntil)
		}
		if err == nil {
			err = orLost(c.count(query, r.Status, sql.NullInt64{Int64: r.FinishedAt.UnixMilli(), Valid: r.Status.Ended()}, body, r.ID))
		}
		if err != nil {
			return err
		}
		return c.appendEvents(ch.Events...)
	})
}

func (s workflows) Get(ctx context.Context, id string) (workflow.Run, error) {
	run, err := one[workflow.Run](s.db.reader(ctx), "SELECT body FROM steward_workflow_runs WHERE id = ?", id)
	return run, about(err, "workflow run", id)
}

func (s workflows) List(ctx context.Context, q workflow.RunQuery) (store.Page[workflow.Run], error) {
	var w where
	w.equal("workflow_id", q.WorkflowID)
	w.equal("run_key", indexKey(q.Key))
	w.equal("status", string(q.Status))
	return page[workflow.Run](s.db.reader(ctx), "steward_workflow_runs", w, q.Paging)
}

func (s workflows) Orphans(ctx context.Context) ([]workflow.Run, error) {
	return many[workflow.Run](s.db.reader(ctx), "SELECT body FROM steward_workflow_runs WHERE status IN (?, ?, ?) AND "+unitGone,
		workflow.Pending, workflow.Running, workflow.Waiting)
}

func (s workflows) Prune(ctx context.Context, keep store.Retention) (int, error) {
	return s.db.pruneRuns(ctx, "steward_workflow_runs", keep.Before, "steward_workflow_definitions", "steward_workflow_steps", "steward_workflow_signals")
}

func (s workflows) Definition(ctx context.Context, runID string) (json.RawMessage, error) {
	definition, err := one[json.RawMessage](s.db.reader(ctx), "SELECT body FROM steward_workflow_definitions WHERE run_id = ?", runID)
	return definition, about(err, "workflow run", runID)
}

func (s workflows) Record(ctx context.Context, ch workflow.StepChange) error {
	body, err := encode(ch.Step)
	if err != nil {
		return err
	}
	return s.db.update(ctx, func(c conn) error {
		return orLost(c.count("INSERT INTO steward_workflow_steps (run_id, step_key, body) SELECT ?, ?, ? FROM steward_work WHERE "+held+" "+c.ForUpdate+
			" ON CONFLICT (run_id, step_key) DO UPDATE SET body = excluded.body", ch.RunID, indexKey(ch.Step.Key), body, ch.Lease.Unit, ch.Lease.Token))
	})
}

func (s workflows) Steps(ctx context.Context, runID string) ([]workflow.Step, error) {
	return many[workflow.Step](s.db.reader(ctx), "SELECT body FROM steward_workflow_steps WHERE run_id = ?", runID)
}

func (s workflows) Signal(ctx context.Context, runID string, signal workflow.Signal) error {
	body, err := encode(signal)
	if err != nil {
		return err
	}
	return about(s.db.update(ctx, func(c conn) error {
		if err := c.lockUnitOf("steward_workflow_runs", runID); err != nil {
			return err
		}
		run, err := one[workflow.Run](c, "SELECT body FROM steward_workflow_runs WHERE id = ? "+c.ForUpdate, runID)
		if err != nil {
			return err
		} else if run.Status.Ended() {
			return store.ErrConflict
		}
		if err := c.exec("INSERT INTO steward_workflow_signals (run_id, body) VALUES (?, ?)", runID, body); err != nil {
			return err
		}
		return c.wake(run.Checkpoint.Unit)
	}), "workflow run", runID)
}

func (s workflows) Signals(ctx context.Context, runID string) ([]workflow.Signal, error) {
	return many[workflow.Signal](s.db.reader(ctx), "SELECT body FROM steward_workflow_signals WHERE run_id = ? ORDER BY seq", runID)
}
