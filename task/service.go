package task

import (
	"context"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/schema"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/trace"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/spend"
	"github.com/steward/steward/task/template"
)

// Config configures a [Service].
type Config struct {
	Stores Stores // Required.

	// Model drives the built-in tool loop. With none of it, Models and Agent, the
	// service can manage tasks and queue runs, but execute none.
	Model  llm.Model
	Agent  Agent             // The host's own loop, in place of the built-in one.
	Guard  *permission.Guard // Through which runs reach tools; nil means that they have none.
	Memory Memory            // Nil means that runs learn nothing from each other.

	// Models returns the model for the names in a task's Model: the first, with the rest as
	// fallbacks. Nil means that a task which names another than Model fails.
	Models       func(names []string) (llm.Model, error)
	SummaryModel llm.Model // Writes the summaries of long runs; nil means each run's own.
	// Meter records and prices the replies of models that it has not wrapped, and holds
	// an Agent to its budgets between turns. Nil means that only a server's own cost counts.
	Meter *spend.Meter

	// Workspace holds the files of the guard's directory. Runs take AGENTS.md or
	// CLAUDE.md, and their skills, from it. Nil means that they get none.
	Workspace fs.FS
	Skills    []fs.FS // Further folders of skills, searched in order after the workspace's.

	// Group keeps the runs and jobs that are made here for services of the same
	// group, such as those with the same files. Empty means that any may take them.
	Group string
	// Origin does the same for runs and jobs that have tools, where Group is empty.
	// It names the directory that the guard's tools cannot leave. The root package sets it.
	Origin string

	// OnDelete removes what others keep about a deleted task. It is called
	// again, also after a crash, until it succeeds, and the id cannot be used
	// before then. Nil means that there is nothing to remove.
	OnDelete func(ctx context.Context, taskID string) error

	Limits      Limits        // For tasks that set none; zero fields take the defaults.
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

// Service manages tasks and their runs. It is safe for concurrent use, and any
// number of services, in any processes, may share their stores.
type Service struct {
	cfg     Config
	runner  *durable.Runner
	active  sync.Map // The *Session of each run that is executing here, by its id.
	schemas schema.Cache

	mu        sync.Mutex
	templates map[templateKey]*template.Template
}

// The defaults leave room for 200 turns of calls, each with a result of the
// largest size that is shown, and then for the answer.
var defaultLimits = Limits{Turns: 200 + 1, Tokens: 3_000_000, Timeout: time.Hour}

// New checks cfg and returns a service. It starts nothing.
func New(cfg Config) (*Service, error) {
	var bad invalid.Error
	if s := cfg.Stores; s.Tasks == nil || s.Runs == nil || s.Cleanup == nil || s.Work == nil {
		bad.Add("Stores", "is incomplete: take it from storage/sqlite or storage/inmem")
	}
	if cfg.Model != nil && cfg.Agent != nil {
		bad.Add("Agent", "replaces the loop that uses Model: set one of the two")
	}
	if cfg.Lease < 0 || cfg.Concurrency < 0 || cfg.Drain < 0 {
		bad.Add("", "Lease, Concurrency and Drain must not be negative")
	}
	bad.Merge("Limits", cfg.Limits.validate())
	if err := bad.Err(); err != nil {
		return nil, err
	}

	cfg.Limits = cfg.Limits.or(defaultLimits)
	cfg.Clock, cfg.Logger = clock.OrSystem(cfg.Clock), durable.OrSilent(cfg.Logger)
	if cfg.Agent == nil && (cfg.Model != nil || cfg.Models != nil) {
		cfg.Agent = loop{}
	}
	if cfg.Guard == nil {
		guard, err := permission.New(permission.Config{Clock: cfg.Clock})
		if err != nil {
			return nil, err
		}
		cfg.Guard = guard
	}
	s := &Service{cfg: cfg, templates: map[templateKey]*template.Template{}}
	s.runner = s.newRunner()
	return s, nil
}

func (s *Service) now() time.Time { return s.cfg.Clock.Now().UTC() }

type templateKey struct{ text, inputs string }

// template compiles the template of d. It keeps recent ones, since compiling a
// schema costs more than the rest of a run.
func (s *Service) template(d Definition) (*template.Template, error) {
	const keep = 256
	key := templateKey{d.Template, string(d.Inputs)}
	s.mu.Lock()
	t, ok := s.templates[key]
	s.mu.Unlock()
	if ok {
		return t, nil
	}
	t, err := template.New(d.Template, d.Inputs)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.templates) >= keep {
		clear(s.templates)
	}
	s.templates[key] = t
	return t, nil
}
