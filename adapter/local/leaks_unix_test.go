//go:build unix

package local_test

import (
	"bytes"
	"log/slog"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

// prepare runs a line of the test's own, outside any guard.
func (s *site) prepare(line string) {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), "bash", "-ec", line)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	require.NoError(s.t, err, "%s", out)
}

const newRepository = "git init -qb main; git config user.name A; git config user.email a@example.com; "

func (s *site) passes(lines ...string) {
	s.t.Helper()
	for _, line := range lines {
		out, err := s.call(s.t.Context(), "shell", input{"command": line})
		assert.NoError(s.t, err, line)
		assert.NotContains(s.t, out, "hunter", line)
	}
}

func (s *site) refuses(want string, lines ...string) {
	s.t.Helper()
	for _, line := range lines {
		_, err := s.call(s.t.Context(), "shell", input{"command": line})
		assert.ErrorContains(s.t, err, want, line)
	}
}

func TestGitShowsNoDeniedFile(t *testing.T) {
	s := newSite(t, local.Config{})
	s.prepare(newRepository + "mkdir src; echo a >src/a.go; git add .; git commit -qm one; echo hunter1 >.env")
	g := s.guard(`deny: ["read_file(**/.env)"]`, permission.Config{}, granted("shell(git *)"))
	showing := []string{
		"git diff", "git log -p", "git show", "git status -vv", "git diff HEAD~1 --stat -p", "git --no-pager log -U1", "git -C src show", "git diff main",
		"git log --cc", "git stash show -p", "git format-patch --stdout -1", "git commit -av --dry-run", "git diff -- .", "git log -p --full-diff -- src",
		"git log -p -- '*env'", "git show -S --stat", "git show --stat 1234abcd", "git diff -- ':(icase).ENV'", "git -C src diff -- ..", "git diff -- ':!src'",
		"git cat-file -p 1234abcd", "git log -p --decorate-refs src", "git diff 1234abcd 5678abcd -- src",
	}
	g.passes(showing[:4]...)
	g.refuses("git could show .env", "git add -A && git diff --cached")

	s.prepare("git add .; git commit -qm two; echo hunter2 >.env")
	g.refuses("git could show .env", showing...)
	g.refuses("read_file(**/.env)", "git -C src show HEAD:.env")
	g.passes("git status", "git log --stat", "git diff --stat", "git diff --name-only HEAD~1", "git show -s", "git show HEAD:src/a.go", "git log --oneline",
		"git diff src", "git diff HEAD~1 -- src", "git log -p -- '*.go'", "git diff -- ':!/.env'", "git log -p -- . ':(exclude).env'", "git -C src diff .")

	s.prepare("git rm -qf .env; git commit -qm three")
	g.refuses("git could show .env", "git log -p", "git show")
}

func TestADeniedFolderCanBeLeftOutOfASearch(t *testing.T) {
	s := newSite(t, local.Config{})
	s.put("keys.d/a.go", "hunter2")
	g := s.guard(`deny: ["read_file(keys.d)"]`, permission.Config{}, granted("shell(grep *)"))
	g.refuses("deny rule", "grep -r --include='*.go' hunter .", "grep hunter keys.d/a.go", "grep hunter k*/*.go")
	g.passes("grep -r --exclude-dir=keys.d hunter .")
}

func TestAskingGitRunsNothingOfTheRepositorys(t *testing.T) {
	s := newSite(t, local.Config{})
	s.prepare(newRepository + "echo a >a; git add .; git commit -qm one; git config core.fsmonitor 'touch ran'")
	top, files, err := local.Resolver{}.Tracked(s.dir, true)
	require.NoError(t, err)
	assert.Equal(t, s.dir, top)
	assert.Contains(t, files, "a")
	assert.NoFileExists(t, s.path("ran"))
}

func TestGitIsNotFreeToEnterABareRepository(t *testing.T) {
	s := newSite(t, local.Config{})
	s.prepare("git init -q --bare inner; mkdir plain")
	g := s.guard("", permission.Config{}, granted("shell(git log *)"))
	g.passes("git -C plain log")
	g.refuses("permission denied", "git -C inner log", "cd inner/refs && git log")
}

func TestStewardsOwnFilesAreUnreadable(t *testing.T) {
	s := newSite(t, local.Config{})
	s.put(".steward/steward.db", "SQLite format 3\x00hunter2")
	s.put("data/own.db", "SQLite format 3\x00hunter2")
	s.put("src/a.go", "x")
	g := s.guard(`allow: [{rule: "*", allow_high_risk: true}]`, permission.Config{Private: []string{"data/own.db"}}, nil)

	g.refuses("Steward's own files", "grep -ra hunter .", "grep -r --text hunter data", "grep -rz hunter", "cat .steward/steward.db", "strings .st*/*", "cat data/*",
		"cat <data/own.db", "tar cf - .", "cp -r . ../ws-old", "find . -exec cat {} +", "rg -a --hidden hunter", "python3 x.py data/own.db", "cd data && cat own.db")
	g.passes("grep -r hunter . -h -s | wc -l", "grep -ra hunter src", "grep -ra --exclude-dir=.steward --exclude=own.db hunter .", "find . -name '*.go' -exec grep x {} +")
	for _, name := range []string{".steward/steward.db", "data/own.db"} {
		g.fails("read_file", input{"path": name}, "Steward's own files")
		g.fails("edit_file", input{"path": name, "old": "a", "new": "b"}, "Steward's own files")
	}
	assert.Equal(t, "src/a.go", g.ok("glob", input{"pattern": "**"}))
}

func TestAPolicyFileTightensAtOnceAndLoosensOnReload(t *testing.T) {
	s := newSite(t, local.Config{})
	s.put("p.json", `{"allow": ["a", "b", "c"], "deny": ["d"]}`)
	var logged bytes.Buffer
	files, _, err := local.OpenPolicy(local.PolicyConfig{Files: []string{s.path("p.json")}, Dir: s.dir, Logger: slog.New(slog.NewTextHandler(&logged, nil))})
	require.NoError(t, err)
	guard, err := permission.New(permission.Config{Policy: files.Policy()})
	require.NoError(t, err)
	verdicts := func() (all string) {
		for _, name := range "abcde" {
			d, err := guard.Check(t.Context(), tool.Call{Name: string(name)})
			require.NoError(t, err)
			all += " " + string(d.Verdict)
		}
		return all[1:]
	}
	assert.Equal(t, "allow allow allow deny ask", verdicts())

	s.put("p.json", `{"allow": ["a", "b", "d", "e"]}`)
	require.NoError(t, local.AddToPolicy(s.path("p.json"), s.dir, permission.Rule{Effect: permission.Deny, Tool: "b"}))
	assert.Equal(t, "allow deny ask deny ask", verdicts())

	s.put("p.json", `{"allow": [`)
	assert.Equal(t, "allow deny ask deny ask", verdicts())
	assert.Equal(t, 1, bytes.Count(logged.Bytes(), []byte("level=ERROR")))
	_, err = files.Reload()
	assert.ErrorContains(t, err, "p.json")
	require.NoError(t, os.Remove(s.path("p.json")))
	assert.Equal(t, "allow deny ask deny ask", verdicts())

	s.put("p.json", `{"allow": ["a", "b", "d", "e"]}`)
	assert.Equal(t, "allow deny ask deny ask", verdicts(), "a command could have taken the deny out")
	_, err = files.Reload()
	require.NoError(t, err)
	assert.Equal(t, "allow allow ask allow allow", verdicts())
}
