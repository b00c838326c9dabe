package permission

import (
	"cmp"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/steward/steward/port/tool"
)

// This file draws a sandbox's paths from the rules.

// noTool is for a check that is about paths alone.
var noTool tool.Spec

// pathRules yields the rules of a file tool that have a path and an effect, with
// what they were meant to say.
func (c *check) pathRules(name string, effect Verdict) iter.Seq[*rule] {
	return func(yield func(*rule) bool) {
		for _, policy := range c.policies {
			for rules := range policy.forTool(name) {
				for _, r := range slices.Concat(rules.pathLimiters, rules.pathAllows) {
					if r.Effect == effect && !yield(r) {
						return
					}
				}
			}
		}
	}
}

// verdictOn weighs one path by a file tool's patterns. A rule with none says
// nothing here: the file tools themselves never leave the workspace.
func (c *check) verdictOn(name string, at *place) Verdict {
	p := part{tool: name, kind: pathKind, path: at, aside: true}
	if f := c.heedCallers(&p, c.weigh(&p)); f.verdict != "" {
		return f.verdict
	}

	var t tally
	for _, policy := range c.policies {
		c.count(&t, policy, &p)
	}
	if t.allow == nil || c.pathDanger(at, name == writeTool, false) != "" && t.highRisk == nil {
		return Ask
	}
	return Allow
}

func (c *check) writableByPattern(at *place) bool { return c.verdictOn(writeTool, at) == Allow }

// writableFolders returns the folders of which a rule allows everything to be written.
func (c *check) writableFolders() (folders []string) {
	for r := range c.pathRules(writeTool, Allow) {
		fixed, rest := doublestar.SplitPattern(r.path.glob)
		at := c.place(path.Join(r.path.from(c.base(r, c.dir)), fixed))
		if rest == "**" && at.real != "" && c.writableByPattern(at) {
			folders = append(folders, at.real)
		}
	}
	return folders
}

func (c *check) denials() (all []Denial) {
	for _, name := range []string{readTool, writeTool} {
		holds := func(path string) bool {
			at := locate(c.env.Resolver, cleanPath(path))
			return c.verdictOn(name, &at) == Deny
		}
		for r := range c.pathRules(name, Deny) {
			// A folder stands for its content.
			glob := strings.TrimSuffix(r.path.glob, "/**")
			if glob == "**" {
				glob = ""
			}
			for _, dir := range slices.Compact([]string{c.base(r, c.dir), c.base(r, c.workspace())}) {
				root := r.path.from(dir)
				all = append(all, Denial{Rule: r.cited, Root: cmp.Or(c.place(root).real, root), Glob: glob, Read: name == readTool, Holds: holds})
			}
		}
	}
	return all
}
