package permission_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

var everyday = []string{
	"shell(go test *)", "shell(go build *)", "shell(npm test *)", "shell(git status *)", "shell(git log *)", "shell(git commit *)",
	"shell(find *)", "shell(grep *)", "shell(wc *)", "shell(sed *)", "shell(uniq *)", "shell(tee *)", "shell(mkdir *)", "shell(cp *)",
}

// asRuleAndGrant checks the verdicts under the everyday rules, given by the host and given to a run.
func (want verdicts) asRuleAndGrant(t *testing.T) {
	t.Helper()
	var allows []string
	for _, rule := range everyday {
		allows = append(allows, "allow "+rule)
	}
	want.of(t, policy(t, allows...), shellTool)

	tools, err := tool.NewRegistry(tool.Func(shellTool, func(context.Context, any) (string, error) { return "", nil }))
	require.NoError(t, err)
	guard, err := permission.New(permission.Config{Tools: tools, Dir: "/repo", Home: "/home/me"})
	require.NoError(t, err)
	session, err := guard.Open(permission.Caller{Grants: &permission.Grants{Allow: everyday}})
	require.NoError(t, err)
	want.check(t, func(line string) permission.Decision {
		d, err := session.Check(t.Context(), callOf(shellTool, line))
		require.NoError(t, err)
		return d
	})
}

func TestOrdinaryLinesNeedNoMoreRules(t *testing.T) {
	verdicts{allow: {
		"CI=true npm test", "CGO_ENABLED=0 GOOS=linux go build ./...", "TZ=Europe/Paris LC_ALL=C go test", "export CI=1; npm test", "GIT_PAGER=cat git log",
		"go test || true", "go test || exit 1", "[ -f go.mod ] && go test", `test -n "$x" && go test`, "[[ -d web ]] && npm test",
		"set -e; go test", "set -euo pipefail\ngo test", `printf '%s\n' "$x" | wc -l`, "go test && echo ok", `go test; echo "status $?"`,
		"go test; echo $?", "printf -- '-%s' a", "pwd && go test", "command -v go && go test",
		"git -C web status -s", "git -P log", "git --no-pager -C /repo/a log -3", "timeout 5 git -C a status",
		"cd web && npm test", "cd ./a/b && cd .. && go test", "(cd /repo/web; npm test)",
		"git commit -m \"$(cat <<'EOF'\nFix it (at last)\n\nDon't $(panic).\nEOF\n)\"", "cat <<EOF | git commit -F -\nFix\nEOF",
		"find . -name '*.go' -exec grep -l x {} +", `find src -type f -exec wc -l {} \;`,
		"go test | tee out.log", "mkdir -p build/a", "go build -o bin/x .", "go build -o /dev/null ./...", "cp a b",
	}}.asRuleAndGrant(t)
}

func TestLeewayAllowsNothingMore(t *testing.T) {
	verdicts{ask: {
		"NODE_OPTIONS=--require=x npm test", "GOFLAGS=-exec=x go test", "CI=$x npm test", "GIT_PAGER=x git log", "LC_ALL=zh_CN.GBK go test", "TZ=/a go test",
		"export PATH=.; go test", "export CI=1 PATH=.", "true && make", "true > a", "./true", "echo hi", "go test; echo ../*", "printf %s $x",
		"printf -v PATH .", "printf %n PATH", `printf "$f" a`, "[ * ]", "[ -v 'a[$(make)]' ]", `[ "$a" "$b" ]`, "[[ $a -eq 1 ]]", ": $(make)",
		"printf -- %n PATH", "command -p make", "command -v a; command make", "set -a", "set -o posix", "set -- a", "set", "set -k", "PATH=. true",
		"git -C .. status", "git -C /other log", `git -C "$d" log`, "git -C web push", "git -c a=b log", "git -P -c a=b log", "git --git-dir=x log", "git -P log --output=x",
		"cd .. && go test", "cd && go test", "cd - && go test", "cd web/../.. && go test", `cd "$d" && go test`, "cd web; cd ..; go test",
		"cat a <<E\nE", "cat <<E <a\nE", "cat <<E\n$(make)\nE", "cat <<E >a\nE", "cat",
		"find . -exec touch {} +", "find . -exec cat {} +", "find . -exec sed -i p {} +", "find . -exec sed {} a ;", "find . -exec uniq {} +",
		"find . -execdir grep x {} +", "find . -exec grep x {} + -delete", "find . -exec grep x {} + -fprint a", `find . -exec sh -c 'grep x' \;`,
		"find . -exec grep x {}/../../a +", "find -L . -exec grep x {} +", "PATH=. find . -exec grep x {} +", "find . -exec ./grep x {} +",
		"xargs sed p", "xargs go test", "PATH=. xargs grep x", "xargs --process-slot-var=PATH grep x",
		"go test | tee /tmp/out", "mkdir ../x", "go build -o ../x .", "go build -o=/x .", "cp a ~/b",
	}}.asRuleAndGrant(t)

	verdicts{allow: {"ls | xargs -0 grep x"}, ask: {"ls | xargs wc"}}.of(t, samplePolicy(t), shellTool)
	verdicts{deny: {"cd a", "ls || true"}, ask: {"[ -f a ]"}}.of(t, samplePolicy(t, "deny shell(cd *)", "deny shell(true)", "ask shell([ *)"), shellTool)
	verdicts{
		allow: {"find . -name '*.go' -exec grep x {} +", "find . -name '*.go' -not -path './a/*' -exec cat {} +"},
		ask:   {"find . -not -name '*.go' -exec cat {} +", "find . -exec grep x {} +", "find . -name '*.go' -o -exec cat {} +", "find . -name '*.go' -exec grep -r x {} +", "find . -exec cat {} + -name '*.go'"},
	}.of(t, samplePolicy(t, "allow shell(find *)", "deny read_file(**/.env)"), shellTool)
}

func TestMovingByALinkNeedsARule(t *testing.T) {
	env := permission.Env{Resolver: links{to: map[string]string{"/repo/out": "/other", "/repo/deep": "/repo/a/b"}}}
	verdicts{allow: {"cd a && ls"}, ask: {"cd out && ls", "git -C out status", "cd deep/.. && ls", "cd deep && ls"}}.check(t, func(line string) permission.Decision {
		return samplePolicy(t).Check(shellTool, callOf(shellTool, line), env)
	})
}

func TestWritingOutsideNeedsMoreThanAStar(t *testing.T) {
	p := policy(t, "allow shell(tee *)", "allow shell(mkdir -p /srv/a *)", "allow shell(go build -o ../out/x *)", "allow write_file(/logs/**)")
	verdicts{
		allow: {"tee /logs/a", "mkdir -p /srv/a", "go build -o ../out/x ."},
		ask:   {"tee /logs/a /b", "mkdir -p /srv/a /srv/b"},
	}.of(t, p, shellTool)
}

func TestARefusalNamesTheSmallestRule(t *testing.T) {
	for line, rule := range map[string]string{
		"CI=1 timeout 5 make 'a b'": "shell(make 'a b')", `just "$x"`: "shell(just *)", "ls > out/a": "write_file(./out/a)",
		"git diff --output=x": "shell(git diff --output=x)",
	} {
		assert.Contains(t, judge(samplePolicy(t), shellTool, line).Reason, "("+rule+" would)")
		assert.Equal(t, allow, judge(samplePolicy(t, "allow "+rule), shellTool, line).Verdict)
	}
	assert.NotContains(t, judge(nil, shellTool, `python "$x"`).Reason, "would")
}

func TestADenyWithASlipStillDenies(t *testing.T) {
	for rule, paths := range map[string][]string{
		"read_file(secrets)": {"secrets/a/b"}, `read_file("secrets/**")`: {"secrets/a"}, "read_file('a b')": {"a b"}, "read_file(“a”)": {"a"},
		`read_file(secrets\**)`: {"secrets/a/b"}, `read_file(.\a\b.txt)`: {"a/b.txt"}, "read_file(.env, .env.local)": {".env", ".env.local"},
		"read_file(a,*.{b,c})": {"a", "x.c"}, "read_file($PWD/.env)": {".env"}, "read_file(${HOME}/key)": {"/home/me/key"}, "read_file($APP/key)": {"/srv/key"},
		`read_file(%USERPROFILE%\key)`: {"/home/me/key"}, "read_file(my–keys/**)": {"my-keys/a"}, "read_file(**.pem)": {"a/b.pem"}, "read_file(.e\u200bnv)": {".env"},
		"Read(.env)": {"a/.env"}, "read(./.env)": {".env"}, "ReadFile(.env)": {".env"}, "read-file(.env)": {".env"},
	} {
		p, _, err := permission.ParsePolicy(file("p.yaml", "allow: [read_file]\ndeny:\n- >-\n  "+rule))
		require.NoError(t, err, rule)
		verdicts{deny: paths, allow: {"other"}}.of(t, p, readTool)
	}
	for rule, line := range map[string]string{
		"shell(git push –f *)": "git push -f", "shell(git push —force *)": "git push a --force", `shell("git push *")`: "git push a", "shell('git push' *)": "git push a",
		"shell(make a, make b)": "make b", "Bash(git push:*)": "git push a", "Bash(git * main)": "git push main", "Shell(git push *)": "git push", "Bash": "make",
	} {
		verdicts{deny: {line}}.of(t, policy(t, "allow shell", "deny "+rule), shellTool)
	}

	_, warnings, err := permission.ParsePolicy(file("p.json", `{"deny": ["read_file(a, b)", "read_file(a/$id.tsx)", "shell(cut -d, -f1 *)"]}`))
	require.NoError(t, err)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0].Message, "also read as read_file(a) and read_file(b)")
	verdicts{ask: {"a"}}.of(t, policy(t, `allow read_file("a")`, "allow Read"), readTool)
}

func TestAFoldersDenyCoversItsContents(t *testing.T) {
	verdicts{
		deny:  {"cat secrets/a", "cat secrets/*"},
		ask:   {"grep -r --include='*.go' x .", "cat sec*/a"},
		allow: {"grep -r x src", "cat secrets.go"},
	}.of(t, samplePolicy(t, "deny read_file(secrets)"), shellTool)
	verdicts{allow: {"a.go"}, deny: {"a/repo/b"}}.of(t, policy(t, "allow read_file", "deny read_file(**/repo)"), readTool)
}

func TestALivePolicyStaysLiveWhenItIsDerivedFrom(t *testing.T) {
	current := policy(t, "allow shell(make *)")
	live := permission.Live(func() *permission.Policy { return current })
	joined, restricted := permission.Join(live, policy(t, "allow shell(ls)")), live.Restrictions()
	verdicts{allow: {"make a", "ls"}}.of(t, joined, shellTool)

	current = policy(t, "allow shell(make *)", "deny shell(make a)")
	verdicts{deny: {"make a"}, allow: {"make b"}}.of(t, joined, shellTool)
	verdicts{deny: {"make a"}, ask: {"make b"}}.of(t, restricted, shellTool)
}

func TestAWorkspaceMayLieInAFolderNamedLikeStewardsOwn(t *testing.T) {
	verdicts{allow: {"a.go"}, deny: {".steward/steward.db", "../steward.db"}}.check(t, func(name string) permission.Decision {
		call := callOf(readTool, name)
		call.Dir = "/home/me/.steward/work"
		return policy(t, "allow read_file").Check(readTool, call, repo)
	})
}
