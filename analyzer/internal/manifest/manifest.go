// Package manifest finds a repository's packages, and reads what their manifests
// declare into one form for all ecosystems.
package manifest

import (
	"cmp"
	"path"
	"strings"

	"github.com/steward/steward/analyzer/internal/tree"
)

// Package is a folder's manifests of one ecosystem.
type Package struct {
	Ecosystem string
	Name      string
	File      *tree.File // The manifest, or what stands for one.
	Dir       *tree.Dir
	Deps      map[string]Dep
	Scripts   map[string]string
	Tasks     map[string]string // Of a Python task runner, by "runner name".
	Entries   []string          // Paths from Dir that the manifest says are run.
	Members   []string          // Globs from Dir.

	Implicit   bool // There is no manifest, only files that need one.
	Aggregate  bool // It only gathers other packages.
	Executable bool
	Library    bool
	Helper     bool // It builds, documents or tests the others.

	Manager   string
	Workspace *Package   // The package that lists it as a member.
	Local     []*Package // The repository's packages that it needs.
	External  []string
	Sources   []*tree.File // Its code, without tests; shallow files first.
	Tests     []*tree.File
}

// Dep is a dependency, or another thing that a manifest names.
type Dep struct {
	Use    Use
	Path   string // From the package's folder, if it is given by path.
	Source string // The file that names it.
}

// Use is why a package names something.
type Use int

// The uses, the strongest first.
const (
	Runtime Use = iota + 1
	Setting     // No dependency, but a plugin, SDK or section.
	Dev         // Also what is optional.
)

// Has reports whether the package names any of these.
func (p *Package) Has(names ...string) bool {
	for _, name := range names {
		if p.Deps[name].Use != 0 {
			return true
		}
	}
	return false
}

// Top returns the outermost workspace that p is in, or p.
func (p *Package) Top() *Package {
	for p.Workspace != nil {
		p = p.Workspace
	}
	return p
}

// reader is a package while one of its manifests is being read.
type reader struct {
	*Package
	tree *tree.Tree
	load Load
	file *tree.File
}

// Load returns a file's text, or warns and returns false.
type Load func(*tree.File) (string, bool)

func (r reader) need(name string, use Use, at string) {
	// A name with these characters is an address, which may hold a password.
	if old := r.Deps[name]; name != "" && (use == Setting || !strings.Contains(name, "://") && !strings.ContainsAny(name, "?= ")) && (old.Use == 0 || use < old.Use) {
		r.Deps[name] = Dep{Use: use, Path: cmp.Or(at, old.Path), Source: r.file.Path}
	}
}

func (r reader) set(name string) { r.need(name, Setting, "") }

type format struct {
	ecosystem string
	parse     func(r reader, text string) error
}

func formatOf(name string) format {
	switch name {
	case "package.json":
		return format{"node", packageJSON}
	case "project.json":
		return format{"node", nxProject}
	case "pnpm-workspace.yaml":
		return format{"node", pnpmWorkspace}
	case "deno.json", "deno.jsonc":
		return format{"deno", denoJSON}
	case "pyproject.toml":
		return format{"python", pyproject}
	case "Pipfile":
		return format{"python", pipfile}
	case "setup.py", "setup.cfg":
		return format{"python", setuptools}
	case "composer.json":
		return format{"php", composerJSON}
	case "Gemfile", "gems.rb":
		return format{"ruby", gemfile}
	case "go.mod":
		return format{"go", goMod}
	case "Cargo.toml":
		return format{"rust", cargoTOML}
	case "pom.xml":
		return format{"maven", pom}
	case "build.gradle", "build.gradle.kts":
		return format{"gradle", gradleBuild}
	case "settings.gradle", "settings.gradle.kts":
		return format{"gradle", gradleSettings}
	case "mix.exs":
		return format{"elixir", mixExs}
	case "pubspec.yaml":
		return format{"dart", pubspec}
	case "Package.swift":
		return format{"swift", swiftPackage}
	}
	switch path.Ext(name) {
	case ".csproj", ".fsproj", ".vbproj":
		return format{"dotnet", msbuild}
	case ".gemspec":
		return format{"ruby", gemfile}
	case ".txt", ".in":
		if strings.HasPrefix(name, "requirements") || strings.HasSuffix(name, "-requirements.txt") {
			return format{"python", requirements}
		}
	}
	return format{}
}

// Is reports whether a file of this name is a manifest.
func Is(name string) bool { return formatOf(name).parse != nil }
