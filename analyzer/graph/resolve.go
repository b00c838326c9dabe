package graph

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/steward/steward/analyzer"
	"github.com/steward/steward/analyzer/graph/internal/scan"
	"github.com/steward/steward/analyzer/internal/tree"
)

// resolver finds what an import names.
type resolver struct {
	*tree.Tree
	goModules    map[string][]*tree.Dir // By module path.
	nodePackages map[string]*tree.Dir   // By name.
	pythonRoots  []*tree.Dir
	declared     map[string]bool // Outside dependencies, folded.
	configs      map[*tree.File]*tsconfig
	manifests    map[*tree.Dir]*nodeManifest
}

// target is what an import leads to: paths in the repository, an outside
// dependency, or a file that should be there and is not.
type target struct {
	paths             []string
	external, missing string
}

func newResolver(t *tree.Tree, packages []analyzer.Package) *resolver {
	r := &resolver{
		Tree: t, goModules: map[string][]*tree.Dir{}, nodePackages: map[string]*tree.Dir{}, declared: map[string]bool{},
		configs: map[*tree.File]*tsconfig{}, manifests: map[*tree.Dir]*nodeManifest{},
	}
	for _, d := range t.Dirs {
		if f := d.File("go.mod"); f != nil {
			text, _ := t.Text(f)
			module := modfile.ModulePath([]byte(text))
			r.goModules[module] = append(r.goModules[module], d)
		}
	}
	for _, p := range packages {
		for _, name := range p.External {
			r.declared[fold(name)] = true
		}
		switch d := t.Dir(p.Root); {
		case d == nil:
		case p.Ecosystem == "node" || p.Ecosystem == "deno":
			r.nodePackages[p.Name] = d
		case p.Ecosystem == "python":
			r.pythonRoots = append(r.pythonRoots, d, d.Sub("src"))
		}
	}
	r.pythonRoots = append(r.pythonRoots, t.Root.Sub("src"))
	return r
}

func (r *resolver) resolve(from *tree.File, language string, imp scan.Import) target {
	switch language {
	case "go":
		return r.goImport(from, imp.Path)
	case "python":
		return r.pythonImport(from, imp)
	}
	return r.scriptImport(from, imp.Path)
}

func (r *resolver) goImport(from *tree.File, name string) target {
	for module := name; module != "." && module != "/"; module = path.Dir(module) {
		roots := r.goModules[module]
		if len(roots) == 0 {
			continue
		}
		own := max(0, slices.IndexFunc(roots, func(d *tree.Dir) bool { return tree.Within(from.Path, d.Path) }))
		if dir := path.Join(roots[own].Path, name[len(module):]); r.Dir(dir) != nil || !r.declared[fold(name)] {
			return target{paths: []string{dir}}
		}
	}
	if host, _, _ := strings.Cut(name, "/"); !strings.Contains(host, ".") {
		return target{} // The standard library.
	}
	for module := name; module != "." && module != "/"; module = path.Dir(module) {
		if r.declared[fold(module)] {
			return target{external: module}
		}
	}
	return target{external: name}
}

func (r *resolver) pythonImport(from *tree.File, imp scan.Import) target {
	name := strings.TrimLeft(imp.Path, ".")
	rel := strings.ReplaceAll(name, ".", "/")
	if dots := len(imp.Path) - len(name); dots > 0 {
		return r.pythonModule(path.Join(from.Dir.Path, strings.Repeat("../", dots-1), rel), imp.Names)
	}
	top, _, _ := strings.Cut(name, ".")
	// A folder that is itself a package is not searched: there, "import json" is
	// the standard module even beside a json.py.
	roots := slices.DeleteFunc(slices.Collect(from.Dir.Up()), func(d *tree.Dir) bool { return d.Parent != nil && d.File("__init__.py") != nil })
	for _, root := range append(roots, r.pythonRoots...) {
		if root.File(top+".py", top+"/__init__.py") != nil {
			return r.pythonModule(path.Join(root.Path, rel), imp.Names)
		} else if root.Sub(top) == nil {
			continue
		}
		if to := r.pythonModule(path.Join(root.Path, rel), imp.Names); len(to.paths) > 0 { // A namespace package.
			return to
		}
	}
	if r.declared[fold(top)] {
		return target{external: top}
	}
	return target{}
}

func (r *resolver) pythonModule(base string, names []string) (to target) {
	find := func(base string) bool {
		f := r.Root.File(base+".py", path.Join(base, "__init__.py"), base+".pyi")
		if f != nil {
			to.paths = append(to.paths, f.Path)
		}
		return f != nil
	}
	whole := len(names) == 0
	for _, name := range names {
		if !find(path.Join(base, name)) {
			whole, to.missing = true, path.Join(base, name)
		}
	}
	if whole && !find(base) {
		to.missing = base
	}
	return to
}
