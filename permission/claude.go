package permission

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/permission/internal/shell"
)

// ClaudeGrants returns as grants one of Claude Code's allow rules, such as an
// item of a command file's allowed-tools. Its error says why there are none.
func ClaudeGrants(entry string) ([]string, error) {
	name, pattern, err := splitRule(strings.TrimSuffix(entry, "()"))
	if err != nil {
		return nil, err
	}
	rules, err := claude{}.translate(Rule{Effect: Allow, Tool: name, Pattern: pattern})
	if err != nil {
		return nil, err
	}

	grants := make([]string, len(rules))
	for i, r := range rules {
		if _, err := compile(r); err != nil {
			return nil, err
		}
		grants[i] = r.String()
	}
	return grants, nil
}

// claude translates Claude Code's rules. An allow never becomes wider than it is
// there, and a deny or ask never narrower.
type claude struct {
	dir    string // The project, at which a path with one leading slash starts. Empty means the working directory.
	source string // The folder of a settings file outside it, where Claude Code starts such a path.
}

// claudeTools are the tools of Claude Code that have a counterpart here.
var claudeTools = []string{"Bash", "Read", "Edit", "Write", "MultiEdit", "LS", "Grep", "Glob", "WebFetch"}

var errNoCounterpart = errors.New("there is no such tool here")

func claudeKinds(name string) kinds {
	if name == "Bash" {
		return commandKind
	}
	return pathKind
}

// translate returns the rules that stand for r. An error beside them says how they differ.
func (c claude) translate(r Rule) ([]Rule, error) {
	if r.Pattern == "*" && (r.Tool == "Bash" || r.Tool == "WebFetch") {
		r.Pattern = ""
	}
	limits := r.Effect != Allow

	switch r.Tool {
	case "Bash":
		if limits {
			return combine(r, []string{shellTool, programTool}, claudeCommand(r.Effect, r.Pattern)), nil
		}
		return combine(r, []string{shellTool}, claudeCommand(r.Effect, r.Pattern)), nil
	case "Read":
		if r.Effect == Deny { // What may not be read may not be replaced either.
			return c.paths(r, readTool, listTool, writeTool)
		}
		return c.paths(r, readTool, listTool)
	case "Edit":
		return c.paths(r, writeTool)
	case "Write", "MultiEdit":
		if !limits && r.Pattern != "" {
			return nil, fmt.Errorf("a path allows nothing under %s in Claude Code: write Edit(%s)", r.Tool, runes.Clip(r.Pattern, maxShown))
		}
		return c.paths(r, writeTool)
	case "LS":
		return c.paths(r, listTool)
	case "Grep", "Glob":
		return c.paths(r, strings.ToLower(r.Tool))
	case "WebFetch":
		return claudeFetch(r)
	}
	if strings.Contains(r.Tool, "*") && limits {
		return c.toolGlob(r), nil
	}
	return claudeMCP(r)
}

func combine(r Rule, tools []string, patterns ...string) (rules []Rule) {
	for _, r.Tool = range tools {
		for _, r.Pattern = range patterns {
			rules = append(rules, r)
		}
	}
	return rules
}

// toolGlob translates a deny or ask for each tool that its name matches.
func (c claude) toolGlob(r Rule) []Rule {
	rules := combine(r, []string{r.Tool}, "")
	if r.Tool == "*" && r.Pattern == "" {
		return rules
	}
	for _, name := range claudeTools {
		if namesTool(r.Tool, name) {
			one := r
			one.Tool = name
			more, _ := c.translate(one)
			rules = append(rules, more...)
		}
	}
	// "mcp__db*" may be meant as a server, and "mcp__*__drop" as a tool.
	if strings.HasPrefix(r.Tool, "mcp__") && strings.Count(r.Tool, "__") == 1 && !strings.HasSuffix(r.Tool, "*") {
		rules = append(rules, combine(r, []string{r.Tool + "__*"}, "")...)
	}
	return rules
}

func claudeMCP(r Rule) ([]Rule, error) {
	rest, isMCP := strings.CutPrefix(r.Tool, "mcp__")
	server, _, named := strings.Cut(rest, "__")
	switch {
	case strings.Contains(server, "*"):
		return nil, errors.New("Claude Code skips an allow rule with a star that names no one MCP server") //nolint:staticcheck // It is a name.
	case !isMCP:
		return nil, errNoCounterpart
	case !named:
		r.Tool += "__*"
	}

	if r.Pattern == "" || r.Pattern == "*" {
		return combine(r, []string{r.Tool}, ""), nil
	}
	if r.Effect == Allow {
		return nil, errors.New("an MCP tool takes no pattern")
	}
	return widened(r, r.Tool)
}

// widened asks about every call of a tool, where a rule picks out calls by what is not seen here.
func widened(r Rule, name string) ([]Rule, error) {
	r.Effect = Ask
	return combine(r, []string{name}, ""), errors.New("its pattern has no counterpart, so every call of the tool asks")
}

func claudeFetch(r Rule) ([]Rule, error) {
	host, isDomain := strings.CutPrefix(r.Pattern, "domain:")
	host = strings.TrimSpace(host)
	switch {
	case r.Pattern == "" || isDomain && host == "*":
		return combine(r, []string{fetchTool}, ""), nil
	case r.Effect == Allow && !isDomain:
		return nil, errors.New(`its pattern does not start with "domain:"`)
	}
	if _, err := parseURLPattern(host, true); err != nil && r.Effect != Allow {
		return widened(r, fetchTool)
	}
	return combine(r, []string{fetchTool}, host), nil
}

// claudeCommand keeps to words where it can, since those see past more in a deny.
func claudeCommand(effect Verdict, pattern string) string {
	if prefix, ok := strings.CutSuffix(pattern, ":*"); ok {
		pattern = strings.TrimSpace(prefix) + " *"
	}
	_, _, err := shell.Pattern(pattern)
	// In Claude Code a star is a wildcard within quotes too.
	quotedStar := strings.Contains(strings.TrimSuffix(pattern, " *"), "*")
	switch {
	case pattern == "":
		return ""
	case effect == Allow && (err == nil || !strings.Contains(strings.TrimSuffix(pattern, " *"), "*")):
		return pattern // If it is malformed, compiling it says why.
	case err == nil && !quotedStar:
		return pattern
	}
	return textPrefix + pattern
}

// paths translates a pattern in the syntax of .gitignore.
func (c claude) paths(r Rule, tools ...string) ([]Rule, error) {
	pattern := r.Pattern
	if pattern == "" {
		return combine(r, tools, ""), nil
	}
	if strings.HasPrefix(pattern, "!") {
		return nil, errors.New("a pattern cannot make an exception to another")
	}
	limits := r.Effect != Allow

	spellings := []string{strings.NewReplacer("{", `\{`, "}", `\}`, `\{`, `\{`, `\}`, `\}`).Replace(pattern)}
	if _, err := parsePathPattern(pattern); limits && err == nil && spellings[0] != pattern {
		spellings = append(spellings, pattern) // Braces are plain text there, but were meant as choices.
	}

	var patterns []string
	for _, spelling := range spellings {
		for _, anchored := range c.anchor(spelling, limits) {
			patterns = append(patterns, withContents(anchored, limits)...)
		}
	}
	return combine(r, tools, slices.Compact(patterns)...), nil
}

func (c claude) anchor(pattern string, limits bool) []string {
	switch {
	case strings.HasPrefix(pattern, "//"):
		return []string{pattern[1:]}
	case strings.HasPrefix(pattern, "/"):
		starts := []string{"." + pattern}
		if c.dir != "" {
			starts[0] = shell.EscapeGlob(c.dir) + pattern
		}
		if limits && c.source != "" {
			starts = append(starts, shell.EscapeGlob(c.source)+pattern)
		}
		return starts
	case pattern == "~" || strings.HasPrefix(pattern, "~/") || strings.Trim(pattern, "./") == "":
		return []string{pattern}
	}

	// One name is found at any depth. In a deny or ask, so is the content of one folder.
	name := strings.TrimSuffix(pattern, "/")
	if limits {
		name = strings.TrimSuffix(strings.TrimPrefix(name, "./"), "/**")
	}
	if strings.Contains(name, "/") || name == "**" || name == ".." {
		return []string{pattern}
	}
	return []string{"**/" + strings.TrimPrefix(pattern, "./")}
}

// withContents adds what lies in a folder that a pattern matches. A deny or ask
// covers that by itself, unless it ends in a bare star.
func withContents(pattern string, limits bool) []string {
	last := path.Base(pattern)
	if strings.HasSuffix(pattern, "/") || last != "*" && (limits || strings.Contains(last, "*")) {
		return []string{pattern}
	}
	return []string{pattern, pattern + "/**"}
}
