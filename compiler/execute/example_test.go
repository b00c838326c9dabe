package execute_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/steward/steward/adapter/git"
	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute"
	"github.com/steward/steward/storage/inmem"
)

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	repo := filepath.Join(dir, "repo")
	must(exec.CommandContext(ctx, "git", "init", repo).Output())
	must(exec.CommandContext(ctx, "git", "-C", repo, "-c", "user.name=T", "-c", "user.email=t@example.invalid", "commit", "--allow-empty", "-m", "Start").Output())

	plan := must(compiler.ParsePlan("plan.yaml", []byte(`
jobId: greet
tasks:
  - id: hello
    type: implementation
    objective: Write a greeting
    estimatedComplexity: 1
    filesInScope: [hello.txt]
    expectedOutputs: [{kind: diff, required: true}]
`)))
	executor := must(execute.New(execute.Config{
		Stores: inmem.New().Execute,
		Git:    must(git.Open(ctx, repo)).Worktrees(),
		Dir:    filepath.Join(dir, "worktrees"),
		Worker: execute.Worker{Run: func(_ context.Context, a execute.Assignment) (string, error) {
			return "Wrote it.", os.WriteFile(filepath.Join(a.Dir, "hello.txt"), []byte("Hello\n"), 0o600)
		}},
	}))
	e := must(executor.Run(ctx, execute.Request{Plan: plan}))
	fmt.Println(e.Status, e.Nodes[0].Changed)
	// Output: completed [hello.txt]
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
