package command

import "strings"

// Kind is what a command is for.
type Kind int

// The kinds, in the order of a profile's lists.
const (
	Unit Kind = iota
	Integration
	E2E
	Lint
	Typecheck
	Build
	Migrate
	kinds
)

// tool is a program, or a program and its subcommand, that does one kind of work.
type tool struct {
	kind      Kind
	ecosystem string // Empty if it needs no package.
}

// tools is keyed by "program" or "program subcommand".
var tools = func() map[string]tool {
	m := map[string]tool{}
	for ecosystem, lists := range map[string][kinds]string{
		"node": {
			Unit: "jest, vitest, mocha, _mocha, ava, tap, tape, jasmine, karma, uvu, qunit, borp, node --test, tsx --test, bun test, ng test, " +
				"react-scripts test, craco test, ember test, vue-cli-service test:unit, web-test-runner",
			E2E: "playwright test, cypress run, cypress open, wdio, nightwatch, testcafe, protractor, detox test, maestro test, ng e2e, vue-cli-service test:e2e",
			Lint: "eslint, prettier, biome, oxlint, oxfmt, stylelint, tslint, standard, xo, dprint, knip, markdownlint, markdownlint-cli2, " +
				"next lint, ng lint, expo lint, vue-cli-service lint",
			Typecheck: "tsc, tsgo, vue-tsc, svelte-check, flow, astro check, nuxt typecheck, nuxi typecheck",
			Build:     "vite build, next build, nuxt build, nuxi build, astro build, ng build, nest build, webpack, rollup, tsup, esbuild",
			Migrate: "prisma migrate, prisma db, drizzle-kit migrate, drizzle-kit push, knex migrate:latest, sequelize db:migrate, " +
				"sequelize-cli db:migrate, typeorm migration:run",
		},
		"deno": {Unit: "deno test", Lint: "deno lint, deno fmt", Typecheck: "deno check"},
		"python": {
			Unit: "pytest, py.test, unittest, nose2, nosetests, tox, nox, manage.py test, manage test, django test, django-admin test, hatch test, runtests.py, bench run-tests",
			Lint: "ruff, flake8, pylint, black, isort, bandit", Typecheck: "mypy, pyright, basedpyright, ty check, pyrefly",
			Build: "uv build, poetry build, hatch build", Migrate: "manage.py migrate, alembic upgrade, bench migrate",
		},
		"go":   {Unit: "go test, gotestsum, ginkgo", Lint: "golangci-lint, go vet, staticcheck, gofmt, gofumpt, revive", Build: "go build"},
		"rust": {Unit: "cargo test, cargo nextest", Lint: "cargo clippy, cargo fmt", Typecheck: "cargo check", Build: "cargo build"},
		"php": {
			Unit: "phpunit, simple-phpunit, pest, paratest, artisan test, codecept run", E2E: "artisan dusk, behat", Lint: "pint, php-cs-fixer, phpcs",
			Typecheck: "phpstan, psalm", Migrate: "artisan migrate, console doctrine:migrations:migrate",
		},
		"ruby": {
			Unit: "rspec, rails test, rake test, rake spec", E2E: "rails test:system, cucumber", Lint: "rubocop, standardrb, brakeman",
			Typecheck: "srb tc, steep check", Migrate: "rails db:migrate, rake db:migrate",
		},
		"elixir": {Unit: "mix test, mix coveralls", Lint: "mix credo, mix format", Typecheck: "mix dialyzer", Build: "mix compile", Migrate: "mix ecto.migrate"},
		"dart":   {Unit: "flutter test, dart test", E2E: "flutter drive", Lint: "flutter analyze, dart analyze, dart format", Build: "flutter build, dart compile"},
		"swift":  {Unit: "swift test", Lint: "swiftlint", Build: "swift build"},
		"dotnet": {Unit: "dotnet test", Lint: "dotnet format", Build: "dotnet build"},
		"maven":  {Unit: "mvn test", Integration: "mvn verify", Lint: "mvn checkstyle:check, mvn spotless:check", Build: "mvn package", Migrate: "mvn flyway:migrate"},
		"gradle": {
			Unit: "gradle test", Integration: "gradle integrationTest", E2E: "gradle connectedAndroidTest",
			Lint: "gradle lint, gradle spotlessCheck, gradle detekt, gradle ktlintCheck", Build: "gradle build, gradle assemble",
		},
		"": {Unit: "ctest, bats, busted, prove", Lint: "shellcheck, pre-commit run, prek run, yamllint", Migrate: "dbmate up, goose up, sqlx migrate, flyway migrate"},
	} {
		for kind, list := range lists {
			for name := range strings.SplitSeq(list, ", ") {
				if name != "" {
					m[name] = tool{Kind(kind), ecosystem}
				}
			}
		}
	}
	return m
}()

func set(list string) map[string]bool {
	m := map[string]bool{}
	for name := range strings.SplitSeq(list, ", ") {
		m[name] = true
	}
	return m
}

var (
	// wrappers run another program, which is named somewhere in their arguments.
	wrappers = set("npx, bunx, pnpx, uvx, env, cross-env, dotenv, env-cmd, nyc, c8, time, exec, sudo, xvfb-run, fvm, php, python, python3, node, bash, sh, " +
		"uv run, poetry run, pipenv run, pdm run, hatch run, bundle exec, coverage run, go tool, go run, docker compose, docker-compose, docker run")
	// idle programs do no work of any kind.
	idle = set("echo, exit, true, false, printf, set, export, mkdir, rm, cp, cd, :")
	// unfit arguments make a tool wait for a person, upload results or rewrite expectations.
	unfit = set("--watch, --watchAll, watch, --ui, open, --debug, --headed, --inspect-brk, --record, --updateSnapshot, --update-snapshots, codegen, dev, reset, studio")
	// rewriting arguments make a linter change files.
	rewriting = set("--fix, --write, -w, --apply, fix, -A, --autocorrect")
	// formatters change files unless they are told to check.
	formatters = set("black, isort, pint, cargo fmt, mix format, dart format, dotnet format, deno fmt")
	checking   = set("--check, -c, -l, --list-different, --check-only, --diff, --dry-run, --test, --check-formatted, --set-exit-if-changed, --verify-no-changes")
)

// nameWords splits a task's name, such as "test:unit" or "typeCheck", into words.
func nameWords(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune(":-_./ ", r) })
}

// kindWords say what a task's name promises. Where a name has several, as in
// "test:e2e", the later kind wins.
var kindWords = [kinds]map[string]bool{
	Unit:        set("test, tests, spec, specs, unit, unittest, pytest, jest, vitest, phpunit"),
	Integration: set("integration, integ, int, functional"),
	E2E:         set("e2e, cypress, cy, playwright, acceptance"),
	Lint:        set("lint, eslint, vet, clippy, format, fmt, prettier, cs"),
	Typecheck:   set("typecheck, types, type, tsc, mypy, phpstan, analyse"),
	Build:       set("build, compile"),
	Migrate:     set("migrate, migration, migrations"),
}

var (
	// vagueWords promise nothing, but name tasks that are worth looking into.
	vagueWords = set("check, checks, ci, verify, validate, db, coverage, analyze, ok, all")
	// asideWords mark a variant that nobody wants run unattended.
	asideWords = set("watch, ui, fix, write, open, debug, update, dev, clean, install, setup, codegen, generate, gen, create, new, make, down, rollback, " +
		"revert, undo, reset, fresh, drop, seed, status, release, publish, deploy, report, staged, serve, server, start, bench, pre, post, deps, docker, image")
	// plainNames are the usual names, which beat their variants.
	plainNames = set("test, tests, test unit, unit, e2e, test e2e, test integration, lint, typecheck, type check, check types, build, migrate, db migrate")
)
