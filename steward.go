// Package steward is the part of an agent that works while nobody is watching.
//
// Each package below this one is useful alone. This one only wires them, for a
// host that wants them all: [New] connects the services to one database, model
// and set of tools, and [Steward.Run] does their background work. It imports no
// adapter, and needs no cgo.
package steward

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/task"
)

// Workspace is the directory in which runs work, with the tools that act on it.
// adapter/local has the one for this machine's disks.
type Workspace interface {
	permission.Resolver
	Dir() string
	Tools() []tool.Tool
}

// Config configures a [Steward]. Only Stores is required.
type Config struct {
	Stores    storage.Stores
	Model     llm.Model          // Nil means that tasks run only through Task.Agent, if that is set.
	Workspace Workspace          // Nil means no file tools, and that the guard is blind to links.
	Tools     []tool.Tool        // Further tools.
	Policy    *permission.Policy // The host's trusted rules; nil means none.

	// The finer settings of each package. New fills in the stores, and whatever
	// else of the fields of this struct they leave empty. Permission.Tools is a
	// further source of tools.
	Permission permission.Config
	Task       task.Config

	Sink   event.Sink   // Nil means that events go to the log only.
	Clock  clock.Clock  // Nil means the wall clock.
	Logger *slog.Logger // Nil means silence.
}

// Steward is the wired services, all safe for concurrent use.
type Steward struct {
	Tasks  *task.Service
	Guard  *permission.Guard // Every tool call passes it.
	Events event.Log
}

// New checks cfg and wires the services. It starts nothing.
func New(cfg Config) (*Steward, error) {
	s := &Steward{Events: cfg.Stores.Events}
	var err error
	if s.Guard, err = newGuard(cfg); err != nil {
		return nil, fmt.Errorf("configure permissions: %w", err)
	}
	if s.Tasks, err = s.newTasks(cfg); err != nil {
		return nil, fmt.Errorf("configure tasks: %w", err)
	}
	return s, nil
}

func newGuard(cfg Config) (*permission.Guard, error) {
	c, tools := cfg.Permission, cfg.Tools
	if w := cfg.Workspace; w != nil {
		c.Dir, c.Resolver = cmp.Or(c.Dir, w.Dir()), or[permission.Resolver](c.Resolver, w)
		tools = slices.Concat(w.Tools(), tools)
	}
	registry, err := tool.NewRegistry(tools...)
	if err != nil {
		return nil, err
	}
	if c.Tools == nil {
		c.Tools = registry
	} else {
		c.Tools = tool.Join(registry, c.Tools)
	}
	c.Stores, c.Policy = cfg.Stores.Permission, permission.Join(cfg.Policy, c.Policy)
	c.Protected = slices.Concat(cfg.Stores.Files, c.Protected)
	c.Sink, c.Clock, c.Logger = or(c.Sink, cfg.Sink), or(c.Clock, cfg.Clock), cmp.Or(c.Logger, cfg.Logger)
	return permission.New(c)
}

func (s *Steward) newTasks(cfg Config) (*task.Service, error) {
	c := cfg.Task
	c.Stores, c.Guard = cfg.Stores.Task, cmp.Or(c.Guard, s.Guard)
	if c.Agent == nil {
		c.Model = or(c.Model, cfg.Model)
	}
	c.Sink, c.Clock, c.Logger = or(c.Sink, cfg.Sink), or(c.Clock, cfg.Clock), cmp.Or(c.Logger, cfg.Logger)
	return task.New(c)
}

// or is [cmp.Or] for interfaces, whose values may not be comparable.
func or[T any](own, shared T) T {
	if any(own) == nil {
		return shared
	}
	return own
}

// Run does the background work until ctx ends: it executes queued runs, and
// resumes those that were approved or whose process died. It returns once all
// that it started has stopped. A host that only calls Tasks.Run needs none of it.
func (s *Steward) Run(ctx context.Context) error {
	return s.Tasks.Worker().Run(ctx)
}

// Tick does the background work that is ready now, for a host with a loop of its own.
func (s *Steward) Tick(ctx context.Context) error {
	return s.Tasks.Worker().Tick(ctx)
}
