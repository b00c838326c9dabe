package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/task"
)

// foreign reports whether the work of a group is another workspace's.
func (a *app) foreign(group string) bool {
	return durable.Groups{Named: a.WorkspaceName, Workspace: a.origin}.Check("", group) != nil
}

// refusedAsForeign returns, in the command's terms, the library's refusal to
// take another workspace's run. For any other error it returns nil.
func (a *app) refusedAsForeign(err error, runID, group string) error {
	if !errors.Is(err, store.ErrConflict) || !a.foreign(group) {
		return nil
	}
	return fmt.Errorf("run %s belongs to the workspace %q: it goes on only there, under %s or this command", runID, group, daemonOf(group))
}

// daemonOf names what takes the work of a group.
func daemonOf(group string) string {
	if group == "" {
		return `"steward serve"`
	}
	if filepath.IsAbs(group) {
		return `"steward serve" in its workspace`
	}
	return fmt.Sprintf(`"steward serve" with the --workspace-name %q`, group)
}

// noteInnerRun says why a command that can only watch a run may wait for long.
func noteInnerRun(runID, unit string) {
	note(`Run %s is part of %s. Waiting for whatever works on that, such as its workspace's "steward serve".`, runID, unit)
}

// runsJob reports whether a job is a task's that this workspace takes.
func runsJob(tasks *task.Service, job scheduler.Job) bool {
	_, ours := tasks.Handlers()[job.Kind]
	return ours
}

// foreignJob reports whether a job is a task's that is kept for another workspace.
func foreignJob(tasks *task.Service, job scheduler.Job) bool {
	return !runsJob(tasks, job) && runsJob(tasks, scheduler.Job{Kind: durable.Ungrouped(job.Kind)})
}
