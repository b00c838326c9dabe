package git_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/git"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
)

// grove is a repository with worktrees, each named as its branch is.
type grove struct {
	t         *testing.T
	dir, base string
	cfg       git.GCConfig
	prs       map[string][]git.PullRequest
}

func newGrove(t *testing.T) *grove {
	g := &grove{t: t, dir: newRepo(t).Dir(), base: t.TempDir(), prs: map[string][]git.PullRequest{}}
	g.put(g.dir, ".gitignore", ".env\nlocal/\nnode_modules/\n")
	g.put(g.dir, "file.txt", "first")
	commit(t, g.dir, "First")
	g.cfg.Clock = porttest.NewClock(time.Now().Add(time.Hour))
	g.cfg.PullRequests = func(_ context.Context, _, branch string) ([]git.PullRequest, error) {
		if branch == "forge-down" {
			return nil, errors.New("the forge is down")
		}
		return g.prs[branch], nil
	}
	return g
}

func (g *grove) put(dir, name, text string) {
	require.NoError(g.t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
	require.NoError(g.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

func (g *grove) add(name string) string {
	sh(g.t, g.dir, "worktree", "add", "-q", "-b", name, filepath.Join(g.base, name))
	return filepath.Join(g.base, name)
}

// withPR adds a worktree whose one commit is in a pull request.
func (g *grove) withPR(name, state string) string {
	dir := g.add(name)
	g.prs[name] = []git.PullRequest{{Number: 7, State: git.PullState(state), Head: commit(g.t, dir, name)}}
	return dir
}

type gcRow struct {
	Path, Class, Result, SalvageDir, Message, To string
	Integration                                  struct{ State string }
}

func (g *grove) collect(input string) map[string]gcRow {
	tools, err := tool.NewRegistry(git.WorktreeGC(g.cfg))
	require.NoError(g.t, err)
	result, err := tools.Dispatch(g.t.Context(), tool.Call{Name: "worktree_gc", Input: json.RawMessage(input), Dir: g.dir})
	require.NoError(g.t, err)
	var out struct{ Plan, Outcomes []gcRow }
	require.NoError(g.t, json.Unmarshal([]byte(result.Content), &out))
	rows := map[string]gcRow{}
	for _, row := range append(out.Plan, out.Outcomes...) {
		rows[filepath.Base(row.Path)] = row
	}
	return rows
}

func TestWorktreeGC(t *testing.T) {
	g := newGrove(t)
	g.put(g.add("fresh"), "node_modules/x/secret.key", "rebuilt")
	g.withPR("squashed", "merged")
	dirty := g.withPR("dirty-merged", "merged")
	g.put(dirty, "file.txt", "staged")
	sh(t, dirty, "add", "file.txt")
	g.put(dirty, "file.txt", "edited")
	g.put(dirty, "new/notes.txt", "untracked")

	g.put(g.add("dirty-fresh"), "notes.txt", "x")
	commit(t, g.add("local"), "Unmerged")
	commit(t, g.withPR("partial", "merged"), "After the merge")
	g.withPR("open", "open")
	g.withPR("closed", "closed")
	g.add("fresh-open")
	g.prs["fresh-open"] = g.prs["open"]
	g.add("forge-down")
	g.add("live")
	g.cfg.Sessions = func(_ context.Context, dir string) (int, error) {
		return map[string]int{"live": 1}[filepath.Base(dir)], nil
	}
	sh(t, g.dir, "worktree", "lock", g.add("locked"))
	g.put(g.add("env"), ".env", "KEY=1")
	g.put(g.add("deep-key"), "local/certs/server.pem", "x")
	hidden := g.add("hidden")
	sh(t, hidden, "update-index", "--assume-unchanged", "file.txt")
	g.put(hidden, "file.txt", "edited")
	require.NoError(t, os.RemoveAll(g.add("missing")))
	sh(t, g.add("detached"), "checkout", "-q", "--detach")
	lost := g.add("detached-work")
	sh(t, lost, "checkout", "-q", "--detach")
	commit(t, lost, "On no branch")

	got := map[string]string{}
	for name, row := range g.collect(`{}`) {
		got[name] = row.Class + " " + row.Integration.State
	}
	assert.Equal(t, map[string]string{
		"fresh": "reclaim fresh", "squashed": "reclaim merged", "dirty-merged": "salvage merged",
		"dirty-fresh": "hold fresh", "local": "hold local-only", "partial": "hold partial", "open": "hold open", "closed": "hold local-only",
		"fresh-open": "hold open", "forge-down": "hold unknown", "live": "hold fresh", "locked": "hold fresh", "env": "hold fresh",
		"deep-key": "hold fresh", "hidden": "hold fresh", "missing": "hold fresh", "detached": "hold detached", "detached-work": "hold detached",
	}, got)
	require.DirExists(t, filepath.Join(g.base, "fresh"), "a plan changes nothing")

	for name, row := range g.collect(`{"apply":true}`) {
		want := cmp.Or(map[string]string{"fresh": "reclaimed", "squashed": "reclaimed", "dirty-merged": "skipped-dirty"}[name], "held")
		if want == "reclaimed" {
			assert.NoDirExists(t, row.Path)
			assert.Empty(t, sh(t, g.dir, "branch", "--list", name))
		}
		assert.Equal(t, want, row.Result, name+": "+row.Message)
	}

	later := g.cfg.Clock
	g.cfg.Clock = nil
	assert.Equal(t, "hold", g.collect(`{}`)["dirty-merged"].Class, "it was touched a moment ago")
	g.cfg.Clock = later
	rows := g.collect(`{"apply":true,"salvageDirty":true,"includeDetached":true}`)
	assert.Equal(t, []string{"reclaimed", "held", "salvaged"}, []string{rows["detached"].Result, rows["detached-work"].Result, rows["dirty-merged"].Result}, rows["dirty-merged"].Message)
	for name, want := range map[string]string{"files/file.txt": "edited", "files/new/notes.txt": "untracked", "staged.patch": "+staged"} {
		text, err := os.ReadFile(filepath.Join(rows["dirty-merged"].SalvageDir, name))
		require.NoError(t, err)
		assert.Contains(t, string(text), want)
	}
	assert.NotContains(t, sh(t, g.dir, "worktree", "list"), "dirty-merged")
}

func TestWorktreeIsJudgedAgainBeforeActing(t *testing.T) {
	g := newGrove(t)
	changed, vanished := g.add("a-changed"), g.add("b-vanished")
	g.add("c-last")
	g.cfg.Sessions = func(_ context.Context, dir string) (int, error) {
		if _, err := os.Stat(vanished); err == nil && filepath.Base(dir) == "c-last" {
			g.put(changed, "notes.txt", "new work")
			sh(t, g.dir, "worktree", "remove", vanished)
		}
		return 0, nil
	}
	rows := g.collect(`{"apply":true}`)
	assert.Equal(t, []string{"aborted-reclassified", "hold", "aborted-vanished"}, []string{rows["a-changed"].Result, rows["a-changed"].To, rows["b-vanished"].Result})
	assert.FileExists(t, filepath.Join(changed, "notes.txt"))
}

func TestWorkThatGitCallsCleanIsHeld(t *testing.T) {
	g := newGrove(t)
	sh(t, g.dir, "update-index", "--add", "--cacheinfo", "160000,"+sh(t, g.dir, "rev-parse", "HEAD")+",lib")
	require.NoError(t, os.Mkdir(filepath.Join(g.dir, "lib"), 0o700))
	commit(t, g.dir, "Add a submodule")
	g.add("plain")
	g.put(g.add("in-submodule"), "lib/notes.txt", "x")
	sh(t, g.add("clone"), "init", "-q", "node_modules/patched")
	sh(t, g.add("bare"), "init", "-q", "--bare", "local/backup.git")
	parked := g.add("parked")
	sh(t, parked, "update-ref", "refs/worktree/idea", commit(t, parked, "An idea"))
	sh(t, parked, "reset", "-q", "--hard", "HEAD~")
	g.add("develop")
	g.add("twice")
	again := filepath.Join(g.base, "again")
	sh(t, g.dir, "worktree", "add", "-q", "--force", again, "twice")
	g.put(again, "file.txt", "edited")

	got := map[string]string{}
	for name, row := range g.collect(`{"apply":true}`) {
		got[name] = row.Result
	}
	assert.Equal(t, map[string]string{
		"plain": "reclaimed", "twice": "reclaimed",
		"in-submodule": "held", "clone": "held", "bare": "held", "parked": "held", "develop": "held", "again": "held",
	}, got)
	assert.NotEmpty(t, sh(t, g.dir, "branch", "--list", "twice"), "it is still checked out")
}

func TestRemoteDefaultBranchDecides(t *testing.T) {
	g := newGrove(t)
	remote := t.TempDir()
	sh(t, remote, "init", "-q", "--bare")
	sh(t, g.dir, "remote", "add", "origin", remote)
	g.add("early")
	assert.Equal(t, "unknown", g.collect(`{}`)["early"].Integration.State)

	sh(t, g.dir, "push", "-q", "origin", "main")
	for _, name := range []string{"pushed", "ahead"} {
		commit(t, g.add(name), name)
		sh(t, g.dir, "push", "-q", "-u", "origin", name)
	}
	commit(t, filepath.Join(g.base, "ahead"), "More")
	sh(t, g.dir, "merge", "-q", "ahead")
	sh(t, g.dir, "checkout", "-q", "--detach")
	sh(t, g.dir, "worktree", "add", "-q", filepath.Join(g.base, "main"), "main")
	got := map[string]string{}
	for name, row := range g.collect(fmt.Sprintf(`{"repoRoot":%q}`, g.dir)) {
		got[name] = row.Class + " " + row.Integration.State
	}
	assert.Equal(t, map[string]string{"early": "reclaim fresh", "pushed": "hold pushed-no-pr", "ahead": "hold unpushed", "main": "hold local-only"}, got)
}

func ExampleWorktreeGC() {
	gc := git.WorktreeGC(git.GCConfig{}) // Give it to steward.Config.Tools, and allow it in a rule.
	fmt.Println(gc.Name, gc.Risk)
	// Output: worktree_gc medium
}

func TestOnlyOldBuildOutputIsDisposable(t *testing.T) {
	g := newGrove(t)
	g.put(g.dir, ".gitignore", "notes/\ndata/\ndist/\nnode_modules/\n*.pyc\n")
	commit(t, g.dir, "Ignore more")
	g.put(g.add("notes"), "notes/plan.md", "work")
	g.put(g.add("results"), "data/results.csv", "work")
	built := g.add("built")
	for _, name := range []string{"dist/app.js", "node_modules/left-pad/index.js", "main.pyc"} {
		g.put(built, name, "made")
	}

	rested := g.cfg.Clock
	g.cfg.Clock = porttest.NewClock(time.Now().Add(14 * time.Minute))
	assert.Equal(t, "held", g.collect(`{"apply":true}`)["built"].Result)
	g.cfg.Clock = rested
	for name, row := range g.collect(`{"apply":true}`) {
		assert.Equal(t, name == "built", row.Result == "reclaimed", name)
	}
}
