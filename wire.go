package steward

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/task"
)

func (s *Steward) newGuard(cfg Config, registry *tool.Registry) (*permission.Guard, error) {
	c := cfg.Permission
	if w := cfg.Workspace; w != nil {
		c.Dir, c.Resolver = cmp.Or(c.Dir, w.Dir()), or[permission.Resolver](c.Resolver, w)
		if err := registry.Add(w.Tools()...); err != nil {
			return nil, err
		}
	}
	// Memory comes first: while it is switched off, the host's tools of the same names show.
	sources := []tool.Dispatcher{s.Memory.Tools(), registry}
	if c.Tools != nil {
		sources = append(sources, c.Tools)
	}
	c.Tools = routine.WithSecrets(tool.Join(sources...))
	c.Stores, c.Policy = cfg.Stores.Permission, permission.Join(cfg.Policy, c.Policy)
	c.Protected = slices.Concat(cfg.Stores.Files, c.Protected)
	c.Sink, c.Clock, c.Logger = or(c.Sink, cfg.Sink), or(c.Clock, cfg.Clock), cmp.Or(c.Logger, cfg.Logger)
	return permission.New(c)
}

func (s *Steward) newTasks(cfg Config) (*task.Service, error) {
	c := cfg.Task
	c.Stores, c.Guard, c.Group = cfg.Stores.Task, cmp.Or(c.Guard, s.Guard), cmp.Or(c.Group, cfg.Group)
	if c.Agent == nil {
		c.Model = or(c.Model, cfg.Model)
	}
	c.Sink, c.Clock, c.Logger = or(c.Sink, cfg.Sink), or(c.Clock, cfg.Clock), cmp.Or(c.Logger, cfg.Logger)
	c.Memory = or[task.Memory](c.Memory, taskMemory{s.Memory})
	hostCleanup := c.OnDelete
	c.OnDelete = func(ctx context.Context, taskID string) error {
		if err := s.forget(ctx, task.Scope(taskID)); err != nil || hostCleanup == nil {
			return err
		}
		return hostCleanup(ctx, taskID)
	}
	return task.New(c)
}

func (s *Steward) newMemory(cfg Config) (*memory.Service, error) {
	c := cfg.Memory
	c.Stores, c.Model, c.Sources = cfg.Stores.Memory, or(c.Model, cfg.Model), append(slices.Clip(c.Sources), agenda{s})
	c.Clock, c.Logger = or(c.Clock, cfg.Clock), cmp.Or(c.Logger, cfg.Logger)
	return memory.New(c)
}

func (s *Steward) newScheduler(cfg Config) (*scheduler.Scheduler, error) {
	c := cfg.Scheduler
	c.Stores, c.Handlers = cfg.Stores.Scheduler, map[string]scheduler.Handler{}
	if s.runner(cfg) != nil { // Otherwise the schedules of tasks are left to another process.
		c.Handlers = s.Tasks.Handlers()
	}
	maps.Copy(c.Handlers, cfg.Scheduler.Handlers)
	c.Courier = or(c.Courier, cfg.Courier)
	c.Sink, c.Clock, c.Logger = or(c.Sink, cfg.Sink), or(c.Clock, cfg.Clock), cmp.Or(c.Logger, cfg.Logger)
	return scheduler.New(c)
}

// runner returns the task service if this process can run tasks, and otherwise nil.
func (s *Steward) runner(cfg Config) *task.Service {
	if cfg.Model == nil && cfg.Task.Model == nil && cfg.Task.Agent == nil {
		return nil
	}
	return s.Tasks
}

func (s *Steward) newWorkflows(cfg Config) (*workflow.Engine, error) {
	c := cfg.Workflow
	c.Stores, c.Guard, c.Tasks = cfg.Stores.Workflow, cmp.Or(c.Guard, s.Guard), cmp.Or(c.Tasks, s.runner(cfg))
	c.Sink, c.Clock, c.Logger = or(c.Sink, cfg.Sink), or(c.Clock, cfg.Clock), cmp.Or(c.Logger, cfg.Logger)
	c.Group = cmp.Or(c.Group, cfg.Group)
	return workflow.New(c)
}

func (s *Steward) newRoutines(cfg Config) (*routine.Service, error) {
	c := cfg.Routine
	c.Stores, c.Guard, c.Tasks, c.Ledger = cfg.Stores.Routine, cmp.Or(c.Guard, s.Guard), cmp.Or(c.Tasks, s.runner(cfg)), cmp.Or(c.Ledger, s.Ledger)
	c.Workflows, c.Scheduler.Courier = cmp.Or(c.Workflows, s.Workflows), or(c.Scheduler.Courier, cfg.Courier)
	c.Sink, c.Clock, c.Logger = or(c.Sink, cfg.Sink), or(c.Clock, cfg.Clock), cmp.Or(c.Logger, cfg.Logger)
	return routine.New(c)
}

// or is [cmp.Or] for interfaces, whose values may not be comparable.
func or[T any](own, shared T) T {
	if any(own) == nil {
		return shared
	}
	return own
}
