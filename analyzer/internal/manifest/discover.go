package manifest

import (
	"path"
	"slices"
	"strings"

	"github.com/steward/steward/analyzer/internal/lang"
	"github.com/steward/steward/analyzer/internal/tree"
)

// Set is a repository's packages.
type Set struct {
	All      []*Package // Shallow ones first.
	Managers []Manager
	byDir    map[*tree.Dir][]*Package
	skipped  map[*tree.Dir]bool // Examples and fixtures.
}

// In returns the packages in a folder.
func (s *Set) In(d *tree.Dir) []*Package { return s.byDir[d] }

// Nearest returns the package of an ecosystem at or above d, or nil.
func (s *Set) Nearest(d *tree.Dir, ecosystem string) *Package {
	for ; d != nil; d = d.Parent {
		for _, p := range s.byDir[d] {
			if p.Ecosystem == ecosystem {
				return p
			}
		}
	}
	return nil
}

// Sample reports whether d lies in an example, a fixture or a platform's shell.
func (s *Set) Sample(d *tree.Dir) bool { return s.skipped[d] }

// Discover reads every manifest outside examples and fixtures, or, in a repository
// that has nothing else, those too. mentions is the text of the project's rules and
// CI files, which settles a conflict between package managers.
func Discover(t *tree.Tree, load Load, mentions func() string) *Set {
	s := discover(t, load, true)
	if !slices.ContainsFunc(s.All, func(p *Package) bool { return !p.Helper }) && !slices.ContainsFunc(t.Files, func(f *tree.File) bool {
		return !s.skipped[f.Dir] && f.Dir != t.Root && len(ecosystems(lang.Of(f.Name))) > 0
	}) && len(s.skipped) > 0 {
		s = discover(t, load, false)
	}
	s.assign(t)
	s.link(t)
	s.manage(t, mentions)
	return s
}

func discover(t *tree.Tree, load Load, skipSamples bool) *Set {
	s := &Set{byDir: map[*tree.Dir][]*Package{}, skipped: map[*tree.Dir]bool{}}
	for _, d := range t.Dirs {
		if s.skipped[d.Parent] || d.Generated || s.isShell(d) || isFixture(d) || skipSamples && isExample(d) {
			s.skipped[d] = true
			continue
		}
		for _, f := range d.Files {
			if format := formatOf(f.Name); format.parse != nil && !s.inTests(f, format.ecosystem) && (f.Name != "project.json" || t.File("nx.json") != nil) {
				s.read(t, load, f, format)
			}
		}
		s.readPython(t, load, d)
	}
	return s
}

func (s *Set) read(t *tree.Tree, load Load, f *tree.File, format format) {
	p := s.open(f, f.Dir, format.ecosystem)
	if f.Name == "pyproject.toml" || strings.HasPrefix(p.File.Name, "requirements") && strings.HasPrefix(f.Name, "setup.") {
		p.File = f
	}
	if text, ok := load(f); ok {
		if err := format.parse(reader{p, t, load, f}, text); err != nil {
			t.Warn("malformed", f.Path, "%s, so what it declares may be missing", describe(err, text))
		}
	}
}

// open returns the package that f belongs to, which it makes if need be.
func (s *Set) open(f *tree.File, d *tree.Dir, ecosystem string) *Package {
	for _, p := range s.byDir[d] {
		if p.Ecosystem == ecosystem && ecosystem != "dotnet" { // Projects may share a folder.
			return p
		}
	}
	p := &Package{Ecosystem: ecosystem, File: f, Dir: d, Deps: map[string]Dep{}, Helper: isHelper(d)}
	if d.Parent != nil {
		p.Name = d.Name
	}
	s.All, s.byDir[d] = append(s.All, p), append(s.byDir[d], p)
	return p
}

// readPython adds what Python's manifests leave out, since it needs none.
func (s *Set) readPython(t *tree.Tree, load Load, d *tree.Dir) {
	for _, f := range append(d.Glob("requirements/*.txt"), d.Glob("requirements/*.in")...) {
		p := s.open(f, d, "python")
		if text, ok := load(f); ok {
			_ = requirements(reader{p, t, load, f}, text) // It passes over what it cannot read.
		}
	}
	above := s.Nearest(d, "python")
	if above != nil && above.Dir == d {
		return
	}
	marker := d.File("manage.py")
	if marker != nil && d.File("__init__.py") != nil {
		marker = nil
	}
	for _, sub := range d.Dirs {
		if hooks := sub.File("hooks.py"); hooks != nil && d.File("__init__.py") == nil {
			if text, _ := load(hooks); strings.Contains(text, "\napp_title") || strings.HasPrefix(text, "app_name") || sub.File("modules.txt") != nil || Bench(d) != nil {
				marker = hooks
			}
		}
	}
	if marker == nil && d.Parent == nil && len(s.byDir[d]) == 0 {
		if found := slices.Concat(d.Glob("*.py"), d.Glob("tests/test_*.py")); len(found) > 0 {
			marker = found[0]
		}
	}
	if marker == nil || above != nil && marker.Name == "manage.py" && !above.Implicit && d.Parent == above.Dir && len(above.Members) == 0 {
		return
	}
	s.open(marker, d, "python").Implicit = true
}

// Bench returns the Frappe bench of which d is an app, or nil.
func Bench(d *tree.Dir) *tree.Dir {
	if d.Parent != nil && d.Parent.Name == "apps" && d.Parent.Parent.Sub("sites") != nil {
		return d.Parent.Parent
	}
	return nil
}

func among(name, list string) bool { return strings.Contains(list, " "+strings.ToLower(name)+" ") }

func isFixture(d *tree.Dir) bool {
	return d.Parent != nil && (d.Name[0] == '.' ||
		among(d.Name, " testdata test-data test_data fixtures fixture __fixtures__ test-fixtures testfixtures __mocks__ __testfixtures__ cargokit ") ||
		strings.Contains(d.Name, "{{") || d.Name == "resources" && (d.Parent.Name == "test" || d.Parent.Name == "main"))
}

func isExample(d *tree.Dir) bool {
	if d.Parent == nil || d.Parent.Name == "apps" || !among(d.Name, " examples example _examples samples sample demos demo playground playgrounds sandbox templates template starters boilerplate ") &&
		!strings.HasPrefix(d.Name, "template-") && !strings.HasSuffix(d.Name, "-playground") {
		return false
	}
	for above := range d.Up() { // Java's folders, such as com/example, are only names.
		if above.Parent != nil && above.Parent.Parent != nil && above.Parent.Parent.Name == "src" && among(above.Name, " java kotlin scala groovy ") {
			return false
		}
	}
	return true
}

func isHelper(d *tree.Dir) bool {
	for ; d.Parent != nil; d = d.Parent {
		if strings.HasSuffix(d.Name, "e2e") || strings.HasSuffix(d.Name, "-tests") || strings.HasSuffix(d.Name, "-docs") || lang.TestFolder(d.Name) || d.Parent.Name != "apps" &&
			among(d.Name, " tools tool tooling scripts script hack ci build build-logic buildsrc build_tool build-tools xtask docs doc documentation bench benches benchmark benchmarks fuzz vendor-bin ") {
			return true
		}
	}
	return false
}

// isShell reports whether d is the native project that wraps a Flutter or
// JavaScript application for one platform.
func (s *Set) isShell(d *tree.Dir) bool {
	return among(d.Name, " android ios macos linux windows ") && slices.ContainsFunc(s.byDir[d.Parent], func(p *Package) bool {
		return p.Ecosystem == "dart" || p.Has("react-native", "expo", "@capacitor/core")
	})
}

// inTests reports whether a manifest is some test's input, and no test project.
func (s *Set) inTests(f *tree.File, ecosystem string) bool {
	if ecosystem == "dotnet" {
		return false
	}
	for d := f.Dir.Parent; d != nil; d = d.Parent {
		if lang.TestFolder(d.Name) {
			above := s.Nearest(d, ecosystem)
			return above == nil || !above.lists(f.Dir)
		}
	}
	return false
}

func ecosystems(language string) []string {
	switch language {
	case "typescript", "javascript", "vue", "svelte", "astro":
		return []string{"node", "deno"}
	case "java", "kotlin", "scala", "groovy":
		return []string{"maven", "gradle"}
	case "csharp", "fsharp", "visualbasic":
		return []string{"dotnet"}
	case "python", "go", "rust", "php", "ruby", "elixir", "dart", "swift":
		return []string{language}
	}
	return nil
}

// assign gives each source file to the nearest package that could build it.
func (s *Set) assign(t *tree.Tree) {
	for _, d := range t.Dirs {
		if s.skipped[d] {
			continue
		}
		var owners []*Package
		last := ""
		for _, f := range d.Files {
			if extension := path.Ext(f.Name); extension != last {
				owners, last = owners[:0], extension
				for _, ecosystem := range ecosystems(lang.Of(f.Name)) {
					if p := s.Nearest(d, ecosystem); p != nil {
						owners = append(owners, p)
					}
				}
			}
			for _, p := range owners {
				if lang.IsTest(f.Path) {
					p.Tests = append(p.Tests, f)
				} else {
					p.Sources = append(p.Sources, f)
				}
			}
		}
	}
}
