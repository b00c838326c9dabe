package permission

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/internal/suggest"
	"github.com/steward/steward/internal/yamldoc"
	"github.com/steward/steward/permission/internal/shell"
)

// claudeSettings reads the permissions block of a Claude Code settings file.
func (l *loader) claudeSettings(block yamldoc.Value) {
	if !block.Exists() {
		l.warn(block, "is missing, so the file gives no rules")
	}
	for key, list := range block.Members() {
		if Verdict(key).strictness() == 0 {
			if hint := suggest.Hint(key, []string{"allow", "ask", "deny"}); hint != "" {
				list.Problem("is not a known key%s", hint)
			}
			l.warn(list, "has no counterpart, and is left out")
			continue
		}
		for _, v := range list.List() {
			if v.Kind() != jsontree.String {
				v.Problem(`must be a rule such as "Bash(git log:*)"`)
			} else if name, pattern, err := splitRule(strings.TrimSuffix(v.Text(), "()")); err != nil {
				v.Problem("%v", err)
			} else {
				l.claudeRule(v, Rule{Effect: Verdict(key), Tool: name, Pattern: pattern})
			}
		}
	}
}

func (l *loader) claudeRule(v yamldoc.Value, r Rule) {
	tools, patterns := []string{r.Tool}, []string{r.Pattern}
	switch domain, isDomain := strings.CutPrefix(r.Pattern, "domain:"); {
	case r.Tool == "Bash":
		if tools, patterns[0] = []string{"shell"}, l.claudeCommand(v, r.Pattern); r.Effect != Allow {
			tools = append(tools, "command_execute")
		}
	case r.Tool == "Read":
		tools, patterns = []string{readTool, "list_dir"}, l.claudePaths(r.Pattern)
	case r.Tool == "Edit" || r.Tool == "Write" || r.Tool == "MultiEdit":
		tools, patterns = []string{writeTool}, l.claudePaths(r.Pattern)
	case r.Tool == "LS":
		tools, patterns = []string{"list_dir"}, l.claudePaths(r.Pattern)
	case r.Tool == "WebFetch" && (isDomain || r.Pattern == ""):
		tools, patterns[0] = []string{"web_fetch"}, domain
	case strings.HasPrefix(r.Tool, "mcp__") && r.Pattern == "":
		if strings.Count(r.Tool, "__") == 1 && !strings.HasSuffix(r.Tool, "*") { // All of a server's tools.
			tools[0] += "__*"
		}
	default:
		l.warn(v, "%s cannot be carried over: there is no such tool here", runes.Clip(r.String(), maxShown))
		return
	}
	for _, r.Tool = range tools {
		for _, r.Pattern = range patterns {
			l.add(v, r)
		}
	}
}

func (l *loader) claudeCommand(v yamldoc.Value, pattern string) string {
	if prefix, ok := strings.CutSuffix(pattern, ":*"); ok {
		return prefix + " *"
	}
	if prefix, ok := strings.CutSuffix(pattern, "*"); ok && prefix != "" && !strings.Contains(prefix, "*") && isAlnum(rune(prefix[len(prefix)-1])) {
		l.warn(v, "%q is carried over as %q, which matches whole words only", pattern, prefix+" *")
		return prefix + " *"
	}
	return pattern
}

// claudePaths rewrites a pattern that is anchored, and covers directories, as
// those of a .gitignore do.
func (l *loader) claudePaths(pattern string) []string {
	switch {
	case pattern == "":
		return []string{""}
	case strings.HasPrefix(pattern, "//"):
		pattern = pattern[1:]
	case strings.HasPrefix(pattern, "/") && l.file.Dir != "":
		pattern = shell.EscapeGlob(cleanPath(l.file.Dir)) + pattern
	case strings.HasPrefix(pattern, "/"):
		pattern = "." + pattern
	case !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") && !strings.HasPrefix(pattern, "~") && strings.Trim(pattern, "./") != "":
		pattern = "**/" + pattern
	}
	if last := path.Base(pattern); strings.HasSuffix(pattern, "/") || last != "*" && strings.Contains(last, "*") {
		return []string{pattern}
	}
	return []string{pattern, pattern + "/**"}
}

// allowedCommands reads the list of an allowed-commands.json, where an entry
// that is not understood is left out.
func (l *loader) allowedCommands(list yamldoc.Value) {
	for _, v := range list.List() {
		var entry struct {
			Command string   `json:"command"`
			Args    []string `json:"args"`
		}
		dec := json.NewDecoder(strings.NewReader(string(v.JSON())))
		dec.DisallowUnknownFields() // A misspelt "args" would allow every argument.
		if v.Kind() == jsontree.String {
			entry.Command = v.Text()
		} else if dec.Decode(&entry) != nil {
			entry.Command = ""
		}
		if entry.Command = strings.TrimSpace(entry.Command); entry.Command == "" {
			l.warn(v, `cannot be carried over: write a program's name, or an object with "command" and a list of "args"`)
			continue
		}
		words := []shell.Word{{Text: entry.Command}}
		for _, arg := range entry.Args {
			words = append(words, shell.Word{Text: arg})
		}
		l.add(v, Rule{Effect: Allow, Tool: "command_execute", Pattern: shell.Quote(words) + " *"})
	}
}
