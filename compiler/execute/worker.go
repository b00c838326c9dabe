package execute

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/template"
)

// Worker does the work of nodes. [TaskWorker] and [CommandWorker] each make one.
type Worker struct {
	// Run works in the assignment's directory, and returns a report. A nil error
	// is only a claim to be done. It is called concurrently.
	Run func(ctx context.Context, a Assignment) (report string, err error)
	// Resumes says that after a crash, Run can go on with an assignment in the
	// worktree as it was left. Otherwise the node starts again in a new one.
	// Only such a worker may wait, by returning a [*work.Wait].
	Resumes bool
}

// Assignment is a node with what its worker needs beside it. As JSON it is the
// node, with a few more keys.
type Assignment struct {
	compiler.Node
	Attempt int               `json:"attempt"`           // Counted from 1.
	Reports map[string]string `json:"reports,omitempty"` // Of the analyses, designs and reviews before it, by node.

	RepairOf  string            `json:"repairOf,omitempty"`  // The node that failed, if this is a repair.
	Evidence  []record.Evidence `json:"evidence,omitempty"`  // Of the attempt that failed, whose work is in Dir.
	Conflicts []record.Conflict `json:"conflicts,omitempty"` // Marked in their files, and to be resolved.

	Dir    string            `json:"-"` // The worktree.
	Guard  *permission.Guard `json:"-"` // Holds the restrictions of the host and the node, and approves its checks.
	Parent work.Parent       `json:"-"` // For durable work inside this attempt.

	Unattended permission.Unattended `json:"-"` // For calls that must ask.
	Timeout    time.Duration         `json:"-"` // After which the worker's context ends.
}

// CommandWorker gives each node to an outside command, such as a coding agent.
// run, for which adapter/local has Workspace.Run, runs the line in the node's
// worktree, with the assignment as JSON on standard input. Its output is the report.
func CommandWorker(run func(ctx context.Context, dir, line, input string) (string, error), line string) Worker {
	return Worker{Run: func(ctx context.Context, a Assignment) (string, error) {
		input, err := jsonx.Marshal(a)
		if err != nil {
			return "", err
		}
		return run(ctx, a.Dir, line, string(input)+"\n")
	}}
}

const instructions = `You carry out one node of a plan, given as JSON, in a git worktree of your own.
Change only the files in filesInScope, and run only permittedCommands, as they are written. Do not commit.
"reports" holds what earlier nodes found. In a repair, the failed work is still in the worktree, and "evidence" says what is wrong.
Resolve any "conflicts" so that the intent of both sides is kept and no marker is left.
Your work counts only if the expectedOutputs exist and the checks pass. Your final answer is the node's report.`

// TaskWorker does each node as a task run, whose grants are the node's commands
// and files. It replaces cfg.Guard with the assignment's. cfg.Stores must be of
// the same database as the executor's.
func TaskWorker(cfg task.Config) Worker {
	return Worker{Resumes: true, Run: func(ctx context.Context, a Assignment) (string, error) {
		own := cfg
		own.Guard = a.Guard
		tasks, err := task.New(own)
		if err != nil {
			return "", fmt.Errorf("configure tasks: %w", err)
		}
		grants, err := a.Grants(a.Dir)
		if err != nil {
			return "", err
		}
		prompt, err := json.MarshalIndent(a, "", " ")
		if err != nil {
			return "", err
		}
		def := &task.Definition{Title: a.ID, System: instructions, Template: template.Escape(string(prompt)), Allow: grants.Allow}
		def.Unattended, def.Limits.Timeout = a.Unattended, a.Timeout
		if len(a.Checks) > 0 {
			def.RequiredTools = []string{shellTool} // No grant may name it.
		}
		run, err := tasks.Run(ctx, task.Request{Definition: def, Dir: a.Dir, Principal: "plan:" + a.JobID, Parent: &a.Parent})
		return run.Output, err
	}}
}
