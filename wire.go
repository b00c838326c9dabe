package steward

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/task"
)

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
	hostCleanup := c.OnDelete
	c.OnDelete = func(ctx context.Context, taskID string) error {
		if err := s.forget(ctx, task.Scope(taskID)); err != nil || hostCleanup == nil {
			return err
		}
		return hostCleanup(ctx, taskID)
	}
	return task.New(c)
}

// forget removes what the other packages keep in a deleted task's scope.
func (s *Steward) forget(ctx context.Context, scope string) error {
	var ids []string
	for sc, err := range s.schedulesIn(ctx, scope) {
		if err != nil {
			return err
		}
		ids = append(ids, sc.ID)
	}
	return s.Scheduler.Remove(ctx, ids...)
}

func (s *Steward) schedulesIn(ctx context.Context, scope string) iter.Seq2[scheduler.Schedule, error] {
	return store.All(ctx, func(ctx context.Context, p store.Paging) (store.Page[scheduler.Schedule], error) {
		return s.Scheduler.List(ctx, scheduler.Query{Scope: scope, Paging: p})
	})
}

func (s *Steward) newScheduler(cfg Config) (*scheduler.Scheduler, error) {
	c := cfg.Scheduler
	c.Stores, c.Handlers = cfg.Stores.Scheduler, map[string]scheduler.Handler{}
	// A process that cannot run tasks leaves their schedules to one that can.
	if cfg.Model != nil || cfg.Task.Model != nil || cfg.Task.Agent != nil {
		c.Handlers[task.JobKind] = s.Tasks.Handler()
	}
	maps.Copy(c.Handlers, cfg.Scheduler.Handlers)
	c.Sink, c.Clock, c.Logger = or(c.Sink, cfg.Sink), or(c.Clock, cfg.Clock), cmp.Or(c.Logger, cfg.Logger)
	return scheduler.New(c)
}

// or is [cmp.Or] for interfaces, whose values may not be comparable.
func or[T any](own, shared T) T {
	if any(own) == nil {
		return shared
	}
	return own
}
