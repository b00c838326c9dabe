package graph

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/steward/steward/analyzer/internal/lang"
)

// Symbols returns the top-level definitions of a name, such as "Open" or
// "Store.Open". If none has its exact letter case, any case will do.
func (g *Graph) Symbols(name string) []Symbol {
	exact, loose := []Symbol{}, []Symbol{}
	for _, s := range g.symbols[strings.ToLower(lastPart(name))] {
		// A Go function is also known by its folder, and a Python one by its file.
		for _, qualifier := range []string{path.Base(path.Dir(s.Path)), stem(path.Base(s.Path))} {
			if full := "." + qualifier + "." + s.Name; strings.HasSuffix(full, "."+name) {
				exact = append(exact, s)
				break
			} else if strings.HasSuffix(strings.ToLower(full), "."+strings.ToLower(name)) {
				loose = append(loose, s)
				break
			}
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return loose
}

// definedIn returns the files that hold the [Graph.Symbols] of a name.
func (g *Graph) definedIn(name string) []string {
	var paths []string
	for _, s := range g.Symbols(name) {
		paths = append(paths, s.Path)
	}
	return sorted(paths)
}

// RulesFor returns the rule files that govern a path, the highest priority
// first. The path need not exist.
func (g *Graph) RulesFor(p string) []string {
	sources := []string{}
	for _, r := range g.profile.Rules {
		if r.AppliesTo(clean(p)) {
			sources = append(sources, r.Source)
		}
	}
	return sources
}

// TestsFor returns the tests nearest to a file: those named after it, and then
// those that import it or share its Go package. If there are none, it returns the
// tests that reach it through the fewest imports. [Graph.Affected] gives them all.
func (g *Graph) TestsFor(p string) []string {
	p = clean(p)
	if f := g.byPath[p]; f != nil && f.Test {
		return []string{p}
	}
	tests, seen := g.namedAfter(p), map[string]bool{}
	for _, test := range tests {
		seen[test] = true
	}
	for level := []string{p}; len(level) > 0; {
		level = g.users(level, seen)
		for _, user := range level {
			if g.byPath[user].Test {
				tests = append(tests, user)
			}
		}
		if len(tests) > 0 {
			break
		}
	}
	return tests
}

// namedAfter returns the tests in p's package that bear its name. Where several
// do, as with "index" or "models", those whose folders are most like p's win.
func (g *Graph) namedAfter(p string) []string {
	tests, best, language := []string{}, 0, lang.Of(p)
	folders := strings.Split(path.Dir(p), "/")
	for _, test := range g.named[fold(stem(path.Base(p)))] {
		switch {
		case language == "go" && path.Dir(test.Path) != path.Dir(p):
			continue
		case test.Language != language && (!lang.Script(language) || !lang.Script(test.Language)):
			continue
		case language != "csharp" && g.rootOf(test.Path) != g.rootOf(p): // .NET keeps tests in projects of their own.
			continue
		}
		likeness := 0
		for folder := range strings.SplitSeq(path.Dir(test.Path), "/") {
			if slices.Contains(folders, folder) {
				likeness++
			}
		}
		if likeness > best {
			tests, best = tests[:0], likeness
		}
		if likeness == best {
			tests = append(tests, test.Path)
		}
	}
	return tests
}

func (g *Graph) rootOf(p string) string {
	if packages := g.packagesOf(p); len(packages) > 0 {
		return packages[0].Root
	}
	return "."
}

// users returns, in order, the files not yet seen that use one of paths directly,
// and marks them as seen.
func (g *Graph) users(paths []string, seen map[string]bool) (found []string) {
	add := func(files []*file, keep func(*file) bool) {
		for _, f := range files {
			if !seen[f.Path] && (keep == nil || keep(f)) {
				seen[f.Path], found = true, append(found, f.Path)
			}
		}
	}
	for _, p := range paths {
		seen[p] = true
		dir, name := path.Dir(p), path.Base(p)
		add(g.importers[p], nil)
		if g.byPath[p] == nil { // It has been deleted, or is yet to be written.
			add(g.missing[p], nil)
			add(g.missing[stem(p)], nil)
			if stem(name) == "index" || name == "__init__.py" {
				add(g.missing[dir], nil)
			}
		}
		if name == "conftest.py" {
			add(g.below(dir), func(f *file) bool { return f.Test && f.Language == "python" })
		}
		if path.Ext(p) != ".go" {
			continue
		}
		// A Go package is compiled as one, and its tests as another.
		test := lang.IsTest(p)
		if key := dir + "\x00" + strconv.FormatBool(test); !seen[key] {
			seen[key] = true
			add(g.byFolder[dir], func(f *file) bool { return f.Language == "go" && !f.unbuilt && (f.Test || !test) })
			if !test {
				add(g.importers[dir], nil)
			}
		}
	}
	slices.Sort(found)
	return found
}

// below returns the files in a folder, at any depth.
func (g *Graph) below(dir string) []*file {
	if dir == "." {
		return g.files
	}
	search := func(p string) int {
		i, _ := slices.BinarySearchFunc(g.files, p, func(f *file, p string) int { return strings.Compare(f.Path, p) })
		return i
	}
	return g.files[search(dir+"/"):search(dir+"0")] // "0" follows "/".
}

func clean(p string) string { return path.Clean(strings.ReplaceAll(p, `\`, "/")) }
