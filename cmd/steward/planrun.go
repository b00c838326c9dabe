package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/adapter/git"
	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/compiler/execute"
	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/task"
)

type planRunCmd struct {
	File      string        `arg:"" help:"The plan, as JSON or YAML."`
	Repo      string        `placeholder:"DIR" help:"The repository. Default: the workspace."`
	Worker    string        `placeholder:"COMMAND" help:"Does each node: it runs in the node's worktree and reads the node as JSON. Default: a task run with --model."`
	Setup     string        `placeholder:"COMMAND" help:"Run in each new worktree, as to install dependencies."`
	Approve   []string      `placeholder:"NODE" help:"Approve the gate of a node; repeatable."`
	Parallel  int           `default:"4" help:"Workers at a time."`
	Repairs   int           `default:"2" help:"Repairs of one node, at most."`
	Timeout   time.Duration `default:"30m" help:"The time that a worker has for one attempt."`
	Overlap   bool          `help:"Run nodes together that wait only because they share files, and merge their changes."`
	Env       []string      `sep:"none" placeholder:"NAME[=VALUE]" help:"A further variable for checks and the model's commands; repeatable."`
	Worktrees string        `placeholder:"DIR" help:"Where worktrees are made. Default: steward/worktrees in your cache folder."`
	Lease     time.Duration `default:"5s" help:"How soon a killed execution can be resumed."`
}

func (c *planRunCmd) Run(ctx context.Context, a *app) error {
	plan, err := readPlan(c.File)
	if err != nil {
		return err
	}
	repo, err := git.Open(ctx, cmp.Or(c.Repo, a.Workspace))
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(c.Worker) == "" && (c.Worker != "" || a.Model == ""):
		return errors.New("no worker is named: pass --worker COMMAND, or --model PROVIDER/NAME for a task run")
	case c.Parallel < 1 || c.Repairs < 0 || c.Timeout <= 0 || c.Lease < time.Second:
		return errors.New("--parallel and --timeout must be positive, --repairs not negative, and --lease at least 1s")
	}
	cfg, err := c.config(ctx, a)
	if err != nil {
		return err
	}
	cfg.Git = repo.Worktrees()
	executor, err := execute.New(cfg)
	if err != nil {
		return err
	}
	e, err := executor.Run(ctx, execute.Request{Plan: plan, Approved: c.Approve})
	if e.ID == "" {
		return err
	}
	return errors.Join(a.print(e, func() { printExecution(e) }), err)
}

func (c *planRunCmd) config(ctx context.Context, a *app) (cfg execute.Config, err error) {
	dir, err := c.worktrees()
	if err != nil {
		return cfg, fmt.Errorf("make a folder for worktrees: %w", err)
	}
	trees, err := local.Open(local.Config{Dir: dir, Env: c.Env})
	if err != nil {
		return cfg, err
	}
	a.closers = append(a.closers, trees)
	tools, err := tool.NewRegistry(slices.Concat(trees.Tools(), trees.CommandTools())...)
	if err != nil {
		return cfg, err
	}
	needs := create | attended
	if c.Worker == "" {
		needs |= model
	}
	host, err := a.config(ctx, needs)
	if err != nil {
		return cfg, err
	}
	cfg = execute.Config{
		Stores: host.Stores.Execute, Dir: trees.Dir(), Permission: host.Permission, Sink: event.SinkFunc(showProgress), Logger: host.Logger,
		Parallel: c.Parallel, Repairs: cmp.Or(c.Repairs, -1), Timeout: c.Timeout, Lease: c.Lease, Overlap: c.Overlap,
	}
	p := &cfg.Permission
	p.Tools, p.Resolver, p.Stores = tools, trees, host.Stores.Permission
	p.Policy, p.Protected = permission.Join(host.Policy, p.Policy), slices.Concat(host.Stores.Files, p.Protected)
	if c.Worker != "" {
		cfg.Worker = execute.CommandWorker(trees.Run, anchorProgram(c.Worker))
	} else {
		limits := task.Limits{Turns: 100, Tokens: 5_000_000, Timeout: c.Timeout}
		cfg.Worker = execute.TaskWorker(task.Config{Stores: host.Stores.Task, Model: host.Model, Limits: limits, Sink: host.Sink, Logger: host.Logger})
	}
	if c.Setup != "" {
		cfg.Setup = func(ctx context.Context, dir string) error {
			_, err := trees.Run(ctx, dir, c.Setup, "")
			return err
		}
	}
	return cfg, nil
}

// worktrees makes the folder for worktrees, away from the user's files.
func (c *planRunCmd) worktrees() (string, error) {
	if c.Worktrees != "" {
		return c.Worktrees, os.MkdirAll(c.Worktrees, 0o700)
	}
	cache, err := os.UserCacheDir()
	dir := filepath.Join(cache, "steward", "worktrees")
	if err == nil && os.MkdirAll(dir, 0o700) == nil {
		return dir, nil
	}
	// With no home, the folder must still be the same next time, and ours alone.
	dir = filepath.Join(os.TempDir(), fmt.Sprintf("steward-worktrees-%d", os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is no folder: pass --worktrees", dir)
	}
	return dir, os.Chmod(dir, 0o700) //nolint:gosec // It is a folder, and this fails if it is another user's.
}

// anchorProgram lets "./agent.sh" mean the file beside the user, which a worktree may lack.
func anchorProgram(line string) string {
	program, args, _ := strings.Cut(line, " ")
	if !strings.HasPrefix(program, "./") && !strings.HasPrefix(program, "../") {
		return line
	}
	path, err := filepath.Abs(program)
	if _, missing := os.Stat(path); err != nil || missing != nil {
		return line
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "' " + args
}

func showProgress(_ context.Context, e event.Event) {
	var p struct {
		JobID         string `json:"job_id"`
		Node, Message string
	}
	if json.Unmarshal(e.Data, &p) == nil {
		what := strings.TrimPrefix(strings.TrimPrefix(e.Type, "plan."), "node_")
		note("%s", strings.TrimSpace(fmt.Sprintf("%-9s  %s  %s", what, cmp.Or(p.Node, p.JobID), brief(p.Message, 160))))
	}
}

func printExecution(e record.Execution) {
	rows := [][]string{{"NODE", "STATUS", "ATTEMPTS", "REASON"}}
	for _, r := range e.Nodes {
		rows = append(rows, []string{r.ID, string(r.Status), fmt.Sprint(len(r.Attempts)), brief(r.Error, 120)})
	}
	table(rows)
	for _, c := range e.Criteria {
		say("\n%s %s", map[bool]string{true: "✓", false: "✗"}[c.Met], strings.TrimSpace(c.ID+" "+brief(c.Text, 200)))
		for _, line := range c.Evidence {
			say("    %s", brief(line, 200))
		}
	}
	for _, r := range e.Nodes {
		printTrouble(r)
	}
	say("\nPlan %s: %s. The work is on branch %s.", e.JobID, e.Status, e.Branch)
}

// printTrouble shows what a person should look at in a node.
func printTrouble(r record.Result) {
	for i, attempt := range r.Attempts {
		for _, e := range attempt.Evidence {
			if e.Kind == "conflict" && e.Passed || !e.Passed && i == len(r.Attempts)-1 {
				say("\n%s: %s", r.ID, strings.TrimSpace(e.Summary+"\n"+e.Output))
			}
		}
	}
	for _, c := range r.Conflicts {
		for _, h := range c.Hunks {
			say("\n%s:%d\n--- base\n%s--- %s\n%s--- %s\n%s", c.Path, h.Line, h.Base, c.Ours, h.Ours, c.Theirs, strings.TrimSuffix(h.Theirs, "\n"))
		}
	}
	switch {
	case r.Status != record.Failed:
	case len(r.Conflicts) > 0:
		say("\nResolve the conflicts of %s in %s, \"git add\" the files, and run the plan again.", r.ID, r.Worktree)
	case r.Worktree != "":
		say("\nThe work of %s is kept in %s.", r.ID, r.Worktree)
	default:
		say("\nTo let %s start, run the plan again with --approve %[1]s.", r.ID)
	}
}
