package main

import (
	"fmt"
	"os/exec"
	"strings"

	"github.com/steward/steward/adapter/git"
	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute"
	"github.com/steward/steward/storage/sqlite"
)

// benchExecute times a plan of four independent nodes whose workers each wait a second.
func benchExecute(b *bench) {
	dir := b.path("plan-repo")
	check(exec.CommandContext(b.ctx, "git", "init", "-q", dir).Run())                                                                                              //nolint:gosec // The folder is ours.
	check(exec.CommandContext(b.ctx, "git", "-C", dir, "-c", "user.name=T", "-c", "user.email=t@example.invalid", "commit", "--allow-empty", "-m", "Start").Run()) //nolint:gosec // The folder is ours.
	db := must(sqlite.Open(b.ctx, b.path("plans.db")))
	defer db.Close()
	trees := must(local.Open(local.Config{Dir: b.dir}))
	defer trees.Close()

	var nodes []string
	for i := range 4 {
		nodes = append(nodes, fmt.Sprintf("{id: n%d, type: implementation, objective: Wait, estimatedComplexity: 1, filesInScope: ['n%[1]d-*'], expectedOutputs: [{kind: diff, required: true}]}", i))
	}
	var jobs int
	with := func(parallel int) func() {
		executor := must(execute.New(execute.Config{
			Stores: db.Stores().Execute, Git: must(git.Open(b.ctx, dir)).Worktrees(), Dir: trees.Dir(), Parallel: parallel,
			Worker: execute.CommandWorker(trees.Run, `sleep 1; touch "${PWD##*/}"`), // A worktree's name starts with its node's id.
		}))
		return func() {
			jobs++
			plan := fmt.Appendf(nil, "{jobId: j%d, tasks: [%s]}", jobs, strings.Join(nodes, ", "))
			must(executor.Run(b.ctx, execute.Request{Plan: must(compiler.ParsePlan("plan.yaml", plan))}))
		}
	}
	times := compare(3, 1, with(4), with(1))
	b.atMost("Four nodes that wait 1 s: four workers against one", times[0], times[1], 0.5)
}
