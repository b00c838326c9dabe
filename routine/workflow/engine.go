package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/id"
	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/task"
)

// Config configures an [Engine].
type Config struct {
	Stores Stores            // Required.
	Guard  *permission.Guard // Required. Every call and approval goes through it.
	Tasks  *task.Service     // Nil means that no workflow with an agent step can run.

	// Transforms holds the functions of transform steps, by the name that a
	// step gives as compute, or else by its id.
	Transforms map[string]Transform
	Entries    Entries // Nil means that no workflow with an entry can run.
	// Policy says whether a step under the level "policy:<ref>" must be asked
	// about. Call.Tool is empty if it calls none. Nil means that it must.
	Policy func(ctx context.Context, ref string, c Call) (ask bool, err error)
	// Roles lists, for each role that approvers may name, who has it, as in
	// [permission.Answer.By]. No workflow that names another role can run.
	Roles map[string][]string
	// Group keeps the runs that are made here for engines of the same group, such
	// as those with the same files. Empty means that any may take them.
	Group string

	Lease       time.Duration // How soon a dead process's runs are taken over; zero means 30 s.
	Concurrency int           // Runs that the worker executes at once; zero means 4.
	Drain       time.Duration // How long a stopping worker lets runs go on; zero means 10 s.

	Sink   event.Sink   // Nil means that events go to the log only.
	Clock  clock.Clock  // Nil means the wall clock.
	Logger *slog.Logger // Nil means silence.
}

// Engine runs workflows. It is safe for concurrent use, and any number of
// engines, in any processes, may share their stores.
type Engine struct {
	cfg    Config
	keeper *durable.Keeper
	worker *Worker
	active sync.Map // The *execution of each run that is at work here, by its id.
}

// New checks cfg and returns an engine. It starts nothing.
func New(cfg Config) (*Engine, error) {
	var bad invalid.Error
	if s := cfg.Stores; s.Runs == nil || s.Journal == nil || s.Work == nil {
		bad.Add("Stores", "needs Runs, Journal and Work")
	}
	if cfg.Guard == nil {
		bad.Add("Guard", "is required")
	}
	if cfg.Lease < 0 || cfg.Concurrency < 0 || cfg.Drain < 0 {
		bad.Add("", "Lease, Concurrency and Drain must not be negative")
	}
	if err := bad.Err(); err != nil {
		return nil, err
	}
	cfg.Clock, cfg.Logger, cfg.Transforms = clock.OrSystem(cfg.Clock), durable.OrSilent(cfg.Logger), maps.Clone(cfg.Transforms)
	cfg.Roles = maps.Clone(cfg.Roles)
	e := &Engine{cfg: cfg, keeper: &durable.Keeper{Queue: cfg.Stores.Work, Clock: cfg.Clock, TTL: cmp.Or(cfg.Lease, durable.DefaultLease), Logger: cfg.Logger}}
	e.worker = newWorker(e)
	return e, nil
}

func (e *Engine) now() time.Time { return e.cfg.Clock.Now().UTC() }

// Request asks for a run. Only Source is required.
type Request struct {
	Source Source
	// Inputs is anything that encodes as a JSON object: a map, a struct or a
	// json.RawMessage. Nil means none.
	Inputs any

	Principal string // On whose behalf calls are made; empty means "workflow:" and the id.
	// Unattended says what becomes of a call that the guard asks about while
	// nobody is there. Empty means that it is denied, which fails its step.
	// Approval steps and levels always wait.
	Unattended permission.Unattended
	Dir        string // Where tools work; empty means the guard's directory.
	// Parent places the run inside other durable work, whose lease it writes
	// under. If its key has a run, that one is resumed, and the rest of the
	// request is not read. Nil means that the run stands alone.
	Parent *work.Parent
}

// Run executes a workflow and returns when the run ends or waits. The error is
// nil only if the run completed. Otherwise it wraps, with the stored run:
//   - a [*Failure];
//   - [ErrCancelled], also when ctx is cancelled;
//   - a [*work.Wait], when the run waits.
//
// A bad definition or inputs give an [*invalid.Error], as does one whose entry,
// transform, role or subworkflow this host lacks or whose step asks for a sandbox
// or policy, and no run is made. See [IsPermanent]. The values of ctx reach every tool.
func (e *Engine) Run(ctx context.Context, req Request) (Run, error) {
	var parent work.Parent
	if req.Parent != nil {
		if parent = *req.Parent; parent.Key == "" || parent.Lease.Unit == "" {
			return Run{}, invalid.Field("parent", "needs a key and a lease")
		}
		page, err := e.cfg.Stores.Runs.List(ctx, RunQuery{Key: parent.Key})
		if err != nil {
			return Run{}, err
		} else if len(page.Items) > 0 {
			return e.resume(ctx, page.Items[0].ID, parent.Lease)
		}
	}
	b, run, err := e.prepare(ctx, req, parent)
	if err != nil {
		return Run{}, err
	}
	definition, err := jsonx.Marshal(b)
	if err != nil {
		return Run{}, err
	}
	trial, err := e.session(run, parent.Lease) // What the guard refuses to open for makes no run.
	if err != nil {
		return Run{}, err
	}
	trial.Close()
	started := run.event(EventStarted, run.CreatedAt)
	lease, err := e.cfg.Stores.Runs.Create(ctx, Change{parent.Lease, run, []event.Event{started}, definition}, e.keeper.Term())
	if err != nil {
		return Run{}, fmt.Errorf("store the run: %w", err)
	}
	event.Emit(ctx, e.cfg.Sink, started)
	x, err := e.newExecution(b, run, lease, nil)
	if err != nil {
		return run, err
	}
	if req.Parent == nil {
		var drop func()
		ctx, drop = e.keeper.Hold(ctx, x.lease)
		defer drop()
	}
	return x.execute(ctx)
}

// prepare makes every check that comes before a run exists.
func (e *Engine) prepare(ctx context.Context, req Request, parent work.Parent) (*bundle, Run, error) {
	b, err := e.gather(ctx, req.Source)
	if err != nil {
		return nil, Run{}, err
	} else if len(b.lacks) > 0 {
		return nil, Run{}, &invalid.Error{Problems: b.lacks}
	}
	raw, err := jsonx.Marshal(req.Inputs)
	if err != nil {
		return nil, Run{}, invalid.Field("inputs", "cannot be written as JSON: %v", err)
	}
	w := b.root()
	inputs, err := w.admit(raw)
	if err != nil {
		return nil, Run{}, err
	}
	run := Run{
		ID: id.New("wfr", e.now()), WorkflowID: w.ID, Version: w.Version, Key: parent.Key, Inputs: inputs.JSON(),
		Principal: cmp.Or(req.Principal, "workflow:"+w.ID), Unattended: req.Unattended, Dir: req.Dir, Status: Running, CreatedAt: e.now(),
	}
	if !filepath.IsAbs(run.Dir) { // Another process would take it to lie in its own directory.
		run.Dir = filepath.Join(e.cfg.Guard.Dir(), run.Dir)
	}
	run.Checkpoint = Checkpoint{Unit: cmp.Or(parent.Lease.Unit, run.ID), Group: e.cfg.Group, Ceiling: permission.GrantsFrom(ctx)}
	for s := range b.steps {
		run.Checkpoint.Events = append(run.Checkpoint.Events, s.events...)
	}
	run.Checkpoint.Events = slices.Compact(slices.Sorted(slices.Values(run.Checkpoint.Events)))
	return b, run, nil
}

// Resume sees a stored run through until it ends or waits, and returns as
// [Engine.Run] does. It executes the run if that is ready and stands alone, and
// otherwise watches whoever does. If only its group keeps it from executing an
// unfinished run, it returns [store.ErrConflict].
func (e *Engine) Resume(ctx context.Context, runID string) (Run, error) {
	for {
		run, err := e.GetRun(ctx, runID)
		if err != nil {
			return Run{}, err
		}
		if taken, ok, err := e.take(ctx, run); ok || err != nil {
			return taken, err
		} else if run.Status.Ended() || run.Status == Waiting {
			return run, run.err()
		}
		if err := clock.Sleep(ctx, e.cfg.Clock, pollInterval); err != nil {
			return run, err
		}
	}
}

// take executes a run if it is ready and stands alone.
func (e *Engine) take(ctx context.Context, run Run) (_ Run, taken bool, err error) {
	if run.Status.Ended() || run.Checkpoint.Unit != run.ID {
		return run, false, nil
	}
	if err := durable.CheckGroup(e.cfg.Group, run.ID, run.Checkpoint.Group); err != nil {
		return run, false, err
	}
	claims, err := e.keeper.Claim(ctx, work.ClaimRequest{Unit: run.ID})
	if err != nil || len(claims) == 0 {
		return run, false, err
	}
	ctx, drop := e.keeper.Hold(ctx, claims[0].Lease)
	defer drop()
	run, err = e.resume(ctx, run.ID, claims[0].Lease)
	if errors.As(err, new(unfit)) { // Leave it ready for a process that can run it.
		err = errors.Join(err, e.cfg.Stores.Work.Release(context.WithoutCancel(ctx), claims[0].Lease, time.Time{}))
	}
	return run, true, err
}

// unfit is why this process cannot go on with a run.
type unfit struct{ error }

// resume goes on with a stored run under a lease that the caller holds.
func (e *Engine) resume(ctx context.Context, runID string, lease work.Lease) (Run, error) {
	run, err := e.GetRun(ctx, runID)
	switch {
	case err != nil:
		return Run{}, err
	case run.Status.Ended():
		return run, run.err()
	case run.Checkpoint.Unit != lease.Unit:
		return Run{}, fmt.Errorf("key %q belongs to run %s, outside %s: %w", run.Key, run.ID, lease.Unit, store.ErrConflict)
	}
	b, err := e.restore(ctx, runID)
	if err != nil {
		return run, unfit{fmt.Errorf("resume %s: %w", runID, err)}
	}
	steps, err := e.cfg.Stores.Journal.Steps(ctx, runID)
	if err != nil {
		return run, err
	}
	x, err := e.newExecution(b, run, lease, steps)
	if err != nil {
		return run, err
	}
	x.resumed = true
	if c := &x.run.Checkpoint; run.Status == Running {
		if finished := x.journal.finished(); finished > c.Progress {
			c.Progress, c.Recoveries = finished, 0
		}
		c.Recoveries++
	}
	x.run.Status, x.run.WaitUntil = Running, time.Time{}
	if err := x.save(ctx, EventResumed); err != nil {
		return run, err
	}
	return x.execute(ctx)
}
