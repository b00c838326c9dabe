package task

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

func (s *Service) groups() durable.Groups {
	return durable.Groups{Named: s.cfg.Group, Workspace: s.cfg.Origin}
}

// groupFor returns the group of the runs and jobs of a task that are made here.
func (s *Service) groupFor(d Definition) string {
	return s.groups().Of(len(d.Allow)+len(d.RequiredTools) > 0)
}

// checkReach refuses work that was not kept for this workspace, lies outside it and
// has tools for files. Each of their calls would fail, and the run complete all the same.
func (s *Service) checkReach(ctx context.Context, d Definition, dir string) error {
	guard := s.cfg.Guard
	rel, err := filepath.Rel(guard.Dir(), dir)
	if s.cfg.Origin == "" || dir == "" || err == nil && filepath.IsLocal(rel) {
		return nil
	}

	session, err := guard.Open(permission.Caller{Grants: &permission.Grants{Allow: d.Allow, Tools: d.RequiredTools}})
	if err != nil {
		return err
	}
	defer session.Close()
	specs, err := session.Tools(ctx)
	if err != nil || !slices.ContainsFunc(specs, worksInDir) {
		return err
	}
	return fmt.Errorf("it works in %s, which lies outside this process's workspace %s: start or schedule it again from where it should work", dir, guard.Dir())
}

func worksInDir(spec tool.Spec) bool {
	t := spec.Touches
	return t.Command != "" || t.Dir != "" || len(t.Reads)+len(t.Writes) > 0
}

// CanExecute returns why this process's worker would not take a pending run, or nil.
func (s *Service) CanExecute(run Run) error {
	switch group := run.Checkpoint.Group; {
	case s.groups().Check(run.ID, group) != nil:
		return fmt.Errorf("it is kept for the workspace %s, and this process serves another", group)
	case s.cfg.Agent == nil:
		return errors.New("this one has no model")
	case !slices.Contains(s.kinds(workKind), run.WorkKind()):
		return errors.New("its task needs a model that this one lacks")
	}
	return nil
}
