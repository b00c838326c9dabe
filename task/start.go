package task

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"

	"github.com/steward/steward/internal/id"
	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/task/template"
)

// Request asks for a run. Only TaskID is required.
type Request struct {
	TaskID string
	// Inputs is anything that encodes as a JSON object: a map, a struct or a
	// [json.RawMessage]. Nil means none.
	Inputs any
	// Key makes the request idempotent. A second request for the same task
	// with the same key gets the first one's run, or [store.ErrConflict] if its
	// inputs differ.
	Key string

	Dir       string // Where tools work and grants hold; empty means the guard's directory.
	Principal string // On whose behalf calls are made; empty means "task:" and the id.
	// Ceiling caps the run's grants at those of its creator. A run that is
	// started from within another's tool call is capped without it.
	Ceiling *permission.Grants
	// Parent places the run inside other durable work, whose lease it writes
	// under and whose key it takes. Nil means that it stands alone.
	Parent *work.Parent
}

var errNoAgent = errors.New("no model is configured, so no task can be run here")

// Run executes a task and returns when the run ends or waits. The error is nil
// only if the run completed. Otherwise it is, with the stored run:
//   - [ErrFailed], wrapping the cause;
//   - [ErrCancelled], also when ctx ends;
//   - a [work.Wait], when the run waits for an approval.
//
// Bad inputs give an [invalid.Error], and no run is made.
func (s *Service) Run(ctx context.Context, req Request) (Run, error) {
	if s.cfg.Agent == nil {
		return Run{}, errNoAgent
	}
	t, c, err := s.prepare(ctx, req)
	if err != nil {
		return Run{}, err
	}
	c.Run.Status, c.Run.StartedAt = Running, c.Run.CreatedAt
	run, lease, err := s.create(ctx, t, c, EventRunStarted)
	switch {
	case err != nil:
		return Run{}, err
	case run.ID != c.Run.ID && req.Parent != nil:
		return s.resume(ctx, run.ID, req.Parent.Lease)
	case run.ID != c.Run.ID:
		return s.Resume(ctx, run.ID)
	case req.Parent == nil:
		var drop func()
		ctx, drop = s.keeper.Hold(ctx, lease)
		defer drop()
	}
	return s.newSession(t, run, lease, c.Messages).execute(ctx)
}

// Start stores a pending run and returns it at once. A [Worker], in any
// process, executes it.
func (s *Service) Start(ctx context.Context, req Request) (Run, error) {
	if req.Parent != nil {
		return Run{}, invalid.Field("parent", "executes its own runs: call Run")
	}
	t, c, err := s.prepare(ctx, req)
	if err != nil {
		return Run{}, err
	}
	run, _, err := s.create(ctx, t, c, EventRunQueued)
	s.worker.inner.Bell.Ring()
	return run, err
}

// Check returns the error with which req would be refused now, or nil. It stores nothing.
func (s *Service) Check(ctx context.Context, req Request) error {
	t, _, err := s.prepare(ctx, req)
	if err != nil {
		return err
	}
	return t.runnable()
}

// Resume sees a stored run through until it ends or waits, and returns as
// [Service.Run] does. It executes the run if that is ready and stands alone, and
// otherwise watches whoever does.
func (s *Service) Resume(ctx context.Context, runID string) (Run, error) {
	for {
		run, err := s.GetRun(ctx, runID)
		if err != nil {
			return Run{}, err
		}
		if !run.Status.Ended() && run.outermost() && s.cfg.Agent != nil {
			claims, err := s.keeper.Claim(ctx, work.ClaimRequest{Unit: runID})
			if err != nil {
				return run, err
			}
			if len(claims) > 0 {
				ctx, drop := s.keeper.Hold(ctx, claims[0].Lease)
				defer drop()
				return s.resume(ctx, runID, claims[0].Lease)
			}
		}
		if run.Status.Ended() || run.Status == Waiting {
			return run, run.err()
		}
		if err := clock.Sleep(ctx, s.cfg.Clock, pollInterval); err != nil {
			return run, err
		}
	}
}

// resume goes on with a stored run under a lease that the caller holds.
func (s *Service) resume(ctx context.Context, runID string, lease work.Lease) (Run, error) {
	run, err := s.GetRun(ctx, runID)
	if err != nil {
		return Run{}, err
	}
	if run.Status.Ended() {
		return run, run.err()
	}
	if run.Checkpoint.Unit != lease.Unit {
		return Run{}, fmt.Errorf("key %q belongs to run %s, outside %s: %w", run.Key, run.ID, lease.Unit, store.ErrConflict)
	}
	t, err := s.GetRevision(ctx, run.TaskID, run.Revision)
	if err != nil {
		return run, err
	}
	messages, err := s.Transcript(ctx, runID)
	if err != nil {
		return run, err
	}
	return s.newSession(t, run, lease, messages).resume(ctx)
}

// prepare checks a request, and returns the pending run that it asks for.
func (s *Service) prepare(ctx context.Context, req Request) (Task, Change, error) {
	if req.TaskID == "" {
		return Task{}, Change{}, invalid.Field("task_id", "is empty")
	}
	t, err := s.Get(ctx, req.TaskID)
	if err != nil {
		return Task{}, Change{}, err
	}
	now := s.now()
	run := Run{
		ID: id.New("run", now), TaskID: t.ID, Revision: t.Revision, ThreadID: id.New("thread", now),
		Scope: Scope(t.ID), Principal: cmp.Or(req.Principal, Scope(t.ID)), Key: req.Key, Dir: req.Dir,
		Status: Pending, Denied: []Denial{}, CreatedAt: now,
	}
	run.Checkpoint = Checkpoint{Unit: run.ID, Ceiling: cmp.Or(permission.GrantsFrom(ctx), req.Ceiling)}
	if !filepath.IsAbs(run.Dir) {
		run.Dir = filepath.Join(s.cfg.Guard.Dir(), run.Dir)
	}
	var lease work.Lease
	if p := req.Parent; p != nil {
		lease, run.Key, run.Checkpoint.Unit = p.Lease, p.Key, p.Lease.Unit
	}

	var bad invalid.Error
	bad.Merge("key", checkName(run.Key))
	bad.Merge("principal", checkName(run.Principal))
	if req.Parent != nil && run.Key == "" {
		bad.Add("parent.key", "is empty, so recovery could not find the run")
	}
	rendered, err := s.render(t.Definition, req.Inputs)
	bad.Merge("", err)
	run.Inputs = rendered.Inputs
	return t, Change{Lease: lease, Run: run, Messages: []llm.Message{llm.User(rendered.Text)}}, bad.Err()
}

func (s *Service) render(d Definition, inputs any) (template.Rendered, error) {
	tmpl, err := s.template(d)
	if err != nil {
		return template.Rendered{}, err
	}
	raw, err := jsonx.Marshal(inputs)
	if err != nil {
		return template.Rendered{}, invalid.Field("inputs", "cannot be written as JSON: %v", err)
	}
	if string(raw) == "null" {
		raw = nil
	}
	return tmpl.Render(raw)
}

func (t Task) runnable() error {
	if t.Status == Archived {
		return fmt.Errorf("task %q is archived: %w", t.ID, store.ErrConflict)
	}
	return nil
}

// create stores a new run, or finds the one that has its key.
func (s *Service) create(ctx context.Context, t Task, c Change, eventType string) (Run, work.Lease, error) {
	if err := cmp.Or(context.Cause(ctx), t.runnable()); err != nil {
		return Run{}, work.Lease{}, err
	}
	c.Events = []event.Event{runEvent(eventType, c.Run, c.Run.CreatedAt)}
	run, lease, err := s.cfg.Stores.Runs.Create(context.WithoutCancel(ctx), c, s.keeper.Term())
	switch {
	case err != nil:
		return Run{}, work.Lease{}, err
	case run.ID == c.Run.ID:
		event.Emit(ctx, s.cfg.Sink, c.Events...)
	case run.Revision == c.Run.Revision && !sameJSON(run.Inputs, c.Run.Inputs):
		return Run{}, work.Lease{}, fmt.Errorf("key %q was used for run %s, with other inputs: %w", run.Key, run.ID, store.ErrConflict)
	}
	return run, lease, nil
}

// sameJSON compares two documents, ignoring spacing and the order of keys.
func sameJSON(a, b json.RawMessage) bool {
	decode := func(raw json.RawMessage) (v any) {
		dec := json.NewDecoder(bytes.NewReader(raw))
		dec.UseNumber()
		_ = dec.Decode(&v) // Both were validated as inputs.
		return v
	}
	return reflect.DeepEqual(decode(a), decode(b))
}
