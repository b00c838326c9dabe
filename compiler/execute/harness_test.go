package execute_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/git"
	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute"
	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/internal/fixture"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/inmem"
)

// harness is a real repository, with a worker that runs a script for each attempt.
type harness struct {
	*require.Assertions
	t      *testing.T
	repo   string
	stores storage.Stores
	cfg    execute.Config

	mu    sync.Mutex
	given []execute.Assignment
}

// newHarness commits what setup makes. scripts are by node, and "fix" is the repair node.
func newHarness(t *testing.T, setup string, scripts map[string]string) *harness {
	t.Parallel()
	for _, program := range []string{"git", "bash"} {
		if _, err := exec.LookPath(program); err != nil {
			fixture.Missing(t, program)
		}
	}
	h := &harness{Assertions: require.New(t), t: t, repo: t.TempDir(), stores: inmem.New()}
	h.sh(h.repo, setup+"\ngit init -q -b main; git add -A; git -c user.name=T -c user.email=t@example.invalid commit -q --allow-empty -m Start")
	repo, err := git.Open(t.Context(), h.repo)
	h.NoError(err)
	trees, err := local.Open(local.Config{Dir: t.TempDir()})
	h.NoError(err)
	t.Cleanup(func() { _ = trees.Close() })
	tools, err := tool.NewRegistry(slices.Concat(trees.Tools(), trees.CommandTools())...)
	h.NoError(err)
	h.cfg = execute.Config{
		Stores: h.stores.Execute, Git: repo.Worktrees(), Dir: trees.Dir(), Permission: permission.Config{Tools: tools, Resolver: trees},
		Worker: execute.Worker{Run: func(ctx context.Context, a execute.Assignment) (string, error) {
			h.mu.Lock()
			h.given = append(h.given, a)
			h.mu.Unlock()
			return execute.CommandWorker(trees.Run, scripts[a.ID]+"\n:").Run(ctx, a)
		}},
	}
	return h
}

func (h *harness) sh(dir, script string) string {
	cmd := exec.CommandContext(h.t.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.CombinedOutput()
	h.NoError(err, "%s", out)
	return strings.TrimSpace(string(out))
}

func (h *harness) show(e record.Execution, path string) string {
	return h.sh(h.repo, "git show "+e.Branch+":"+filepath.ToSlash(path))
}

func (h *harness) runIn(ctx context.Context, nodes []compiler.Node, approved ...string) (record.Execution, error) {
	data, err := json.Marshal(compiler.Plan{JobID: "job", Nodes: nodes})
	h.NoError(err)
	plan, err := compiler.ParsePlan("plan.json", data)
	h.NoError(err)
	x, err := execute.New(h.cfg)
	h.NoError(err)
	return x.Run(ctx, execute.Request{Plan: plan, Approved: approved})
}

// run runs a plan, and checks each node's status, given as "a:completed b:failed".
func (h *harness) run(want string, nodes ...compiler.Node) record.Execution {
	h.t.Helper()
	e, err := h.runIn(h.t.Context(), nodes)
	var got []string
	for _, r := range e.Nodes {
		got = append(got, r.ID+":"+string(r.Status))
	}
	h.ElementsMatch(strings.Fields(want), got, "%v", err)
	if strings.Contains(want, "failed") {
		h.ErrorIs(err, execute.ErrFailed)
	} else {
		h.NoError(err)
	}
	return e
}

// node is an implementation that owns files.
func node(id, files string, checks ...string) compiler.Node {
	return compiler.Node{
		ID: id, Title: "Do " + id, Objective: "Do it", Type: compiler.Implementation, EstimatedComplexity: 1, FilesInScope: strings.Fields(files),
		Checks: checks, PermittedCommands: checks, AcceptanceCriteria: []string{id + " works"},
		ExpectedOutputs: []compiler.Output{{Kind: compiler.OutputDiff, Required: true}},
	}
}

func after(n compiler.Node, deps ...string) compiler.Node {
	n.Dependencies = deps
	return n
}

// sharing is a node that follows a only because they share files.
func sharing(n compiler.Node) compiler.Node {
	n.SerializedAfter = []string{"a"}
	return after(n, "a")
}

func repair(deps ...string) compiler.Node {
	n := after(node("fix", "fix"), deps...)
	n.Type, n.Conditional = compiler.Repair, true
	return n
}

// together holds a's worker until b has its worktree, so that both start from one commit.
func (h *harness) together() {
	h.cfg.Overlap = true
	inner, started := h.cfg.Worker.Run, make(chan struct{})
	h.cfg.Worker.Run = func(ctx context.Context, a execute.Assignment) (string, error) {
		switch a.ID {
		case "a":
			<-started
		case "b":
			close(started)
		}
		return inner(ctx, a)
	}
}
