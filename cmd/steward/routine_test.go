package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture"
)

func TestPublishedFilesGetTheirVerdicts(t *testing.T) {
	dir, err := filepath.Abs(fixture.Shared(t, "data/routines"))
	require.NoError(t, err)
	table, err := os.ReadFile(filepath.Join(dir, "expected.tsv"))
	require.NoError(t, err)
	args, want := []string{"steward", "routine", "check", "--json"}, []string{}
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		row := strings.Split(line, "\t")
		args, want = append(args, filepath.Join(dir, row[0])), append(want, row[1])
	}
	out, err := commandIn(t, t.TempDir(), args...).Output()
	require.ErrorAs(t, err, new(*exec.ExitError), "some are invalid")

	var got []checkedFile
	require.NoError(t, json.Unmarshal(out, &got))
	require.Len(t, got, len(want))
	for i, file := range got {
		if want[i] != "either" {
			assert.Equal(t, want[i] == "valid", file.Valid, "%s: %v", file.File, file.Errors)
		}
	}
}

func TestPublishedWorktreeGCRunsUnchanged(t *testing.T) {
	published := os.DirFS(fixture.Shared(t, "data/routines/worktree/worktree-gc"))
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	dir, merged := t.TempDir(), filepath.Join(t.TempDir(), "merged")
	require.NoError(t, os.CopyFS(filepath.Join(dir, ".routines", "worktree-gc"), published))
	for _, args := range [][]string{
		{"git", "init", "-q", "-b", "main"},
		{"git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-q", "--allow-empty", "-m", "First"},
		{"git", "worktree", "add", "-q", merged},
		{"steward", "permission", "add", "allow", "worktree_gc", "--principal", "routine:worktree-gc"},
		{"steward", "routine", "trigger", "worktree-gc"},
	} {
		out, err := commandIn(t, dir, args...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	assert.NoDirExists(t, merged)
}

// commandIn has no environment but the path, on which TestMain has put this binary as "steward".
func commandIn(t *testing.T, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
	return cmd
}
