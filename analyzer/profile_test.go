package analyzer_test

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/steward/steward/analyzer"
)

func fixture(t *testing.T, name string) (analyzer.Profile, string) {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	fsys, err := txtar.FS(archive)
	require.NoError(t, err)
	return analyze(t, fsys), string(archive.Comment)
}

// Each fixture opens with lines of "fact: values" that its profile must match.
func TestFixtures(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			p, want := fixture(t, filepath.Base(path))
			c := p.Commands
			facts := map[string][]string{
				"frameworks": frameworks(p), "managers": managers(p), "rules": rules(p), "warnings": warnings(p),
				"applications": each(p.Applications, func(a analyzer.Application) string { return a.Root + "=" + a.Framework }),
				"language":     each(p.Languages[:min(1, len(p.Languages))], func(l analyzer.Language) string { return l.Name }),
				"sensitive":    p.SensitivePaths, "generated": p.GeneratedPaths,
				"unitTest": c.UnitTest, "integrationTest": c.IntegrationTest, "e2eTest": c.E2ETest,
				"lint": c.Lint, "typecheck": c.Typecheck, "build": c.Build, "migrate": c.Migrate,
			}
			for line := range strings.Lines(want) {
				fact, values, _ := strings.Cut(line, ":")
				require.Contains(t, facts, fact)
				assert.Equal(t, strings.TrimSpace(values), strings.Join(facts[fact], ", "), fact)
			}
			assert.Equal(t, p.TestCapabilities[0].Reason == "", p.TestCapabilities[0].Available)
			assert.Equal(t, len(c.UnitTest) == 0, strings.HasPrefix(p.TestCapabilities[0].Reason, "no script"))
			assert.Positive(t, p.Confidence)
			data, err := json.Marshal(p)
			require.NoError(t, err)
			assert.NotContains(t, string(data), ":null")

			again, _ := fixture(t, filepath.Base(path))
			again.AnalyzedAt = p.AnalyzedAt
			assert.Equal(t, p, again)
		})
	}
}

func TestOneManifestFindsAFrameworkWithoutFullConfidence(t *testing.T) {
	node := func(name string) []string {
		return []string{"package.json", `{"dependencies": {"` + name + `": "1"}}`, "npm"}
	}
	golang := func(name string) []string {
		return []string{"go.mod", "module m\nrequire github.com/" + name + " v1.0.0", "go"}
	}
	rust := func(name string) []string {
		return []string{"Cargo.toml", "[dependencies]\n" + name + ` = "1"`, "cargo"}
	}
	for want, c := range map[string][]string{
		"nextjs react": node("next"), "react": node("react"), "vite": node("vite"), "vue": node("vue"), "nuxt vue": node("nuxt"),
		"svelte": node("svelte"), "svelte sveltekit vite": node("@sveltejs/kit"), "angular": node("@angular/core"), "astro": node("astro"),
		"react remix": node("@remix-run/react"), "react tanstack-start": node("@tanstack/react-start"), "expo react react-native": node("expo"),
		"react react-native": node("react-native"), "electron": node("electron"), "nestjs": node("@nestjs/core"), "frappe frappe_spa": node("frappe-ui"),
		"gin": golang("gin-gonic/gin"), "echo": golang("labstack/echo"), "chi": golang("go-chi/chi"), "fiber": golang("gofiber/fiber"),
		"axum": rust("axum"), "actix": rust("actix-web"), "rocket": rust("rocket"), "tauri": rust("tauri"),
		"express":           {"deno.jsonc", `{"imports": {"express": "npm:express",} /* web */}`, "deno"},
		"django":            {"setup.py", "setup(install_requires=[\n'Django[argon2]>=5', # web\n'six'], extras_require=['flask'])", "pip"},
		"flask":             {"Pipfile", "[packages]\nflask = \"*\"", "pipenv"},
		"fastapi":           {"setup.cfg", "[options]\ninstall_requires =\n  fastapi\ntests_require = flask", "pip"},
		"laravel":           {"composer.json", `{"require": {"laravel/framework": "1"}}`, "composer"},
		"symfony":           {"composer.json", `{"require": {"symfony/framework-bundle": "1"}, "scripts": []}`, "composer"},
		"rails":             {"Gemfile", "gem \"rails\"\n# gem 'sinatra'", "bundler"},
		"sinatra":           {"Gemfile", "gem 'sinatra'\ngroup :test do\n  gem 'rails'\nend", "bundler"},
		"spring-boot":       {"build.gradle", "plugins {\n  id 'org.springframework.boot' version '3'\n}", "gradle"},
		"android":           {"build.gradle.kts", `plugins { id("com.android.library") }`, "gradle"},
		"quarkus":           {"pom.xml", "<project><dependencies><dependency><groupId>io.quarkus</groupId></dependency></dependencies></project>", "maven"},
		"aspnetcore":        {"A.csproj", `<Project Sdk="Microsoft.NET.Sdk.Web"/>`, "nuget"},
		"aspnetcore blazor": {"A.csproj", `<Project Sdk="Microsoft.NET.Sdk.BlazorWebAssembly"/>`, "nuget"},
		"phoenix":           {"mix.exs", `defp deps, do: [{:jason, "1"}, {:phoenix, "1"}]`, "mix"},
		"flutter":           {"pubspec.yaml", "dependencies: {flutter: {sdk: flutter}}", "pub"},
		"vapor":             {"Package.swift", `.package(url: "https://example.com/vapor/vapor.git", from: "4")`, "swiftpm"},
	} {
		p := analyze(t, repo(c[0], c[1]))
		assert.Equal(t, strings.Fields(want), frameworks(p))
		assert.Equal(t, c[2:], managers(p), want)
		for _, f := range p.Frameworks {
			assert.Less(t, f.Confidence, 1.0, want)
			assert.NotEmpty(t, f.Signals, want)
		}
	}
}

func TestConfidenceIsMatchedWeight(t *testing.T) {
	fsys := repo("next.config.js", "")
	assert.InDelta(t, 0.4, analyze(t, fsys).Frameworks[0].Confidence, 0)

	p := analyze(t, repo("next.config.js", "", "package.json", `{"dependencies": {"next": "1"}}`, "app/page.tsx", ""))
	assert.Equal(t, analyzer.Framework{
		Framework: "nextjs", Confidence: 1, Signals: []string{"package.json names next", "next.config.js", "app/page.tsx"}, Roots: []string{"."},
	}, p.Frameworks[0])

	assert.Empty(t, analyze(t, repo("app/page.tsx", "", "src/hooks.py", "", "index.html", "", "manage.py", "import click")).Frameworks)
	assert.Equal(t, []string{"frappe", "frappe_spa", "vite"}, frameworks(analyze(t, repo("desk/hooks.py", `app_name = "desk"`, "frontend/package.json", "{}", "frontend/vite.config.ts", ""))))
	assert.Equal(t, []string{"conflict ."}, warnings(analyze(t, repo("next.config.js", "", "nuxt.config.ts", ""))))
}

func TestLanguagesLeaveOutWhatNobodyWrote(t *testing.T) {
	long := strings.Repeat("x = 1\n", 20_000)
	p := analyze(t, repo("main.go", "package main", "README.md", long, "site.css", long, "a.min.js", long, "api_pb2.py", long, "vendor/a/a.c", long,
		"third_party/a.c", long, "dist/a.js", long, "big.rb", "# Generated by a tool\n"+long, "ignored.lua", long, ".gitignore", "*.lua",
		"schema.ts", long, ".gitattributes", "schema.ts linguist-generated=true", "build/steps.go", "package build"))
	assert.Equal(t, []analyzer.Language{{Name: "go", Share: 1, Files: 2, Bytes: 25}}, p.Languages)
	assert.Equal(t, []string{"a.min.js", "api_pb2.py", "dist/", "schema.ts", "third_party/", "vendor/"}, p.GeneratedPaths)
}

func TestScoped(t *testing.T) {
	whole, _ := fixture(t, "turbo-workspace.txtar")
	p, err := whole.Scoped("web")
	require.NoError(t, err)
	assert.Equal(t, "apps/web", p.Scope)
	assert.Equal(t, []string{"nextjs", "react"}, frameworks(p))
	assert.Equal(t, []string{"cd apps/web && pnpm run lint"}, p.Commands.Lint)
	assert.Equal(t, []string{"apps/web", "packages/ui"}, each(p.Packages, func(p analyzer.Package) string { return p.Root }))
	assert.False(t, p.TestCapabilities[0].Available)

	fresh, _ := fixture(t, "turbo-workspace.txtar")
	fresh.AnalyzedAt = whole.AnalyzedAt
	assert.Equal(t, fresh, whole, "narrowing leaves the original alone")

	_, err = whole.Scoped("mobil")
	assert.ErrorContains(t, err, `did you mean "mobile"`)

	whole, _ = fixture(t, "dotnet.txtar")
	p, err = whole.Scoped("./src/Web Shop/")
	require.NoError(t, err)
	assert.Equal(t, []string{"dotnet test tests/Unit/Unit.csproj"}, p.Commands.UnitTest)
}

func TestRevision(t *testing.T) {
	hash := strings.Repeat("ab", 20)
	for name, c := range map[string]struct {
		want  string
		files []string
	}{
		"detached":  {hash, []string{".git/HEAD", hash + "\n"}},
		"loose":     {hash, []string{".git/HEAD", "ref: refs/heads/a/b\n", ".git/refs/heads/a/b", hash, ".git/packed-refs", strings.Repeat("0", 40) + " refs/heads/a/b"}},
		"packed":    {hash, []string{".git/HEAD", "ref: refs/heads/main", ".git/packed-refs", "# sorted\n" + hash + " refs/heads/main\n"}},
		"no commit": {"", []string{".git/HEAD", "ref: refs/heads/main"}},
		"ring":      {"", []string{".git/HEAD", "ref: refs/a", ".git/refs/a", "ref: refs/a"}},
		"elsewhere": {"", []string{".git/HEAD", "ref: refs/../../.env", ".env", hash}},
	} {
		assert.Equal(t, c.want, analyze(t, repo(c.files...)).Revision, name)
	}
}

// refTables holds one commit, or fails.
type refTables struct {
	hash string
	err  error
}

func (r refTables) Ref(_ func(string) ([]byte, error), name string) (string, bool, error) {
	value, found := map[string]string{"HEAD": "ref: refs/heads/main", "refs/heads/main": r.hash}[name]
	return value, found, r.err
}

func TestRevisionThroughRefTables(t *testing.T) {
	hash := strings.Repeat("ab", 20)
	files := repo(".git/HEAD", "ref: refs/heads/.invalid", ".git/reftable/tables.list", "1.ref\n")
	a, err := analyzer.New(analyzer.Config{})
	require.NoError(t, err)

	p, err := a.Analyze(t.Context(), analyzer.Source{FS: files, RefTables: refTables{hash: hash}})
	require.NoError(t, err)
	assert.Equal(t, hash, p.Revision)

	for warning, tables := range map[string]analyzer.RefTables{"set Source.RefTables": nil, "is torn": refTables{hash, errors.New("is torn")}} {
		p, err := a.Analyze(t.Context(), analyzer.Source{FS: files, RefTables: tables})
		require.NoError(t, err)
		assert.Empty(t, p.Revision)
		require.Len(t, p.Warnings, 1)
		assert.Contains(t, p.Warnings[0].Message, warning)
	}
}
