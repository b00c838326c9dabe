package manifest

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/steward/steward/analyzer/internal/tree"
)

// lists reports whether p declares d as a member of its workspace.
func (p *Package) lists(d *tree.Dir) bool {
	listed := false
	for _, member := range p.Members {
		glob, negated := strings.CutPrefix(member, "!")
		if doublestar.MatchUnvalidated(path.Join(p.Dir.Path, glob), d.Path) {
			if negated {
				return false
			}
			listed = true
		}
	}
	return listed
}

// link finds each package's workspace, and sorts its dependencies into the
// repository's own and the rest.
func (s *Set) link(t *tree.Tree) {
	type key struct{ ecosystem, name string }
	named := map[key]*Package{}
	for _, p := range slices.Backward(s.All) {
		named[key{p.Ecosystem, p.Name}] = p
	}
	for _, p := range s.All {
		for above := s.Nearest(p.Dir.Parent, p.Ecosystem); above != nil; above = s.Nearest(above.Dir.Parent, p.Ecosystem) {
			// Gradle's settings are code, so a project counts as a member by its place.
			if above.lists(p.Dir) || p.Ecosystem == "gradle" && above.Has("settings") && !p.Has("settings") {
				p.Workspace = above
				break
			}
		}
		if p.Ecosystem == "gradle" && p.Workspace != nil {
			named[key{"gradle", gradleKey(p.GradlePath())}] = p
			// Settings often give a project in a subfolder a flat name, or one with the root's in front.
			for _, alias := range []string{p.Dir.Name, p.Rel(), p.Top().Name + p.Dir.Name} {
				if k := (key{"gradle", gradleKey(strings.ReplaceAll(alias, "/", ""))}); named[k] == nil {
					named[k] = p
				}
			}
		}
	}
	for _, p := range s.All {
		for _, name := range slices.Sorted(maps.Keys(p.Deps)) {
			dep, to := p.Deps[name], named[key{p.Ecosystem, name}]
			if d := t.Dir(path.Join(p.Dir.Path, dep.Path)); dep.Path != "" && d != nil {
				if at := s.Nearest(d, p.Ecosystem); at != nil && at.Dir == d {
					to = at
				}
			}
			switch {
			case dep.Use == Setting || to == p:
			case to != nil:
				if !slices.Contains(p.Local, to) {
					p.Local = append(p.Local, to)
				}
			case name[0] != ':':
				p.External = append(p.External, name)
			}
		}
	}
}

// Rel returns p's folder as seen from that of its outermost workspace.
func (p *Package) Rel() string { return strings.TrimPrefix(p.Dir.Path, p.Top().Dir.Path+"/") }

// GradlePath returns the name of a Gradle subproject, such as ":core:data".
func (p *Package) GradlePath() string { return ":" + strings.ReplaceAll(p.Rel(), "/", ":") }

// gradleKey makes ":core:data-test" and the accessor "core.dataTest" alike.
func gradleKey(project string) string {
	return ":" + strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(project, "-", ""), ".", ":")), ":")
}
