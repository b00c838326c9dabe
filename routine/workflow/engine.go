package workflow

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/trace"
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
	// Origin does the same where Group is empty. It names the directory that the
	// guard's tools cannot leave. The root package sets it.
	Origin string

	Lease       time.Duration // How soon a dead process's runs are taken over; zero means 30 s.
	Concurrency int           // Runs that the worker executes at once; zero means 32.
	Drain       time.Duration // How long a stopping worker lets runs go on; zero means 10 s.

	// Carrier takes a context's values, such as a trace, to a worker in another
	// process. A worker in this one gets all of them without it.
	Carrier work.Carrier

	Tracer trace.Tracer // Nil means that nothing is traced.
	Sink   event.Sink   // Nil means that events go to the log only.
	Clock  clock.Clock  // Nil means the wall clock.
	Logger *slog.Logger // Nil means silence.
}

// Engine runs workflows. It is safe for concurrent use, and any number of
// engines, in any processes, may share their stores.
type Engine struct {
	cfg    Config
	runner *durable.Runner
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
	cfg.Clock, cfg.Logger = clock.OrSystem(cfg.Clock), durable.OrSilent(cfg.Logger)
	cfg.Transforms, cfg.Roles = maps.Clone(cfg.Transforms), maps.Clone(cfg.Roles)

	e := &Engine{cfg: cfg}
	e.runner = durable.NewRunner(durable.Config{
		Queue: cfg.Stores.Work, Kinds: e.groups().Kinds(workKind), Carrier: cfg.Carrier, Clock: cfg.Clock, Logger: cfg.Logger,
		Lease: cfg.Lease, Concurrency: cfg.Concurrency, Drain: cfg.Drain, Sweep: e.endOrphans,
		Open: durable.Each(func(l work.Lease) durable.Unit { return &execution{Engine: e, run: Run{ID: l.Unit}, lease: l} }),
	})
	return e, nil
}

func (e *Engine) now() time.Time { return e.cfg.Clock.Now().UTC() }

func (e *Engine) groups() durable.Groups {
	return durable.Groups{Named: e.cfg.Group, Workspace: e.cfg.Origin}
}
