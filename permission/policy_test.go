package permission_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/tool"
)

func TestPrecedence(t *testing.T) {
	rule := func(effect permission.Verdict, pattern string, priority int) permission.Rule {
		return permission.Rule{Effect: effect, Tool: "shell", Pattern: pattern, Priority: priority}
	}
	for name, c := range map[string]struct {
		a, b permission.Rule
		want permission.Verdict
	}{
		"deny beats any priority": {rule(allow, "make test", 999), rule(deny, "", 1), deny},
		"a tie asks":              {rule(allow, "make test", 0), rule(ask, "make *", 100), ask},
		"the higher allow wins":   {rule(allow, "*", 101), rule(ask, "make test", 0), allow},
		"the higher ask wins":     {rule(allow, "make test", 99), rule(ask, "", 0), ask},
		"no match asks":           {rule(allow, "make", 0), rule(deny, "make clean", 0), ask},
		"of two allows":           {rule(allow, "make *", 0), rule(allow, "make test", 0), allow},
	} {
		d := judge(policyOf(t, c.a, c.b), shellTool, "make test")
		assert.Equal(t, c.want, d.Verdict, name)
		assert.Equal(t, d, judge(policyOf(t, c.b, c.a), shellTool, "make test"), "%s, in the other order", name)
	}
	assert.Equal(t, ask, judge(nil, readTool, "a").Verdict, "low risk grants nothing")
}

func TestScopePrincipalAndExpiry(t *testing.T) {
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	p := policyOf(t,
		permission.Rule{Effect: allow, Tool: "shell", Pattern: "make", Scope: "/repo", Principal: "task:a", ExpiresAt: noon},
		permission.Rule{Effect: allow, Tool: "shell", Pattern: "cd *"},
		permission.Rule{Effect: deny, Tool: "shell", Pattern: "make", Scope: "/repo/vendor/"},
	)
	check := func(line, dir, principal string, now time.Time) permission.Verdict {
		call := callOf(shellTool, line)
		call.Dir, call.Principal = dir, principal
		return p.Check(shellTool, call, permission.Env{Now: now}).Verdict
	}
	early := noon.Add(-time.Second)
	assert.Equal(t, allow, check("make", "/repo/sub", "task:a", early))
	assert.Equal(t, ask, check("make", "/repo-old", "task:a", early))
	assert.Equal(t, ask, check("cd /tmp && make", "/repo", "task:a", early))
	assert.Equal(t, deny, check("cd vendor; make", "/repo", "task:a", early))
	assert.Equal(t, ask, check("make", "/repo", "task:b", early))
	assert.Equal(t, ask, check("make", "/repo", "task:a", noon))
	assert.Equal(t, ask, check("make", "/repo", "task:a", time.Time{}))
}

func TestToolNamesAndMisfits(t *testing.T) {
	assert.Equal(t, allow, judge(policy(t, "allow memory_*"), plainTool, "x").Verdict)
	assert.Equal(t, deny, judge(policy(t, "allow memory_save", "deny *"), plainTool, "x").Verdict)
	assert.Equal(t, ask, judge(policy(t, "allow memory_save(x)"), plainTool, "x").Verdict)
	assert.Equal(t, ask, judge(policy(t, "allow memory_save", "deny memory_save(y)"), plainTool, "x").Verdict, "a deny that cannot be applied")

	warnings := policy(t, "allow shell(ls)", "allow memory_*", "deny memory_save(y)", "allow shel", "deny write_file(a)").Warnings([]tool.Spec{shellTool, plainTool})
	require.Len(t, warnings, 2)
	assert.Contains(t, warnings[0].Message, "does not fit")
	assert.Contains(t, warnings[1].Message, `no tool named "shel"`)
}

func TestMalformedRules(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "names no tool",
		"git status":                           "not a tool's name",
		"shell(ls":                             `does not end in ")"`,
		"shell( )":                             "pattern is empty",
		"shell(ls && make)":                    "one command",
		"shell(ls > f)":                        "one command",
		"shell(ls # a)":                        "no comment",
		"shell(ls\nmake)":                      "line break",
		`shell(echo "a)`:                       "one command",
		"shell(git * main)":                    "only be the last word",
		"shell(git log*)":                      "only wildcard",
		"shell(echo $USER)":                    "expansion",
		"shell(git\u00a0push *)":               "unusual space",
		"shell(ls {a,b})":                      "expansion",
		"read_file(docs/[)":                    "not closed",
		"read_file(a/../b)":                    `".." may only lead`,
		"read_file(https://x)":                 "is a URL",
		"fetch(https://a b/* x)":               "not a URL pattern",
		"read_file(**/**/**/**/**/)":           "limit of",
		"x(" + strings.Repeat("a", 5000) + ")": "limit of",
	} {
		_, err := permission.ParseRule(allow, text)
		var bad *invalid.Error
		require.ErrorAs(t, err, &bad, text)
		assert.ErrorContains(t, err, want, text)
	}
	p, err := permission.NewPolicy(
		permission.Rule{Tool: "shell"},
		permission.Rule{Effect: deny, Tool: "shell", Scope: "repo", AllowHighRisk: true},
		permission.Rule{Effect: allow, Tool: "shell", Pattern: "ls *", Match: []string{"ls -l", "lsof"}, NotMatch: []string{"ls && make", "ls"}},
		permission.Rule{Effect: deny, Tool: "read_file", Pattern: "**/.env", Match: []string{"a/.env"}, NotMatch: []string{".envrc"}},
	)
	assert.Nil(t, p)
	assert.Equal(t, []string{"rules[0].effect", "rules[1].scope", "rules[1].allow_high_risk", "rules[2].match[1]", "rules[2].not_match[1]"}, fieldsOf(t, err))
}

func fieldsOf(t *testing.T, err error) (fields []string) {
	t.Helper()
	var bad *invalid.Error
	require.ErrorAs(t, err, &bad)
	for _, p := range bad.Problems {
		fields = append(fields, p.Field)
	}
	return fields
}

func TestPaths(t *testing.T) {
	p := policy(t, "allow read_file(docs/**)", "allow read_file(*.md)", "allow read_file(/opt/data/)", "allow read_file(../lib/*.{h,c})",
		"allow read_file(~/notes/*)", `allow read_file(\[id\].tsx)`, "deny read_file(**/.env)", "deny read_file(/vault/**)", "deny read_file(**/*.pem)")
	disk := links{to: map[string]string{
		"/repo/docs/out": "/srv/site", "/repo/docs/key": "/vault/key", "/repo/in": "/repo/docs", "/repo/docs/.env": "/repo/docs/a", "/repo/docs/loop": "/repo/docs/loop",
	}}
	on := func(disk links) func(string) permission.Decision {
		return func(name string) permission.Decision {
			return p.Check(readTool, callOf(readTool, name), permission.Env{Resolver: disk, Home: "/home/me"})
		}
	}
	verdicts{
		allow: {"docs", "docs/a/b/.c", "/repo/docs/a", "./src/../docs//a", ".hidden.md", "/opt/data/a/b", "/lib/a.h", "/home/me/notes/a", "[id].tsx", "docs/.ENV"},
		ask:   {"", "docs-old/a", "src/a.md", "docs/../go.mod", "/other/docs/a", "Docs/a", "i.tsx", "docs/out/a", "docs/out/../a", "in/a", "docs/loop", "docs/a\x00"},
		deny:  {"docs/" + strings.Repeat("a", 5000), ".env", "/srv/.env", "docs/.env", "docs/key", "docs/a.b.pem", "docs/out/../../vault/a"},
	}.check(t, on(disk))
	verdicts{allow: {"DOCS/a"}, deny: {"docs/.ENV", "/Vault/a", "docs/A.PEM"}}.check(t, on(links{folds: true}))
	verdicts{allow: {"docs/a"}}.check(t, on(links{to: map[string]string{"/repo": "/private/repo"}}))

	others := policy(t, "allow list_dir", "deny read_file(secrets/**)", "deny read_file(~/private/**)")
	verdicts{allow: {".", "src"}, deny: {"secrets", "/home/me/private"}}.of(t, others, listTool)
	assert.Equal(t, deny, others.Check(listTool, callOf(listTool, "/Users/x/private"), permission.Env{}).Verdict, "with no home named")
}

func TestURLs(t *testing.T) {
	p := policy(t, "allow web_fetch(https://example.com)", "allow web_fetch(*.example.org)", "allow web_fetch(https://example.net:8443/docs/**)",
		"deny web_fetch(bad.example.org)", "deny web_fetch(192.0.2.1)")
	verdicts{
		allow: {"https://example.com", "HTTPS://Example.COM.:443/a?b#c", "https://me@example.com/", "http://a.b.example.org", "https://example.net:8443/docs/a"},
		ask: {
			"http://example.com", "https://example.com:444", "https://notexample.com", "https://example.com.evil.test", "https://example.com@evil.test",
			"https://evil.test/example.com", `https://evil.test\@example.com`, "https://example.org", "ftp://a.example.org", "example.com", "https://ехample.com",
			"https://example.net/docs/a", "https://example.net:8443/docs/%2e%2e/admin", "file:///etc/hosts", "",
		},
		deny: {"https://bad.example.org", "ws://BAD.example.org.:81/x", "http://0xc0.0.2.1", "http://3221225985", "http://[::ffff:192.0.2.1]"},
	}.of(t, p, fetchTool)
}

func TestAmbiguousInputIsDenied(t *testing.T) {
	p := policy(t, "allow read_file")
	verdicts{
		allow: {``, `{}`, `{"path":null}`, ` { "x" : [1, {"a":"}","A":true}, []], "path" : ["a", "b"], "n": -1e3 } `},
		deny: {
			`[]`, `"a"`, `{"path":"a"} x`, `{"path":1}`, `{"path":"a","path":"b"}`, `{"path":"a","p\u0061th":"b"}`, `{"path":"a","PATH":"b"}`, `{"Path":"b"}`,
			`{"k":1,"\u212a":2}`, `{"x":{"a":1,"a":2}}`, "{\"path\":\"\xff\"}", `{"x":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}`,
		},
	}.check(t, func(input string) permission.Decision {
		return p.Check(readTool, tool.Call{Input: json.RawMessage(input), Dir: "/repo"}, repo)
	})
}
