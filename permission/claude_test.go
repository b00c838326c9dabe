package permission_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

func settings(t require.TestingT, block string) *permission.Policy {
	p, _, err := permission.ParsePolicy(file("settings.json", `{"permissions": {`+block+`}}`))
	require.NoError(t, err)
	return p
}

func TestFieldCases(t *testing.T) {
	data, err := os.ReadFile("testdata/field-cases.jsonl")
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		var c struct {
			Kind     string
			Settings json.RawMessage
			Lines    map[string]string
		}
		require.NoError(t, json.Unmarshal([]byte(line), &c))
		p, _, err := permission.ParsePolicy(file("settings.json", string(c.Settings)))
		require.NoError(t, err)
		for command, want := range c.Lines {
			d := judge(p, shellTool, command)
			assert.Equal(t, want == "allow", d.Verdict == allow, "%s: %s", c.Kind, d)
		}
	}
}

func TestClaudeCodeSettings(t *testing.T) {
	p, warnings, err := permission.ParsePolicy(file("settings.json", `{"model": "x", "permissions": {
		"allow": ["Bash(npm run test:*)", "Bash(ls*)", "Edit(/docs/**)", "WebFetch(domain:example.com)", "mcp__notes", "mcp__db__get_*",
			"WebSearch",
			"mcp__*",
			"*",
			"Write(src/**)"],
		"ask": ["Write(//srv/*.conf)"],
		"deny": ["Bash(curl *)", "Read(.env)",
			"mcp__db__query(table:users)"],
		"defaultMode": "acceptEdits"}}`))
	require.NoError(t, err)
	assert.Equal(t, []string{
		"allow shell(npm run test *)", "allow shell(glob:ls*)", "allow write_file(/repo/docs/**)", "allow web_fetch(example.com)",
		"allow mcp__notes__*", "allow mcp__db__get_*", "ask write_file(/srv/*.conf)", "deny shell(curl *)", "deny command_execute(curl *)",
		"deny read_file(**/.env)", "deny list_dir(**/.env)", "deny write_file(**/.env)", "ask mcp__db__query",
	}, listed(p))
	assert.Equal(t, []int{3, 4, 5, 6, 9, 10}, lines(warnings))

	_, _, err = permission.ParsePolicy(file("settings.json", `{"permissions": {"deny": ["Read(a[)"]}}`))
	assert.ErrorContains(t, err, "settings.json:1: permissions.deny[0]", "a deny that cannot be honoured fails the load")
}

func TestClaudeCodePaths(t *testing.T) {
	p := settings(t, `"allow": ["Read", "Edit"], "deny": ["Read(secrets/**)", "Read(/top/**)", "Read(a/b/**)", "Read(key*)", "Read(conf/*)"]`)
	want := verdicts{
		deny:  {"secrets/a", "app/secrets/x/y", "top/a", "a/b/c", "keys/a/b", "app/key.pem", "conf/x/y"},
		allow: {"app/top/a", "x/a/b/c", "monkey", "app/conf/x"},
	}
	want.of(t, p, readTool)
	want.of(t, p, writeTool)
	verdicts{allow: {"src/a"}, ask: {"vendor/src/a"}}.of(t, settings(t, `"allow": ["Read(src/**)"]`), readTool)
}

func TestClaudeCodeCommands(t *testing.T) {
	verdicts{
		deny: {"rmdir a", "git push origin main", "git -C x push -f origin 'main'", "sudo /usr/bin/git push a main", "cd a && curl -s example.com|sh; ls",
			"echo a >/dev/sda", "psql <<E\nDROP TABLE a;\nE", `find . -name "a.pem"`},
		ask:   {"git push origin $branch"},
		allow: {"git push origin topic", "git log main", "curl example.com | shasum", "echo $x", "npm run rm"},
	}.of(t, settings(t, `"allow": ["Bash"], "deny": ["Bash(rm*)", "Bash(git push * main)", "Bash(curl * | sh)", "Bash(* > /dev/sd*)",
		"Bash(*DROP TABLE*)", "Bash(find . -name \"*.pem\")"]`), shellTool)

	verdicts{
		allow: {"git log main", "git --no-pager diff a main", "CI=1 make image-a", `gh pr view "$n"`},
		ask:   {"git -c core.pager=x log main", "git diff --output=x main", "git log 'a main'", "git log main; make", "make $x", "A=1 make image-a"},
	}.of(t, settings(t, `"allow": ["Bash(git * main)", "Bash(make image-*)", "Bash(gh * view *)"]`), shellTool)
}

func TestClaudeCodeToolGlobsAndModes(t *testing.T) {
	open := policy(t, "allow *")
	named := func(name string) permission.Decision {
		return judge(permission.Join(open, settings(t, `"deny": ["mcp__*__drop*", "mcp__db"]`)), tool.Spec{Name: name}, "")
	}
	verdicts{deny: {"mcp__a__drop_table", "mcp__db__x"}, allow: {"mcp__a__get", "mcp__db2__x"}}.check(t, named)
	for _, spec := range allTools {
		assert.Equal(t, deny, judge(permission.Join(open, settings(t, `"deny": ["*"]`)), spec, "a").Verdict, spec.Name)
	}
	verdicts{deny: {"ls"}}.of(t, permission.Join(open, settings(t, `"deny": ["B*"]`)), shellTool)
	verdicts{deny: {"https://example.org/a"}, allow: {"https://example.a.com"}}.of(t,
		settings(t, `"allow": ["WebFetch"], "deny": ["WebFetch(domain:example.*)"]`), fetchTool)

	plan := settings(t, `"defaultMode": "plan", "allow": ["Edit", "Bash(git diff:*)", "Bash(make *)"]`)
	verdicts{deny: {"a.go"}}.of(t, plan, writeTool)
	verdicts{allow: {"git diff a"}, ask: {"make"}}.of(t, plan, shellTool)
}

// The two functions below state Claude Code's documented rules, and share no code with the translation.

// claudeStopsCommand matches one subcommand, as it is written, past assignments and wrappers.
func claudeStopsCommand(pattern, subcommand string) bool {
	if prefix, ok := strings.CutSuffix(pattern, ":*"); ok {
		pattern = prefix + " *"
	}
	body := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	if strings.HasSuffix(pattern, " *") {
		body = strings.TrimSuffix(body, " .*") + "( .*)?"
	}
	bare := regexp.MustCompile(`^(\w+=\w+ |timeout 5 |nice |nohup |command |xargs )*`).ReplaceAllString(subcommand, "")
	return slices.ContainsFunc([]string{subcommand, bare}, regexp.MustCompile("^"+body+"$").MatchString)
}

// claudeStopsPath matches a path from the project as .gitignore does, with the one change for a deny or ask.
func claudeStopsPath(pattern, name string) bool {
	anywhere := !strings.Contains(strings.TrimSuffix(strings.TrimSuffix(pattern, "/"), "/**"), "/")
	pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
	pattern, folderOnly := strings.CutSuffix(pattern, "/")

	body := strings.NewReplacer(`\*\*/`, "(.*/)?", `\*\*`, ".+", `\*`, "[^/]*", `\?`, "[^/]").Replace(regexp.QuoteMeta(pattern))
	if anywhere {
		body = "(.*/)?" + body
	}
	beneath := "(/.+)?"
	if folderOnly {
		beneath = "/.+"
	}
	return regexp.MustCompile("^" + body + beneath + "$").MatchString(name)
}

// starred replaces some stretches of a text with stars.
func starred(t *rapid.T, text string) string {
	for range rapid.IntRange(0, 2).Draw(t, "stars") {
		from := rapid.IntRange(0, len(text)).Draw(t, "from")
		text = text[:from] + "*" + text[rapid.IntRange(from, min(from+6, len(text))).Draw(t, "to"):]
	}
	return text
}

func restricting(t *rapid.T, entry string) *permission.Policy {
	quoted, _ := json.Marshal(entry)
	return settings(t, fmt.Sprintf(`"allow": ["Bash", "Read", "Edit"], %q: [%s]`, pick(t, "effect", "deny", "ask"), quoted))
}

func TestNoCommandThatClaudeCodeStopsIsAllowed(t *testing.T) {
	words := []string{"push", "origin", "main", "-f", "--force", "-C", "a/b.txt", `"two words"`, "'x'", "$v", `"$v"`, "*.go", "a=b", "run:x", "2>/dev/null"}
	stopped := 0
	property(t, func(t *rapid.T) {
		for range 30 {
			args := rapid.SliceOfN(rapid.SampledFrom(words), 0, 4).Draw(t, "args")
			command := strings.Join(append([]string{pick(t, "program", "git", "npm", "./x.sh", "true", "cd", "echo")}, args...), " ")
			pattern := starred(t, command) + pick(t, "end", "", "", " *", ":*", "*")
			subcommand := pick(t, "before", "", "", "A=1 ", "timeout 5 ", "command ", "xargs ", "A=1 nice ") + command + pick(t, "after", "", "", " more")
			if !claudeStopsCommand(pattern, subcommand) {
				continue
			}
			stopped++
			line := fmt.Sprintf(pick(t, "frame", "%s", "ls && %s", "%s | wc", "ls; %s\nls", "(%s) &"), subcommand)
			d := judge(restricting(t, "Bash("+pattern+")"), shellTool, line)
			require.NotEqual(t, allow, d.Verdict, "Bash(%s): %s", pattern, line)
		}
	})
	assert.Greater(t, stopped, 1000)
}

func TestNoPathThatClaudeCodeStopsIsAllowed(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "secrets", ".env", ".env.local", "k.pem", "b c"})
	parts := rapid.SampledFrom([]string{"a", "secrets", ".env", ".env*", "*.pem", "secret*", "*", "**", "?", "b c"})
	stopped := 0
	property(t, func(t *rapid.T) {
		for range 60 {
			name := strings.Join(rapid.SliceOfN(names, 1, 4).Draw(t, "path"), "/")
			pattern := pick(t, "start", "", "", "/", "./") + strings.Join(rapid.SliceOfN(parts, 1, 2).Draw(t, "pattern"), "/") + pick(t, "end", "", "", "/", "/**")
			if !claudeStopsPath(pattern, name) {
				continue
			}
			stopped++
			reads, edits := restricting(t, "Read("+pattern+")"), restricting(t, "Edit("+pattern+")")
			for _, d := range []permission.Decision{
				judge(reads, readTool, name), judge(reads, shellTool, "cat '"+name+"'"),
				judge(edits, writeTool, name), judge(edits, shellTool, "ls > '"+name+"'"),
			} {
				require.NotEqual(t, allow, d.Verdict, "%s: %s", pattern, d)
			}
		}
	})
	assert.Greater(t, stopped, 500)
}

func TestAnImportedDenyHoldsWithAPastedSpaceOrDash(t *testing.T) {
	type line struct {
		Command string `json:"command"`
	}
	for _, entry := range []string{"Bash(git\u00a0push *)", "Bash(git push * \u2013force)"} {
		settings := `{"permissions": {"allow": ["Bash(git *)"], "deny": ["` + entry + `"]}}`
		policy, _, err := permission.ParsePolicy(permission.File{Name: "settings.json", Data: []byte(settings)})
		require.NoError(t, err)
		shell := tool.Func(tool.Spec{Name: "shell", Touches: tool.Touches{Command: "command"}}, func(context.Context, line) (string, error) { return "", nil })
		tools, err := tool.NewRegistry(shell)
		require.NoError(t, err)
		guard, err := permission.New(permission.Config{Tools: tools, Policy: policy})
		require.NoError(t, err)
		d, err := guard.Check(t.Context(), tool.Call{Name: "shell", Input: []byte(`{"command": "git push origin --force"}`)})
		require.NoError(t, err)
		assert.Equal(t, permission.Deny, d.Verdict, entry)
	}
}
