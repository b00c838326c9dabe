package task

import (
	"context"
	"slices"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

// Grants returns what each run of d is granted, short of its directory and its creator's limits.
func (d Definition) Grants() permission.Grants {
	return permission.Grants{Allow: d.Allow, Tools: d.RequiredTools, Secrets: d.Secrets, Sandbox: d.Sandbox}
}

func (s *Session) grants() *permission.Grants {
	grants := s.task.Grants()
	grants.Dir, grants.Within = s.run.Dir, s.run.Checkpoint.Ceiling
	return &grants
}

// checkCommands records what confines the run's commands. It fails a run that lacks
// a sandbox or a secret which it needs, before a model can do without them.
func (s *Session) checkCommands(ctx context.Context, specs []tool.Spec) error {
	if _, err := s.guard.Secrets(ctx); err != nil {
		return err
	}
	runsCommands := func(spec tool.Spec) bool { return spec.Touches.Command != "" || spec.Touches.Program != "" }
	if !slices.ContainsFunc(specs, runsCommands) && !s.task.Sandbox.Required {
		return nil
	}

	mechanism, err := s.guard.Sandbox(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.run.Sandbox = mechanism
	return err
}
