//go:build unix

package local_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/analyzer"
)

// layOut writes files into a new folder, and returns that.
func layOut(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	return dir
}

func profileOf(t *testing.T, dir string) (*local.Repository, analyzer.Profile) {
	repo, err := local.OpenRepository(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, repo.Close()) })
	a, err := analyzer.New(analyzer.Config{})
	require.NoError(t, err)
	p, err := a.Analyze(t.Context(), repo.Source())
	require.NoError(t, err)
	return repo, p
}

func TestRepositoryIsConfined(t *testing.T) {
	dir := layOut(t, map[string]string{"outside/package.json": `{"dependencies": {"vue": "3"}}`, "repo/go.mod": "module m"})
	require.NoError(t, os.Symlink("../outside", filepath.Join(dir, "repo/web")))
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "repo/AGENTS.md"), 0o600))
	repo, p := profileOf(t, filepath.Join(dir, "repo"))
	assert.Empty(t, p.Frameworks)
	assert.Empty(t, p.Rules)
	assert.Equal(t, []analyzer.Warning{{Code: analyzer.WarnLink, Path: "web", Message: "is a link that leads out of the repository, and was not followed"}}, p.Warnings)

	_, err := fs.ReadFile(repo.Source().FS, "web/package.json")
	assert.Error(t, err)
	_, err = repo.Update("web/package.json", func(string) (string, error) { return "changed", nil })
	assert.ErrorContains(t, err, "is outside the repository")
}

func TestRevisionOfAWorktreeASubmoduleAndASubfolder(t *testing.T) {
	hash, outer := strings.Repeat("c", 40), strings.Repeat("d", 40)
	dir := layOut(t, map[string]string{
		"main/.git/refs/heads/topic": hash, "main/.git/worktrees/w/HEAD": "ref: refs/heads/topic\n",
		"main/.git/worktrees/w/commondir": "../..\n", "main/.git/worktrees/w/gitdir": "../../../../linked/.git\n",
		"main/.git/modules/sub/HEAD": hash, "main/.git/modules/sub/config": "[core]\n\tworktree = ../../../sub\n",
		"linked/.git": "gitdir: ../main/.git/worktrees/w\n", "main/sub/.git": "gitdir: ../.git/modules/sub\n",
		"stranger/.git":  "gitdir: ../main/.git/worktrees/w\n",
		"main/.git/HEAD": outer, "main/a/b/f": "", "main/sub/a/f": "", "linked/a/f": "", "stranger/a/f": "", "main/new/.git/HEAD": "ref: refs/heads/topic",
	})
	for name, want := range map[string]string{
		"linked": hash, "main/sub": hash, "stranger": "",
		"main/a/b": outer, "linked/a": hash, "main/sub/a": hash, "stranger/a": "", "main/new": "",
	} {
		_, p := profileOf(t, filepath.Join(dir, name))
		assert.Equal(t, want, p.Revision, name)
	}
}

func TestRevisionInAReftable(t *testing.T) {
	dir := t.TempDir()
	if exec.CommandContext(t.Context(), "git", "init", "--ref-format=reftable", filepath.Join(dir, "main")).Run() != nil {
		t.Skip("needs git 2.45")
	}
	for _, step := range []string{
		"main commit --allow-empty -m one", "main worktree add ../linked", "linked commit --allow-empty -m two",
		"main pack-refs", "main commit --allow-empty -m three", "linked checkout --detach HEAD~",
	} {
		git := func(in string, args ...string) string {
			args = append([]string{"-C", filepath.Join(dir, in), "-c", "user.name=T", "-c", "user.email=t@example.invalid"}, args...)
			out, err := exec.CommandContext(t.Context(), "git", args...).CombinedOutput()
			require.NoError(t, err, "%s", out)
			return strings.TrimSpace(string(out))
		}
		words := strings.Fields(step)
		git(words[0], words[1:]...)
		_, p := profileOf(t, filepath.Join(dir, words[0]))
		assert.Equal(t, git(words[0], "rev-parse", "HEAD"), p.Revision, step)
	}
}
