package command

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/steward/steward/analyzer/internal/manifest"
	"github.com/steward/steward/analyzer/internal/tree"
)

func (u *usual) node() {
	exec := cmp.Or(map[string]string{"pnpm": "pnpm exec ", "yarn": "yarn ", "bun": "bunx "}[u.Manager], "npx ")
	unit := slices.ContainsFunc(u.Tests, func(f *tree.File) bool {
		return !strings.Contains(f.Path, "e2e") && !strings.Contains(f.Path, "cypress/")
	})
	if u.Has("nx project") {
		u.nx(exec)
		return
	}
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

// nx gives the targets that a project declares, or that Nx infers from its files.
func (u *usual) nx(exec string) {
	u.in = u.Tree.Root
	target := func(kind Kind, name string, inferredFrom ...string) {
		u.when(u.Has("target:"+name) || u.configured(inferredFrom...), kind, exec+"nx run "+quote(u.Name+":"+name))
	}
	if hasTests(u.Package) {
		target(Unit, "test", "jest.config.*", "vitest.config.*")
		target(E2E, "e2e", "playwright.config.*", "cypress.config.*")
	}
	target(Lint, "lint", "eslint.config.*", ".eslintrc*")
	target(Build, "build", "next.config.*", "vite.config.*", "webpack.config.*")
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
