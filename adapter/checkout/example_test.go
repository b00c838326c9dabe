package checkout_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/steward/steward"
	"github.com/steward/steward/adapter/checkout"
	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute"
	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/storage/inmem"
)

// A plan waits at its gate, and the background work goes on with it once that is approved.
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
    filesInScope: [hello.txt]
    expectedOutputs: [{kind: diff, required: true}]
    approval: {reason: it is public}
`)))
	s := must(steward.New(steward.Config{Stores: inmem.New(), Plans: execute.Config{Sites: checkout.Sites{}}}))
	site := record.Site{Repo: repo, Worktrees: filepath.Join(dir, "worktrees"), Worker: "echo hello > hello.txt"}
	e, _ := s.Plans.Run(ctx, execute.Request{Plan: plan, Site: site})
	fmt.Println(e.Status)

	must(s.Guard.Answer(ctx, e.Nodes[0].ApprovalID, permission.Answer{Allow: true}))
	must(0, s.Tick(ctx))
	e = must(s.Plans.Get(ctx, e.ID))
	fmt.Println(e.Status, e.Nodes[0].Changed)
	// Output:
	// waiting
	// completed [hello.txt]
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
