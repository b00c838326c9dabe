package permission_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/invalid"
)

func file(name, text string) permission.File {
	return permission.File{Name: name, Data: []byte(text), Dir: "/repo"}
}

func listed(p *permission.Policy) (lines []string) {
	for _, r := range p.Rules() {
		lines = append(lines, string(r.Effect)+" "+r.String())
	}
	return lines
}

func lines(problems []invalid.Problem) (at []int) {
	for _, p := range problems {
		at = append(at, p.Line)
	}
	return at
}

func TestPolicyFile(t *testing.T) {
	p, warnings, err := permission.ParsePolicy(file("p.json", "\ufeff"+`{
		"allow": ["shell(go test *)", {"rule": "shell(rm -rf build)", "allowHighRisk": true, "scope": "sub", "priority": 200,
			"principal": "task:a", "expires_at": "2030-01-01 00:00:00Z", "reason": "why", "match": ["rm -rf build"], "not_match": ["rm -rf /"]}],
		"ask": [{"tool": "shell", "pattern": "go *", "priority": 0}],
		"harmless_env": ["CI"]
	}`), file("p.yaml", "deny:\r\n  - read_file(**/.env)\r\n"))
	require.NoError(t, err)
	assert.Empty(t, warnings)
	assert.Equal(t, permission.Rule{
		Effect: allow, Tool: "shell", Pattern: "rm -rf build", Priority: 200, Scope: "/repo/sub", Principal: "task:a", Reason: "why", AllowHighRisk: true,
		ExpiresAt: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Match: []string{"rm -rf build"}, NotMatch: []string{"rm -rf /"}, Source: "p.json:2",
	}, p.Rules()[1])
	verdicts{allow: {"CI=1 go test ./..."}, ask: {"go vet"}, deny: {"cat .env"}}.of(t, permission.Join(nil, p), shellTool)
	assert.Equal(t, "p.yaml:2", judge(p, readTool, ".env").Source)
}

func TestMalformedPolicyLoadsNothing(t *testing.T) {
	p, _, err := permission.ParsePolicy(file("good.json", `{"allow": ["shell"]}`), file("p.json", `{
		"allow": ["shell(ls",
			"shell(a && b)",
			7,
			{"rule": "shell", "priorty": 1},
			{"rule": "shell(ls)", "match": ["make"]},
			{"rule": "shell", "expires_at": "soon"},
			{"tool": "shell", "pattern": ""},
			{}],
		"denny": []
	}`))
	assert.Nil(t, p)
	var bad *invalid.Error
	require.ErrorAs(t, err, &bad)
	assert.Equal(t, []int{2, 3, 4, 5, 6, 7, 8, 9, 10}, lines(bad.Problems))
	assert.ErrorContains(t, err, `did you mean "deny"`)
	assert.ErrorContains(t, err, "p.json:3: allow[1]: ")

	for _, text := range []string{``, `{"allow": "shell"}`, `["shell"]`, `{"deny": [], "deny": []}`, `{"allow": [`, `{"permissions": {"denny": []}}`,
		`{"permissions": {"deny": ["Bash(ls"]}}`, `{"allow": [], "permissions": {}}`} {
		_, _, err := permission.ParsePolicy(file("p.json", text))
		assert.ErrorAs(t, err, &bad, text)
	}
}

func TestUntrustedFilesOnlyRestrict(t *testing.T) {
	f := file("p.json", `{"allow": ["shell(make)"], "deny": ["shell(ls)"], "harmless_env": ["PATH"]}`)
	trusted, _, err := permission.ParsePolicy(f)
	require.NoError(t, err)
	f.Untrusted = true
	untrusted, warnings, err := permission.ParsePolicy(f)
	require.NoError(t, err)
	assert.Len(t, warnings, 2)
	for _, p := range []*permission.Policy{untrusted, trusted.Restrictions()} {
		verdicts{ask: {"make", "PATH=. pwd"}, deny: {"ls"}}.of(t, permission.Join(p, policy(t, "allow shell(pwd)")), shellTool)
	}
}

func TestAllowedCommands(t *testing.T) {
	p, warnings, err := permission.ParsePolicy(file("allowed-commands.json", `{"version": 1, "terminalGate": "off",
		"commands": ["make", {"command": "git", "args": ["log", "a b", "*"]}, {"command": "ls", "args": []},
			{"command": "rm", "arg": ["x"]},
			{"command": "cp", "args": "x"},
			""]}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"allow command_execute(make *)", "allow command_execute(git log 'a b' '*' *)", "allow command_execute(ls *)"}, listed(p))
	assert.Equal(t, []int{3, 4, 5}, lines(warnings))
}

func TestWithRules(t *testing.T) {
	add := append(rules(t, "allow shell(ls)", "allow shell(echo 'a && b')"), permission.Rule{Effect: ask, Tool: "shell", Scope: "/repo"})
	data, err := file("p.json", `{"deny": ["shell(rm *)"], "allow": ["shell(ls)"]}`).WithRules(add...)
	require.NoError(t, err)
	assert.JSONEq(t, `{"deny": ["shell(rm *)"], "allow": ["shell(ls)", "shell(echo 'a && b')"], "ask": [{"rule": "shell", "scope": "/repo"}]}`, string(data))

	data, err = file("new.json", "").WithRules(add[0])
	require.NoError(t, err)
	assert.JSONEq(t, `{"allow": ["shell(ls)"]}`, string(data))

	for _, f := range []permission.File{file("p.yaml", "allow: []"), file("s.json", `{"permissions": {}}`), file("p.json", `{"allow": ["("]}`)} {
		_, err := f.WithRules(add...)
		assert.Error(t, err, f.Name)
	}
}
