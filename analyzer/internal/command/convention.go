package command

import (
	"cmp"
	"slices"
	"strings"

	"github.com/steward/steward/analyzer/internal/manifest"
	"github.com/steward/steward/analyzer/internal/tree"
)

// usual collects the conventional commands of one package.
type usual struct {
	*finder
	*manifest.Package
	in       *tree.Dir // Where they are run.
	commands []Command
}

func (u *usual) when(ok bool, kind Kind, run string) {
	if !ok {
		return
	}
	e := u.judge(run, u.in)
	runner := cmp.Or(e.runners[kind], e.runners[Unit])
	u.commands = append(u.commands, Command{kind, u.Dir, u.in, run, runner, u.File.Path, false, u.Ecosystem})
}

func (u *usual) uses(framework string) bool { return u.Detected.Has(u.Dir, framework) }

// configured reports whether the package's folder has a file that matches a glob.
func (u *usual) configured(globs ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return len(u.Dir.Glob(glob)) > 0 })
}

// needs reports whether the package or its workspace names one of these.
func (u *usual) needs(names ...string) bool { return u.Has(names...) || u.Top().Has(names...) }

// any reports whether the package, or a member of its workspace, passes a test.
func (u *usual) any(is func(*manifest.Package) bool) bool {
	return is(u.Package) || slices.ContainsFunc(u.members[u.Package], is)
}

func hasTests(p *manifest.Package) bool { return len(p.Tests) > 0 }

// testsIn reports whether any test's path has this in it.
func (u *usual) testsIn(part string) bool {
	return slices.ContainsFunc(u.Tests, func(f *tree.File) bool { return strings.Contains("/"+f.Path, part) })
}

// conventions returns what the package's tools offer. A test command is given
// only where there are tests.
func (f *finder) conventions(p *manifest.Package) []Command {
	u := &usual{finder: f, Package: p, in: p.Dir}
	tested := u.any(hasTests)
	if p.Helper && (!tested || p.Workspace != nil) && p.Ecosystem != "dotnet" && p.Ecosystem != "node" {
		return nil
	}
	switch p.Ecosystem {
	case "node":
		u.node()
	case "python":
		u.python()
	case "php":
		u.php()
	case "ruby":
		u.ruby()
	case "maven":
		u.maven()
	case "gradle":
		u.gradle()
	case "dotnet":
		u.dotnet()
	case "rust":
		u.rust()
	case "deno":
		u.when(tested, Unit, "deno test")
		u.when(true, Lint, "deno lint")
		u.when(true, Typecheck, "deno check .")
	case "go":
		u.when(tested, Unit, "go test ./...")
		u.when(u.configured(".golangci.*"), Lint, "golangci-lint run")
		u.when(!u.configured(".golangci.*"), Lint, "go vet ./...")
		u.when(true, Build, "go build ./...")
	case "elixir":
		u.when(tested, Unit, "mix test")
		u.when(u.Has("credo"), Lint, "mix credo")
		u.when(u.configured(".formatter.exs"), Lint, "mix format --check-formatted")
		u.when(u.Has("dialyxir"), Typecheck, "mix dialyzer")
		u.when(true, Build, "mix compile")
		u.when(u.Has("ecto_sql"), Migrate, "mix ecto.migrate")
	case "dart":
		sdk := "dart"
		if p.Has("flutter") {
			sdk = "flutter"
		}
		u.when(p.Dir.Sub("test") != nil && hasTests(p), Unit, sdk+" test")
		u.when(u.testsIn("/integration_test/"), Integration, sdk+" test integration_test")
		u.when(!p.Aggregate, Lint, sdk+" analyze")
		u.when(f.apps[p.Dir] && p.Dir.Sub("android") != nil, Build, "flutter build apk")
	case "swift":
		u.when(tested, Unit, "swift test")
		u.when(u.configured(".swiftlint.yml"), Lint, "swiftlint")
		u.when(true, Build, "swift build")
	}
	return u.commands
}

// folderConventions returns the commands that belong to no one manifest.
func (f *finder) folderConventions(d *tree.Dir) []Command {
	u := &usual{finder: f, Package: &manifest.Package{Dir: d}, in: d}
	from := func(paths ...string) bool {
		u.File = d.File(paths...)
		return u.File != nil
	}
	u.when(from(".pre-commit-config.yaml"), Lint, "pre-commit run --all-files")
	if len(f.Set.In(d)) > 0 {
		return u.commands
	}
	says := func(word string) bool {
		text, _ := f.Load(u.File)
		return strings.Contains(strings.ToLower(text), word)
	}
	switch {
	case from("CMakeLists.txt"):
		u.when(true, Build, "cmake -B build && cmake --build build")
		u.when(says("enable_testing") || says("include(ctest)"), Unit, "ctest --test-dir build")
	case from("meson.build"):
		u.when(true, Build, "meson setup build && meson compile -C build")
		u.when(says("test(") || says("subdir('test"), Unit, "meson test -C build")
	case from("Makefile.am"):
		u.when(true, Build, "autoreconf -i && ./configure && make")
		u.when(says("\ntests") || d.File("tests/Makefile.am", "test/Makefile.am") != nil, Unit, "make check")
	case from("Makefile"):
		u.when(slices.ContainsFunc(f.recipes(d), func(t task) bool { return t.name == "all" }), Build, "make all")
	}
	for _, script := range []string{"script/test", "scripts/test", "scripts/test.sh", "test.sh", "run-tests.sh", "run_tests.sh"} {
		if from(script) && !says("$1") { // That one needs an argument.
			e := f.judge("./"+script, d)
			u.when(e.runners[Unit] != "" && !e.findsNoTests(Unit), Unit, "./"+script)
		}
	}
	return u.commands
}
