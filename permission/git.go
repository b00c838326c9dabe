package permission

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/steward/steward/permission/internal/shell"
)

// history judges the files whose content a git command may print without naming them.
func (c *check) history(cmd *shell.Command) {
	inspector, ok := c.env.Resolver.(Inspector)
	if !ok || cmd.Shows == nil || !c.limitsReads() {
		return
	}
	for _, dir := range cmd.Dirs {
		here := c.place(dir)
		top, files, err := inspector.Tracked(here.real, c.stages)
		if err != nil {
			c.keep(finding{verdict: Ask, part: cmd.Text, reason: "it is not known which files git would show: " + err.Error()})
			return
		}

		top = cleanPath(top)
		selected := c.selection(cmd.Shows, here.real, top)
		for _, name := range files {
			abs := path.Join(top, name)
			if !selected(abs) {
				continue
			}
			p := part{tool: readTool, kind: pathKind, path: &place{written: abs, real: abs, folds: here.folds}, aside: true}
			if f := c.heedCallers(&p, c.weigh(&p)); f.rule != nil {
				c.keep(finding{verdict: Ask, rule: f.rule, part: cmd.Text, reason: wouldShow(name, f.rule)})
				return
			}
		}
	}
}

func wouldShow(name string, r *rule) string {
	leaveOut := shell.Quote([]shell.Word{{Text: ":!/" + name}})
	return fmt.Sprintf("git could show %s, which matches the %s rule %s: name other paths, or end with -- %s", shown(name), r.Effect, r.text, leaveOut)
}

// limitsReads reports whether any deny or ask rule is about reading a path.
func (c *check) limitsReads() bool {
	for _, policy := range c.policies {
		for rules := range policy.forTool(readTool) {
			if len(rules.pathLimiters) > 0 {
				return true
			}
		}
	}
	return false
}

// selection returns a test of whether a command's paths take in a file.
func (c *check) selection(s *shell.Shown, dir, top string) func(abs string) bool {
	locate := func(specs []shell.Pathspec) (paths []string) {
		for _, spec := range specs {
			base := dir
			if spec.FromTop {
				base = top
			}
			abs := path.Clean(anchor(base, spec.Path))
			// Git takes a bare operand for a path only if there is such a file.
			if !spec.Unsure || c.entry(abs) != absent {
				paths = append(paths, abs)
			}
		}
		return paths
	}
	only, except := locate(s.Only), locate(s.Except)
	if slices.ContainsFunc(only, func(p string) bool { return !isBeneath(p, top, false) }) {
		only = nil // It is spelt by way of a link, perhaps.
	}

	takes := func(specs []string, abs string) bool {
		return slices.ContainsFunc(specs, func(spec string) bool { return pathspecMatches(spec, abs) })
	}
	return func(abs string) bool { return (only == nil || takes(only, abs)) && !takes(except, abs) }
}

// pathspecMatches matches as git does: a folder stands for its content, and a star spans folders.
func pathspecMatches(spec, abs string) bool {
	return isBeneath(abs, spec, false) || strings.Contains(spec, "*") && matchesStars(spec, abs)
}

// matchesStars matches a pattern in which "*" is any text, and nothing else is special.
func matchesStars(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	text, ok := strings.CutPrefix(text, parts[0])
	if !ok || len(parts) == 1 {
		return ok && text == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		_, text, ok = strings.Cut(text, part)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(text, parts[len(parts)-1])
}

// plainlyWithin reports whether dirs lie in the working directory by way of no
// link, and in nothing that git would take for a bare repository and obey.
func (c *check) plainlyWithin(dirs []string) bool {
	home := c.place(c.dir)
	for _, dir := range dirs {
		at := c.place(dir)
		rel, inside := beneath(at.real, home.real, at.folds)
		if !inside || at.written != path.Join(home.written, rel) && at.written != at.real {
			return false
		}
		for ; cmp.Or(rel, ".") != "."; rel = path.Dir(rel) {
			if c.entry(path.Join(home.real, rel, "HEAD")) == fileEntry {
				return false
			}
		}
	}
	return dirs != nil
}
