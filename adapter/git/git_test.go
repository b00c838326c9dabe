package git_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/git"
	"github.com/steward/steward/internal/fixture"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task/ledger"
)

// sh runs git in dir, as a user with no configuration would.
func sh(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

func newRepo(t *testing.T) *git.Repo {
	if _, err := exec.LookPath("git"); err != nil {
		fixture.Missing(t, "git")
	}
	dir := t.TempDir()
	sh(t, dir, "init", "-q", "-b", "main")
	repo, err := git.Open(t.Context(), dir)
	require.NoError(t, err)
	return repo
}

// commit commits all that is in dir, and returns the hash.
func commit(t *testing.T, dir, message string) string {
	sh(t, dir, "add", "-A")
	sh(t, dir, "commit", "-q", "--allow-empty", "-m", message)
	return sh(t, dir, "rev-parse", "HEAD")
}

func TestLinkCommits(t *testing.T) {
	ctx, repo := t.Context(), newRepo(t)
	l, err := ledger.New(ledger.Config{Store: inmem.New().Ledger})
	require.NoError(t, err)
	e, err := l.Open(ctx, ledger.Request{Intent: "Fix"})
	require.NoError(t, err)
	scan := func(opts git.ScanOptions) git.Scanned {
		found, err := repo.LinkCommits(ctx, l, opts)
		require.NoError(t, err)
		return found
	}
	assert.Empty(t, scan(git.ScanOptions{}).Linked, "a repository with no commit is no error")

	first := commit(t, repo.Dir(), "Fix\n\nSteward-Task: "+e.ID)
	squashed := commit(t, repo.Dir(), "Squash\n\n    steward-task: ../gone, "+e.ID+"\n\nMore text")
	other := commit(t, repo.Dir(), "Mention Steward-Task: "+e.ID+"\n\nOverkill-Task: "+e.ID)
	assert.Equal(t, git.Scanned{Linked: []git.Link{{Commit: first, EntryID: e.ID}, {Commit: squashed, EntryID: e.ID}}, Unknown: []git.Link{{Commit: squashed, EntryID: "../gone"}}}, scan(git.ScanOptions{}))
	assert.Empty(t, scan(git.ScanOptions{}).Linked)
	scan(git.ScanOptions{Key: "Overkill-Task", Revision: first + "..main"})
	e, err = l.Get(ctx, e.ID)
	require.NoError(t, err)
	assert.Equal(t, []string{first, squashed, other}, e.Commits)
	assert.Equal(t, ledger.Open, e.Status)

	_, err = repo.LinkCommits(ctx, l, git.ScanOptions{Revision: "--output=stolen"})
	require.Error(t, err)
	assert.NoFileExists(t, repo.Dir()+"/stolen")
	_, err = git.Open(ctx, t.TempDir())
	assert.ErrorContains(t, err, "not a git repository")
}
