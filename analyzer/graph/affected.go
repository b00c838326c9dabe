package graph

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/steward/steward/analyzer"
	"github.com/steward/steward/analyzer/graph/internal/scan"
	"github.com/steward/steward/analyzer/internal/lang"
	"github.com/steward/steward/analyzer/internal/tree"
	"github.com/steward/steward/port/invalid"
)

// Impact is what a change may break. Each list is sorted.
type Impact struct {
	Files        []string `json:"files"`        // The changed files and all that use them, however indirectly.
	Tests        []string `json:"tests"`        // The tests among those.
	Packages     []string `json:"packages"`     // The roots of their packages, and of the packages that need those.
	Applications []string `json:"applications"` // The roots of the applications among those.
}

// Affected returns what a change to these files or folders affects. They need not
// exist any more. Where imports cannot tell, it errs towards more: a change to a
// manifest, lock file or build configuration affects its whole package, and a change
// in a language whose imports are not read affects its package's and dependents' tests.
func (g *Graph) Affected(changed ...string) (Impact, error) {
	var bad invalid.Error
	var level []string
	coarse := map[string]bool{} // Roots of packages.
	for i, p := range changed {
		if p = clean(p); !fs.ValidPath(p) || changed[i] == "" {
			bad.Add(fmt.Sprintf("changed[%d]", i), "%q is not a path inside the repository: give it from the root", changed[i])
			continue
		}
		inside := g.below(p)
		if len(inside) == 0 {
			level = append(level, p)
		}
		if g.governs(p) {
			inside = g.below(path.Dir(p))
		}
		for _, f := range inside {
			if f.isCode() || tree.Within(f.Path, p) {
				level = append(level, f.Path)
			}
		}
	}
	if err := bad.Err(); err != nil {
		return Impact{}, err
	}
	var files []string
	for _, p := range level {
		files = append(files, g.namedAfter(p)...)
		if language := lang.Of(p); language != "" && !lang.Markup(language) && !scan.HasImports(language) && !lang.IsTest(p) {
			coarse[g.rootOf(p)] = true
		}
	}
	for seen := map[string]bool{}; len(level) > 0; level = g.users(level, seen) {
		files = append(files, level...)
	}
	g.addDependents(coarse)
	for _, f := range g.files {
		if f.Test && !scan.HasImports(f.Language) && coarse[g.rootOf(f.Path)] {
			files = append(files, f.Path)
		}
	}
	return g.impact(sorted(files)), nil
}

// governs reports whether the file at p decides how all in its folder is built.
func (g *Graph) governs(p string) bool {
	name := path.Base(p)
	return slices.ContainsFunc(g.packages[path.Dir(p)], func(pkg analyzer.Package) bool { return pkg.Manifest == p }) ||
		path.Ext(name) == ".lock" || strings.Contains(name, "-lock.") || name == "go.sum" || name == "go.work" ||
		strings.HasPrefix(name, "tsconfig") || strings.Contains(name, ".config.") && g.packages[path.Dir(p)] != nil
}

func (g *Graph) impact(files []string) Impact {
	out := Impact{Files: files, Tests: []string{}}
	roots, changed := map[string]bool{}, map[string]bool{}
	for _, p := range files {
		f := g.byPath[p]
		if f != nil && f.Test {
			out.Tests = append(out.Tests, p)
		}
		if len(g.packagesOf(p)) > 0 {
			if roots[g.rootOf(p)] = true; !lang.IsTest(p) {
				changed[g.rootOf(p)] = true
			}
		}
	}
	g.addDependents(changed)
	maps.Copy(roots, changed)
	for _, app := range g.profile.Applications {
		if roots[app.Root] || g.packages[app.Root] == nil && slices.ContainsFunc(files, func(p string) bool { return tree.Within(p, app.Root) }) {
			out.Applications = append(out.Applications, app.Root)
		}
	}
	out.Packages, out.Applications = sorted(slices.Collect(maps.Keys(roots))), sorted(out.Applications)
	return out
}

// addDependents adds to a set of packages' roots those whose manifests need them.
func (g *Graph) addDependents(roots map[string]bool) {
	dependents := map[string][]string{}
	for _, p := range g.profile.Packages {
		for _, manifest := range p.DependsOn {
			dependents[path.Dir(manifest)] = append(dependents[path.Dir(manifest)], p.Root)
		}
	}
	for todo := slices.Collect(maps.Keys(roots)); len(todo) > 0; todo = todo[1:] {
		for _, root := range dependents[todo[0]] {
			if !roots[root] {
				roots[root], todo = true, append(todo, root)
			}
		}
	}
}
