package permission

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/steward/steward/permission/internal/shell"
)

// A deny or ask that is written with a slip would match nothing, and nobody would
// know. So it holds both as it is written and as it was surely meant.

// readings returns the other rules that r stands for.
func (r *rule) readings() (all []*rule) {
	if r.Effect == Allow {
		return nil
	}
	for _, meant := range meantRules(r.Rule) {
		meant.Match, meant.NotMatch = nil, nil
		if ready, err := compileAsWritten(meant); err == nil && ready.text != r.text {
			all = append(all, ready)
		}
	}
	return all
}

func meantRules(r Rule) (all []Rule) {
	name := strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(r.Tool))
	if theirs := claudeNames[name]; theirs != "" {
		r.Tool = theirs
		for _, r.Pattern = range append(meantPatterns(r.Pattern, claudeKinds(theirs)), r.Pattern) {
			translated, _ := claude{}.translate(r)
			all = append(all, translated...)
		}
		return all
	}

	if ours := ownNames[name]; ours != "" && ours != r.Tool {
		r.Tool = ours
		all = append(all, r)
	}
	for _, r.Pattern = range meantPatterns(r.Pattern, presumedKinds(r.Tool)) {
		all = append(all, r)
	}
	return all
}

// Tools' names, in lower case and without "_" and "-".
var (
	claudeNames = map[string]string{"bash": "Bash", "read": "Read", "edit": "Edit", "write": "Write", "multiedit": "Edit", "ls": "LS"}
	ownNames    = map[string]string{
		"shell": shellTool, "sh": shellTool, "commandexecute": programTool, "readfile": readTool, "writefile": writeTool,
		"editfile": editTool, "listdir": listTool, "webfetch": fetchTool, "grep": "grep", "glob": "glob",
	}
)

var (
	typography  = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "＊", "*", "∗", "*")
	dash        = regexp.MustCompile(`[‐‑‒–—―−]`)
	variable    = regexp.MustCompile(`\$\{?([A-Z_][A-Z0-9_]*|workspaceFolder)\}?|%([A-Za-z_]+)%|\$\(pwd\)`)
	backslash   = regexp.MustCompile(`\\+([^?\[\]{}\\ ]|$)`)
	starsInside = regexp.MustCompile(`(^|/)\*\*([^/*])`)
)

// meantPatterns returns what a pattern with slips stands for, and nothing for one with none.
func meantPatterns(pattern string, k kinds) []string {
	if pattern == "" {
		return nil
	}
	plain := strings.Map(plainRune, typography.Replace(pattern))
	if strings.HasPrefix(pattern, textPrefix) { // Its quotes and commas are text like any other.
		return withHyphens(pattern, plain)
	}

	var items []string
	for _, item := range splitList(plain, k) {
		item = unwrap(item)
		if k&pathKind != 0 {
			item = meantPath(item)
		}
		if k&urlKind != 0 {
			item = strings.TrimPrefix(item, "domain:")
		}
		if k == commandKind {
			item = meantCommand(item)
		}
		items = append(items, item)
	}
	return withHyphens(pattern, items...)
}

// withHyphens returns the readings of items that differ from the written pattern.
func withHyphens(pattern string, items ...string) (meant []string) {
	for _, item := range items {
		// An editor makes one dash of one hyphen, or of two.
		meant = append(meant, dash.ReplaceAllString(item, "-"), dash.ReplaceAllString(item, "--"))
	}
	meant = slices.DeleteFunc(meant, func(item string) bool { return item == "" || item == pattern })
	return slices.Compact(meant)
}

// plainRune undoes what comes along when a rule is copied from a page.
func plainRune(r rune) rune {
	switch {
	case unicode.Is(unicode.Cf, r):
		return -1
	case unicode.Is(unicode.Zs, r):
		return ' '
	}
	return r
}

// splitList parts "a, b". In a command, a comma within a word or quotes is just a comma.
func splitList(pattern string, k kinds) (items []string) {
	depth, start := 0, 0
	var quote byte
	for i := range len(pattern) {
		switch c := pattern[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case depth > 0:
		case c == ',' && strings.HasPrefix(pattern[i:], ", ") && !strings.HasPrefix(pattern[i:], ", -"), k == pathKind && strings.IndexByte(",;|", c) >= 0:
			items = append(items, strings.TrimSpace(pattern[start:i]))
			start = i + 1
		}
	}
	return append(items, strings.TrimSpace(pattern[start:]))
}

// unwrap removes quotes that enclose all of a pattern.
func unwrap(pattern string) string {
	if len(pattern) < 2 || !strings.ContainsAny(pattern[:1], "\"'`") {
		return pattern
	}
	inner, rest, _ := strings.Cut(pattern[1:], pattern[:1])
	if rest == "" || rest == " *" {
		return inner + rest
	}
	return pattern
}

// meantCommand lets a star that was within the quotes stand for any text.
func meantCommand(pattern string) string {
	if _, _, err := shell.Pattern(pattern); err != nil {
		return claudeCommand(Deny, pattern)
	}
	return pattern
}

func meantPath(pattern string) string {
	pattern = backslash.ReplaceAllString(pattern, "/$1")
	pattern = starsInside.ReplaceAllString(pattern, "$1**/*$2")

	at := variable.FindStringSubmatchIndex(pattern)
	if at != nil && at[0] == 0 && (at[1] == len(pattern) || pattern[at[1]] == '/') {
		start := "**" // Wherever it may point.
		switch strings.ToUpper(strings.Trim(pattern[:at[1]], "${}%()")) {
		case "PWD", "CD", "WORKSPACEFOLDER", "CLAUDE_PROJECT_DIR":
			start = "."
		case "HOME", "USERPROFILE":
			start = "~"
		}
		pattern = start + pattern[at[1]:]
	}
	return variable.ReplaceAllString(pattern, "*")
}

// inOurWords returns advice for an allow rule that names a tool as another program does.
func inOurWords(r Rule) string {
	meant := meantRules(r)
	if len(meant) == 0 || meant[0].Tool == r.Tool {
		return ""
	}
	return "; write " + meant[0].String()
}

func (r *rule) alsoText() string {
	var texts []string
	for _, meant := range r.also {
		if !slices.Contains(texts, meant.text) {
			texts = append(texts, meant.text)
		}
	}
	return strings.Join(texts, " and ")
}
