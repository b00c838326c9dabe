package permission

import (
	"path"
	"slices"
	"strings"

	"github.com/steward/steward/internal/wildcard"
	"github.com/steward/steward/permission/internal/shell"
)

// judgeBeneath judges what may lie under a file of a command. No folder is listed, so
// a rule that could match there asks, and never denies.
func (c *check) judgeBeneath(file part, f *shell.File) {
	under := *file.path
	under.under = f
	file.path, file.danger = &under, ""
	c.judge(&file)
}

// meetsBeneath reports whether the pattern may match something under root, which
// is given by its components.
func (p *pathPattern) meetsBeneath(root []string, base string, s *shell.Sweep) bool {
	rule := components(shell.EscapeGlob(p.from(base)) + "/" + p.glob)
	if s == nil {
		// Most such operands are plain files, so only a rule that leads through this one counts.
		n := len(root)
		return len(rule) > n && !slices.Contains(rule[:n], "**") && globsOverlap(rule[:n], root)
	}
	if len(rule) == 0 || !globsOverlap(rule, append(slices.Clip(root), "**")) || screened(rule, root, s) {
		return false
	}
	name := rule[len(rule)-1]
	split := strings.Count(name, "}") > strings.Count(name, "{") // Its alternatives span components.
	return s.Only == nil || split || slices.ContainsFunc(s.Only, func(only string) bool {
		return wildcard.Names(wildcard.Tokens(foldCase(name)), wildcard.Tokens(foldCase(only)))
	})
}

// screened reports whether a sweep of root passes over all that a rule matches.
func screened(rule, root []string, s *shell.Sweep) bool {
	for i, name := range rule {
		if strings.Contains(name, "{") {
			return false // Its alternatives may span components.
		}
		skipped := s.SkipDirs
		if i == len(rule)-1 {
			skipped = s.Skip
		}
		covered := s.SkipHidden && name[0] == '.' || slices.ContainsFunc(skipped, func(pattern string) bool { return includes(pattern, name) })
		// What a program is pointed at, it reads whatever its name.
		if covered && !slices.ContainsFunc(root, func(part string) bool { return componentsOverlap(name, part) }) {
			return true
		}
	}
	return false
}

// includes reports whether pattern surely matches every name that a rule's component does.
func includes(pattern, component string) bool {
	if strings.ContainsAny(pattern, `?[]{}\`) || strings.ContainsAny(component, `[]\`) || component == "**" {
		return false
	}
	// Only a star of the pattern can match a wildcard of the component.
	matched, _ := path.Match(pattern, component) // A bad pattern matches nothing.
	return matched
}
