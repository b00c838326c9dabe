package steward_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/adapter/git"
	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/internal/fixture"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage/inmem"
)

// The published routine runs as it is by hand, and by its schedule once enabled.
func TestPublishedWorktreeRoutine(t *testing.T) {
	manifest, err := os.ReadFile(fixture.Shared(t, "data/routines/worktree/worktree-gc/ROUTINE.md"))
	require.NoError(t, err)
	ctx, dir, trees := t.Context(), t.TempDir(), t.TempDir()
	sh := func(args ...string) {
		out, err := exec.CommandContext(ctx, "git", append([]string{"-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"}, args...)...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	sh("init", "-q", "-b", "main")
	sh("commit", "-q", "--allow-empty", "-m", "First")
	file := filepath.Join(dir, ".routines", "worktree-gc", "ROUTINE.md")
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, manifest, 0o600))

	workspace, err := local.Open(local.Config{Dir: dir})
	require.NoError(t, err)
	defer workspace.Close()
	policy, err := permission.NewPolicy(permission.Rule{Effect: permission.Allow, Tool: "worktree_gc", Principal: "routine:worktree-gc"})
	require.NoError(t, err)
	clock, sink := porttest.NewClock(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)), new(porttest.Sink)
	s, err := steward.New(steward.Config{
		Stores: inmem.New(), Workspace: workspace, Policy: policy, Clock: clock, Sink: sink, Tools: []tool.Tool{git.WorktreeGC(git.GCConfig{Clock: porttest.NewClock(time.Now().Add(time.Hour))})},
		Routine: routine.Config{Workspaces: []routine.Workspace{{Dir: workspace.Dir(), FS: workspace.FS()}}},
	})
	require.NoError(t, err)

	sh("worktree", "add", "-q", filepath.Join(trees, "first"))
	f, err := s.Routines.Trigger(ctx, "", "worktree-gc")
	require.NoError(t, err)
	require.Equal(t, scheduler.Completed, f.Status, f.Error)
	assert.NoDirExists(t, filepath.Join(trees, "first"))

	sh("worktree", "add", "-q", filepath.Join(trees, "second"))
	require.NoError(t, os.WriteFile(file, []byte(strings.Replace(string(manifest), "\nenabled: false", "\nenabled: true", 1)), 0o600))
	require.NoError(t, s.Tick(ctx))
	assert.DirExists(t, filepath.Join(trees, "second"))
	clock.Advance(4 * time.Hour)
	require.NoError(t, s.Tick(ctx))
	assert.NoDirExists(t, filepath.Join(trees, "second"))
	assert.Len(t, sink.Events("worktree.gc.completed"), 2)
}
