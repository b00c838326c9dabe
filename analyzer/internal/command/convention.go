package command

import (
	"bytes"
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
	u.commands = append(u.commands, Command{kind, u.Dir, u.in, run, runner, u.File.Path, u.Ecosystem})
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
	if from("CMakeLists.txt") {
		text, _ := f.Load(u.File)
		text = strings.ToLower(text)
		u.when(true, Build, "cmake -B build && cmake --build build")
		u.when(strings.Contains(text, "enable_testing") || strings.Contains(text, "include(ctest)"), Unit, "ctest --test-dir build")
	} else if from("Makefile") && !slices.ContainsFunc(f.recipes(d), func(t task) bool { return t.name == "build" }) {
		u.when(slices.ContainsFunc(f.recipes(d), func(t task) bool { return t.name == "all" }), Build, "make all")
	}
	for _, script := range []string{"script/test", "scripts/test", "scripts/test.sh", "test.sh", "run-tests.sh", "run_tests.sh"} {
		if from(script) {
			u.when(f.judge("./"+script, d).runners[Unit] != "", Unit, "./"+script)
		}
	}
	return u.commands
}

func (u *usual) node() {
	exec := cmp.Or(map[string]string{"pnpm": "pnpm exec ", "yarn": "yarn ", "bun": "bunx "}[u.Manager], "npx ")
	unit := slices.ContainsFunc(u.Tests, func(f *tree.File) bool {
		return !strings.Contains(f.Path, "e2e") && !strings.Contains(f.Path, "cypress/")
	})
	switch {
	case u.Has("vitest"):
		u.when(unit, Unit, exec+"vitest run")
	case u.Has("jest"):
		u.when(unit, Unit, exec+"jest")
	case u.Has("mocha"):
		u.when(unit, Unit, exec+"mocha")
	case u.Manager == "bun" && u.Workspace == nil && !u.Has("@playwright/test"):
		u.when(unit, Unit, "bun test")
	}
	u.when(u.configured("playwright.config.*") && hasTests(u.Package), E2E, exec+"playwright test")
	u.when(u.configured("cypress.config.*", "cypress.json") && hasTests(u.Package), E2E, exec+"cypress run")
	u.when(u.Has("eslint") && u.configured("eslint.config.*", ".eslintrc*"), Lint, exec+"eslint .")
	u.when(u.Has("@biomejs/biome") && u.configured("biome.json*"), Lint, exec+"biome check")
	u.when(u.Has("typescript") && u.configured("tsconfig.json") && len(u.Members) == 0 && !u.uses("vue") && !u.uses("svelte") && !u.configured("tsconfig.app.json"),
		Typecheck, exec+"tsc --noEmit")
	u.when(u.Has("prisma") && u.configured("prisma/migrations/*/*.sql"), Migrate, exec+"prisma migrate deploy")
}

func pythonPrefix(p *manifest.Package) string {
	if p.Manager == "pip" || p.Manager == "" {
		return ""
	}
	return p.Manager + " run "
}

func (u *usual) python() {
	run, tested := pythonPrefix(u.Package), hasTests(u.Package)
	if hooks := u.Dir.Glob("*/hooks.py"); u.uses("frappe") && len(hooks) > 0 {
		u.in = cmp.Or(manifest.Bench(u.Dir), u.Dir)
		app := quote(hooks[0].Dir.Name)
		u.when(tested, Unit, "bench run-tests --app "+app)
		u.when(true, Build, "bench build --app "+app)
		u.when(true, Migrate, "bench migrate")
		u.in, tested = u.Dir, false
	}
	pytest := u.needs("pytest", "pytest-django", "pytest-cov", "pytest-asyncio", "tool.pytest") || u.configured("pytest.ini", "conftest.py", "test*/conftest.py")
	manage := append(u.Dir.Glob("manage.py"), u.Dir.Glob("*/manage.py")...)
	if u.uses("django") && len(manage) > 0 {
		u.in = manage[0].Dir
		u.when(tested && !pytest, Unit, run+"python manage.py test")
		u.when(true, Migrate, run+"python manage.py migrate")
		u.in, tested = u.Dir, tested && pytest
	}
	switch {
	case !tested:
	case !pytest && u.configured("runtests.py"):
		u.when(true, Unit, run+"python runtests.py")
	case !pytest && u.configured("tests/runtests.py"):
		u.when(true, Unit, run+"python tests/runtests.py")
	case pytest || !u.mentions(u.Tests[:1], "unittest"):
		u.when(true, Unit, run+"pytest")
		u.when(u.testsIn("/tests/integration/"), Integration, run+"pytest tests/integration")
	case u.Dir.Sub("tests") != nil && u.Dir.File("tests/__init__.py") == nil:
		u.when(true, Unit, run+"python -m unittest discover -s tests")
	default:
		u.when(true, Unit, run+"python -m unittest discover")
	}
	u.when(u.Has("ruff", "tool.ruff") || u.configured("ruff.toml", ".ruff.toml"), Lint, run+"ruff check .")
	u.when(u.Has("flake8") || u.configured(".flake8"), Lint, run+"flake8")
	u.when(u.Has("mypy", "tool.mypy") || u.configured("mypy.ini"), Typecheck, run+"mypy .")
	u.when(u.Has("tool.pyright") || u.configured("pyrightconfig.json"), Typecheck, run+"pyright")
	u.when((u.Manager == "uv" || u.Manager == "poetry") && !u.Aggregate && len(u.Detected.Frameworks[u.Dir]) == 0 && u.File.Name == "pyproject.toml", Build, u.Manager+" build")
	u.when(u.configured("alembic.ini"), Migrate, run+"alembic upgrade head")
	u.when(u.Has("flask-migrate"), Migrate, run+"flask db upgrade")
}

const maxSniffed = 50 // Source files read in search of one fact.

// mentions reports whether any of the first few files has one of the texts.
func (u *usual) mentions(files []*tree.File, texts ...string) bool {
	return slices.ContainsFunc(files[:min(len(files), maxSniffed)], func(f *tree.File) bool {
		data, _ := u.Tree.Bytes(f) // One that cannot be read shows nothing.
		return slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(data, []byte(text)) })
	})
}

func (u *usual) php() {
	tested := hasTests(u.Package)
	switch {
	case u.configured("artisan"):
		u.when(tested, Unit, "php artisan test")
		u.when(u.Has("laravel/dusk"), E2E, "php artisan dusk")
		u.when(true, Migrate, "php artisan migrate")
	case u.Has("pestphp/pest"):
		u.when(tested, Unit, "vendor/bin/pest")
	case u.configured("bin/phpunit"):
		u.when(tested, Unit, "php bin/phpunit")
	default:
		u.when(tested, Unit, "vendor/bin/phpunit")
	}
	u.when(u.Has("laravel/pint"), Lint, "vendor/bin/pint --test")
	u.when(u.Has("friendsofphp/php-cs-fixer"), Lint, "vendor/bin/php-cs-fixer fix --dry-run")
	u.when(u.Has("squizlabs/php_codesniffer"), Lint, "vendor/bin/phpcs")
	u.when(u.configured("phpstan*.neon*"), Typecheck, "vendor/bin/phpstan analyse")
	u.when(u.Has("doctrine/doctrine-migrations-bundle"), Migrate, "php bin/console doctrine:migrations:migrate --no-interaction")
}

func (u *usual) ruby() {
	rails := "bundle exec rails "
	if u.configured("bin/rails") {
		rails = "bin/rails "
	}
	isRails, minitest := u.uses("rails") && u.configured("config/application.rb", "bin/rails"), u.testsIn("/test/")
	u.when(u.testsIn("_spec.rb"), Unit, "bundle exec rspec")
	u.when(minitest && isRails, Unit, rails+"test")
	u.when(minitest && !isRails && u.configured("Rakefile"), Unit, "bundle exec rake test")
	u.when(isRails && u.testsIn("/test/system/"), E2E, rails+"test:system")
	u.when(u.configured(".rubocop.yml"), Lint, "bundle exec rubocop")
	u.when(isRails && u.Dir.Sub("db") != nil, Migrate, rails+"db:migrate")
}
