package permission_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

// property checks prop from a fixed seed, unless -rapid.seed gives another.
func property(t *testing.T, prop func(*rapid.T)) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, prop)
}

func pick[T any](t *rapid.T, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(t, label)
}

var (
	allowedCommands = []string{"git status", "git diff --stat a/b", "go test ./...", "ls -la", "cat go.mod", "echo a=b", "timeout 5 npm test"}
	otherCommands   = []string{"git push origin", "git -C x push", "make", "git status -s", "git diff --output=x", "rm -rf x", "sudo git push", "./ls"}

	// Places in a line for two commands.
	frames = []string{
		"%s && %s", "%s || %s", "%s | %s", "%s\n%s", "%s\n%s &\nls", "( %s ) 2>&1\n%s", "{ %s\n} | ( %s )", "if %s\nthen %s\nfi", "if ls; then %s\nelse %s\nfi",
		"while %s\ndo %s\ndone", "for f in $( %s\n); do %s\ndone", "case $( %s\n) in a) %s\n;; esac", "echo \"$( %s\n)\" ${x:-$( %s\n)}",
		"cat <( %s\n) > >( %s\n)", "cat <<< \"$( %s\n)\"; %s", "f() { %s\n}; time { %s\n}",
	}
)

// line nests commands in frames. It calls leaf for each command, in order.
func line(t *rapid.T, depth int, leaf func() string) string {
	if depth == 0 || rapid.IntRange(0, 3).Draw(t, "stop") == 0 {
		return leaf()
	}
	return fmt.Sprintf(pick(t, "frame", frames...), line(t, depth-1, leaf), line(t, depth-1, leaf))
}

// respell writes a command's words with other quotes and spaces.
func respell(t *rapid.T, command string) string {
	var b strings.Builder
	for word := range strings.FieldsSeq(command) {
		b.WriteString(pick(t, "space", " ", "  ", "\t", " \\\n ", " \\\n"))
		for word != "" {
			n := rapid.IntRange(1, len(word)).Draw(t, "cut")
			fmt.Fprintf(&b, pick(t, "quote", "%s", "'%s'", `"%s"`, `\%s`, "%s''"), word[:n])
			word = word[n:]
		}
	}
	return b.String()
}

func TestQuotingAndSpacingChangeNothing(t *testing.T) {
	p := samplePolicy(t)
	property(t, func(t *rapid.T) {
		var plain, respelt []any
		shape := line(t, 2, func() string {
			command := pick(t, "command", slices.Concat(allowedCommands, allowedCommands, otherCommands)...)
			plain, respelt = append(plain, command), append(respelt, respell(t, command))
			return "%s"
		})
		want, got := judge(p, shellTool, fmt.Sprintf(shape, plain...)), judge(p, shellTool, fmt.Sprintf(shape, respelt...))
		require.Equal(t, []any{want.Verdict, want.Rule, want.Risk}, []any{got.Verdict, got.Rule, got.Risk}, "%s, and %s", want, got)
	})
}

func TestOneUnlistedCommandAnywhereIsEnough(t *testing.T) {
	p := samplePolicy(t)
	property(t, func(t *rapid.T) {
		var commands []any
		shape := line(t, 3, func() string {
			commands = append(commands, pick(t, "command", allowedCommands...))
			return "%s"
		})
		require.Equal(t, allow, judge(p, shellTool, fmt.Sprintf(shape, commands...)).Verdict, commands)
		other := pick(t, "other", otherCommands...)
		commands[rapid.IntRange(0, len(commands)-1).Draw(t, "at")] = other
		require.Equal(t, judge(p, shellTool, other).Verdict, judge(p, shellTool, fmt.Sprintf(shape, commands...)).Verdict)
		require.NotEqual(t, allow, judge(p, shellTool, other).Verdict)
	})
}

func strictness(d permission.Decision) int {
	return slices.Index([]permission.Verdict{allow, ask, deny}, d.Verdict)
}

var someRules = []string{
	"shell", "shell(*)", "shell(git *)", "shell(git diff --stat *)", "shell(git status)", "shell(ls -l *)", "shell(rm -fr *)", "shell(/bin/cat *)", "shell(npm test)",
	"shell(timeout *)", "shell(git diff --output *)", "read_file", "read_file(**/*.mod)", "read_file(a/**)", "read_file({a/b,go.mod})", "write_file(*)", "sh*", "*",
}

func TestADenyNeverLoosensAndOrderNeverMatters(t *testing.T) {
	cases := shellCases(t)
	property(t, func(t *rapid.T) {
		var all []permission.Rule
		for range rapid.IntRange(0, 8).Draw(t, "rules") {
			r := rules(t, pick(t, "effect", "allow ", "allow ", "ask ")+pick(t, "rule", someRules...))[0]
			r.Priority = pick(t, "priority", 0, 50, 200)
			all = append(all, r)
		}
		extra := rules(t, "deny "+pick(t, "deny", someRules...))
		before, after := policyOf(t, all...), policyOf(t, append(extra, all...)...)
		shuffled, alone := policyOf(t, rapid.Permutation(all).Draw(t, "order")...), policyOf(t, extra...)
		for _, c := range cases {
			was, is := judge(before, shellTool, c.Command), judge(after, shellTool, c.Command)
			require.GreaterOrEqual(t, strictness(is), strictness(was), c.Command)
			require.Equal(t, was, judge(shuffled, shellTool, c.Command))
			require.Equal(t, judge(alone, shellTool, c.Command).Verdict == deny, is.Verdict == deny, "other rules must not hide a deny: %s", c.Command)
		}
	})
}

func FuzzCheck(f *testing.F) {
	for _, c := range shellCases(f) {
		f.Add(c.Command)
	}
	for _, seed := range []string{
		`cd a && sudo -u x env A=1 xargs -I{} sh -c 'cp {a,b}* ~/c' <<E` + "\n$((1))${x:-y}\nE", `find . -exec sed -e 's/[/]/x/' {} + | curl -d @f x`,
		`f() { export A=$'\t'; [[ -f x ]]; }; timeout -k1 2 git -C x diff -- y`, "https://*.example.com:1/a/**", `{"command":"ls","a":[{"b":1}]}`, "../{a,b}/[c-d]*/**",
	} {
		f.Add(seed)
	}
	loose := samplePolicy(f)
	strict := permission.Join(loose, policy(f, "deny read_file(**/.e*)", "ask shell(ls -l *)", "deny write_file(a/{b,c})", "deny shell(go test)"))
	f.Fuzz(func(t *testing.T, text string) {
		d := judge(loose, shellTool, text)
		require.GreaterOrEqual(t, strictness(d), 0)
		require.NotEmpty(t, d.Reason)
		require.GreaterOrEqual(t, strictness(judge(strict, shellTool, text)), strictness(d))
		require.NotEqual(t, allow, judge(nil, shellTool, text).Verdict)
		require.NotEqual(t, allow, judge(loose, shellTool, "make\n"+text).Verdict)
		if d.Verdict == allow && !strings.Contains(text, "<<") {
			require.NotEqual(t, allow, judge(loose, shellTool, text+"\n\nmake").Verdict)
		}

		// The same text as any other input, or as a pattern, must not panic.
		strict.Check(execTool, tool.Call{Input: []byte(text)}, repo)
		for _, spec := range []tool.Spec{shellTool, writeTool, fetchTool} {
			spec.Name = "any"
			if r, err := permission.ParseRule(deny, "any("+text+")"); err == nil && utf8.ValidString(text) {
				require.NotEqual(t, allow, judge(policyOf(t, r), spec, text).Verdict)
			}
		}
	})
}
