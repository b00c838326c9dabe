package analyzer_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/steward/steward/analyzer"
	"github.com/steward/steward/analyzer/graph"
	"github.com/steward/steward/storage/inmem"
)

func TestSensitiveFilesAreNeverOpened(t *testing.T) {
	secrets := []string{".env", ".env.local", "api/.test.env", "CERT.PEM", "sites/a/site_config.json", "private/package.json", "credentials/a.go", "vault/key.py"}
	fsys := repo(".gitignore", ".env*", "Makefile", "include .env\ntest:\n\t./.env\n\tsh private/package.json")
	for _, name := range secrets {
		fsys[name] = repo(name, "hunter2")[name]
	}
	fsys["AGENTS.md"], fsys["go.mod"], fsys["alias.go"], fsys[".git/HEAD"] = link(".env"), link("AGENTS.md"), link("credentials/a.go"), link("../.env")
	r := &recorder{ReadLinkFS: fsys}
	p := analyzeWith(t, analyzer.Config{Sensitive: []string{"Vault/"}, Cache: inmem.NewProfileCache(), Plugins: []analyzer.Plugin{reader{secrets}}}, r)
	_, err := graph.Build(t.Context(), graph.Config{FS: r, Profile: p})
	require.NoError(t, err)

	assert.Subset(t, []string{".", "api", "sites", "sites/a", ".gitignore", "Makefile"}, r.opened)
	assert.Equal(t, []string{
		".env", ".env.local", "AGENTS.md", "CERT.PEM", "alias.go", "api/.test.env", "credentials/", "go.mod", "private/", "sites/a/site_config.json", "vault/",
	}, p.SensitivePaths)
}

// reader is a plugin that tries to read files.
type reader struct{ names []string }

func (reader) ID() string { return "reader" }

func (r reader) Detect(_ context.Context, in analyzer.PluginInput) (analyzer.Framework, error) {
	for _, name := range r.names {
		_, _ = fs.ReadFile(in.FS, name)
	}
	return analyzer.Framework{}, nil
}

func (reader) Analyze(context.Context, analyzer.PluginInput) (analyzer.Profile, error) {
	panic("nothing was detected")
}

func TestNoSecretReachesTheProfile(t *testing.T) {
	p := analyze(t, repo(
		"package.json", `{"scripts": {"test": "TOKEN=hunter2 jest --key hunter2"}, "dependencies": {"a": "git+https://me:hunter2@example.com/a"}}`,
		"requirements.txt", "--index-url https://me:hunter2@example.com\ngit+https://hunter2@example.com/b\nc @ https://me:hunter2@example.com/c",
		"Cargo.toml", "token = hunter2", "go.mod", "module m",
		".gitlab-ci.yml", "a:\n  script:\n    - DB_PASSWORD=hunter2 go test ./...\n    - go vet -token hunter2 ./...\n    - DB=postgres://me:hunter2@db go build",
		"AGENTS.md", "- Use `postgres://me:hunter2@db/x` or https://example.com/?t=hunter2\n- The password is hunter2.\n- Set API_KEY=\"a hunter2\"\n- api_key: hunter2\n"+
			"- Run `curl -u me:hunter2`\n```\nSECRET=hunter2 pytest\n```",
	))
	data, err := json.Marshal(p)
	require.NoError(t, err)
	assert.NotContains(t, string(data), "hunter2")
	assert.Contains(t, p.Commands.UnitTest, "npm test")
	assert.Len(t, p.Rules[0].Directives, 5)
}

func TestBadInputWarnsAndKeepsTheRest(t *testing.T) {
	fsys := repo(
		"bom/package.json", "\ufeff"+`{"dependencies": {"vue": "3"}}`, "broken/package.json", "{\n\"a\": }", "huge/go.mod", strings.Repeat("\n", 5000),
		"deep/Cargo.toml", "a = "+strings.Repeat("[", 2000), "locked/go.mod", "", "CONTRIBUTING.md", "", "RULES.md", strings.Repeat("a", 5000),
		"pyproject.toml", "[project]\ndependencies = [\"flask\"]",
	)
	for name, target := range map[string]string{"dangling": "nothing", "loop": "loop", "bom/up": "..", "AGENTS.md": "../outside.md", "absolute": "/outside"} {
		fsys[name] = link(target)
	}
	r := &recorder{ReadLinkFS: fsys, refused: []string{"locked", "CONTRIBUTING.md"}}
	p := analyzeWith(t, analyzer.Config{Limits: analyzer.Limits{MaxFileBytes: 4096}}, r)
	assert.Equal(t, []string{
		"link AGENTS.md", "unreadable CONTRIBUTING.md", "too_large RULES.md", "link absolute", "encoding bom/package.json", "link bom/up",
		"malformed broken/package.json", "link dangling", "malformed deep/Cargo.toml", "too_large huge/go.mod", "unreadable locked", "link loop",
	}, warnings(p))
	assert.Contains(t, p.Warnings[0].Message, "leads out of the repository")
	assert.Contains(t, p.Warnings[6].Message, "line 2")
	assert.NotContains(t, r.opened, "AGENTS.md")
	assert.Equal(t, []string{"flask", "vue"}, frameworks(p))
}

func TestErrors(t *testing.T) {
	a, err := analyzer.New(analyzer.Config{})
	require.NoError(t, err)
	_, err = a.Analyze(t.Context(), analyzer.Source{FS: &recorder{ReadLinkFS: repo("api/AGENTS.md", ""), refused: []string{"api/AGENTS.md"}}})
	assert.ErrorIs(t, err, fs.ErrPermission)
	assert.ErrorContains(t, err, "mandatory rule file api/AGENTS.md")

	_, err = a.Analyze(t.Context(), analyzer.Source{})
	assert.ErrorContains(t, err, "FS: is required")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = a.Analyze(ctx, analyzer.Source{FS: repo()})
	assert.ErrorIs(t, err, context.Canceled)

	_, err = analyzer.New(analyzer.Config{Sensitive: []string{"["}, Plugins: []analyzer.Plugin{reader{}, reader{}}, Limits: analyzer.Limits{MaxEntries: -1}})
	for _, field := range []string{"Sensitive[0]", "Plugins[1]", "Limits"} {
		assert.ErrorContains(t, err, field)
	}
}

func TestPastTheLimitShallowFilesComeFirst(t *testing.T) {
	fsys := repo("z/package.json", `{"dependencies": {"vue": "3"}}`, "a/b/package.json", `{"dependencies": {"react": "1"}}`)
	for i := range 50 {
		fsys[fmt.Sprintf("z/%d.js", i)] = repo("f", "")["f"]
	}
	p := analyzeWith(t, analyzer.Config{Limits: analyzer.Limits{MaxEntries: 20}}, fsys)
	assert.True(t, p.Partial)
	assert.Equal(t, []string{"partial "}, warnings(p))
	assert.Equal(t, []string{"vue"}, frameworks(p))
	assert.False(t, analyzeWith(t, analyzer.Config{Limits: analyzer.Limits{MaxEntries: 55}}, fsys).Partial)
}

func TestNamesStayTextInCommands(t *testing.T) {
	p := analyze(t, repo("-a b;c/package.json", `{"scripts": {"test:$(id)": "jest", "build": "npm run build"}}`))
	assert.Equal(t, []string{`cd './-a b;c' && npm run 'test:$(id)'`}, p.Commands.UnitTest)
}

func TestScriptsThatCallThemselvesEnd(t *testing.T) {
	p := analyze(t, repo("package.json", `{"scripts": {"test": "npm test a; npm test b; npm test c; npm test d; jest"}}`, "Makefile", "lint: lint\n\tmake lint; ruff"))
	assert.Equal(t, []string{"npm test"}, p.Commands.UnitTest)
	assert.Equal(t, []string{"make lint"}, p.Commands.Lint)
}

func TestAnyTextGivesAProfileAndAGraph(t *testing.T) {
	names := strings.Fields("package.json deno.json composer.json pyproject.toml setup.py setup.cfg requirements.txt Gemfile go.mod Cargo.toml pom.xml " +
		"build.gradle mix.exs pubspec.yaml Package.swift a.csproj Makefile justfile Taskfile.yml .gitlab-ci.yml AGENTS.md .gitignore .gitattributes " +
		"tsconfig.json a.ts a.vue a.astro a.py a.go a.rs")
	parts := append(strings.Fields("{ } [ ] ( ) \" ' ` ``` \\ / * ! : = , . - --- # $ ${ // /* @ test: test npm make cd import from export require const "+
		"<script> script: gem implementation project( {: install_requires linguist-generated package func \"\" a"), "\n", "\t", " ", "\xff")
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 14), func(s []string) string { return strings.Join(s, "") })
	for seed := range 200 {
		fsys := repo()
		for i, name := range names {
			fsys[name] = repo(name, text.Example(seed*len(names)+i))[name]
		}
		g, err := graph.Build(t.Context(), graph.Config{FS: fsys, Profile: analyze(t, fsys)})
		require.NoError(t, err)
		_, err = g.Render(t.Context(), graph.Overview, "")
		require.NoError(t, err)
	}
}
