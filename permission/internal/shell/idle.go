package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// harmlessValues holds the well-known variables that choose no code to run, each with the values for which that is so.
var harmlessValues = func() map[string]*regexp.Regexp {
	byName := map[string]*regexp.Regexp{}
	for names, values := range map[string]string{
		"CI NODE_ENV RAILS_ENV RACK_ENV MIX_ENV DEBUG VERBOSE NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE COLUMNS LINES TERM " +
			"CGO_ENABLED GOOS GOARCH GOARM GOAMD64 GO111MODULE GOMAXPROCS GOTRACEBACK RUST_BACKTRACE RUST_LOG RUST_TEST_THREADS " +
			"CARGO_TERM_COLOR CARGO_INCREMENTAL PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONUTF8 " +
			"NODE_NO_WARNINGS GIT_TERMINAL_PROMPT DEBIAN_FRONTEND": `[\w.,:=*+-]*`,
		"TZ":                       `[\w+:-]*(/[\w+-]+)*`,
		"LANG LC_ALL LC_COLLATE":   `C|POSIX|\w+\.(?i:utf-?8)`, // In other encodings a shell reads the next line differently.
		"PAGER GIT_PAGER GH_PAGER": `|cat`,
		"GOWORK":                   `off`,
	} {
		pattern := regexp.MustCompile(`^(?:` + values + `)$`)
		for name := range strings.FieldsSeq(names) {
			byName[name] = pattern
		}
	}
	return byName
}()

// harmless reports whether an allow rule sees past an assignment.
func (a *analysis) harmless(w *Word) bool {
	name, value, assigns := strings.Cut(w.Text, "=")
	if slices.Contains(a.Harmless, name) {
		return true
	}
	values := harmlessValues[name]
	return values != nil && assigns && w.Literal() && !w.Inexact && values.MatchString(value) && !strings.HasPrefix(value, "/")
}

var safeSetOptions = regexp.MustCompile(`^( [-+][eux]+| [-+][eux]*o (pipefail|errexit|nounset|xtrace))+$`)

// idle reports whether a command is a builtin that does nothing but succeed, fail
// or print its words. Only a shell has builtins.
func (w *walker) idle(c *Command, program int) bool {
	if program >= len(c.Words) || !slices.Contains(c.Starts, program) || c.Named > 0 {
		return false
	}
	name, args := c.Words[program], c.Words[program+1:]
	if name != (Word{Text: name.Text}) {
		return false
	}
	// A pattern would list a folder, and a name there could pass for an option.
	expands := slices.ContainsFunc(args, func(arg Word) bool { return arg.Glob != "" || arg.Splits })

	switch name.Text {
	case "true", "false", ":":
		return true
	case "pwd":
		c.Comments = true
		return len(args) == 0
	case "command":
		return !expands && len(args) == 2 && args[0] == Word{Text: "-v"}
	case "printf":
		if len(args) > 0 && args[0] == (Word{Text: "--"}) {
			args = args[1:]
		}
		return !expands && len(args) > 0 && args[0].Literal() && !setsByFormat.MatchString(args[0].Text)
	case "echo":
		c.Comments = true
		return !expands
	case "test", "[", "exit":
		return !expands
	case "set":
		var line strings.Builder
		for _, arg := range args {
			line.WriteString(" " + arg.Text)
		}
		return !slices.ContainsFunc(args, func(arg Word) bool { return arg.Unknown }) && safeSetOptions.MatchString(line.String())
	}
	return false
}

// setsByFormat finds Bash's %n, which assigns to the variable that an argument names.
var setsByFormat = regexp.MustCompile(`%[^a-zA-Z%]*[hjlLtz]*n`)

// passesOnText reports whether a statement is a cat that has only a here-document to read.
func passesOnText(s *syntax.Stmt, c *Command) bool {
	if len(c.Words) != 1 || c.Words[0] != (Word{Text: "cat"}) {
		return false
	}
	documents := 0
	for _, r := range s.Redirs {
		if (r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc) && r.N == nil {
			documents++
		} else if mayReplaceInput(r) {
			return false
		}
	}
	return documents > 0
}

// bareGit records git's words without the leading options that change nothing but where it runs.
func (v *invocation) bareGit(options []Word) {
	elsewhere := false
	for i := 0; i < len(options); i++ {
		switch {
		case !options[i].Literal():
			return
		case options[i].Text == "-C" && i+1 < len(options):
			elsewhere = true
			i++
		case !listed("--no-pager -P --no-optional-locks", options[i].Text):
			return
		}
	}
	v.c.Bare = slices.Concat(v.c.Words[:v.at], v.args[len(options):])
	v.c.Elsewhere = elsewhere
}
