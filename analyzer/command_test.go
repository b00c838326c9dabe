package analyzer_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/analyzer"
	"github.com/steward/steward/storage/inmem"
)

const workspace = `{"workspaces": ["a", "b"], "scripts": {"test": "npm test --workspaces"}}`

func testScript(body string) string { return `{"scripts": {"test": "` + body + `"}}` }

func TestThePlaceholderIsNoTest(t *testing.T) {
	const placeholder = `echo \"Error: no test specified\" && exit 1`
	withMember := func(script string) []string {
		return analyze(t, repo("package.json", workspace, "a/package.json", testScript(script), "b/package.json", testScript("jest"), "b/x.test.js", "")).Commands.UnitTest
	}
	assert.Empty(t, analyze(t, repo("package.json", testScript(placeholder), "a.test.js", "")).Commands.UnitTest)
	assert.Empty(t, analyze(t, repo("package.json", testScript("node build.js && "+placeholder))).Commands.UnitTest)
	assert.Equal(t, []string{"cd b && npm test"}, withMember(placeholder), "the workspace's own script always fails")
	assert.Equal(t, []string{"npm test", "cd b && npm test"}, withMember("echo no test specified"))
}

func TestACommandWithoutTestsIsMarked(t *testing.T) {
	for name, c := range map[string]struct {
		tested bool
		files  []string
	}{
		"jest":                  {false, []string{"package.json", testScript("node build.js && jest"), "a.js", ""}},
		"only a configuration":  {false, []string{"package.json", testScript("vitest run -c vitest.config.ts"), "vitest.config.ts", ""}},
		"playwright":            {false, []string{"package.json", testScript("playwright test")}},
		"a recipe":              {false, []string{"go.mod", "module m", "Makefile", "test:\n\tgo test ./..."}},
		"a CI step":             {false, []string{"go.mod", "module m", ".gitlab-ci.yml", "a:\n  script:\n    - go test ./..."}},
		"a rule":                {false, []string{"go.mod", "module m", "AGENTS.md", "```sh\ngo test ./...\n```"}},
		"members without tests": {false, []string{"package.json", workspace, "a/package.json", "{}"}},
		"a sibling's tests":     {false, []string{"a/package.json", testScript("jest"), "b/x.test.js", ""}},
		"oddly named tests":     {true, []string{"package.json", testScript("mocha specs"), "specs/a.js", ""}},
		"a named file":          {true, []string{"package.json", testScript("mocha check.js"), "check.js", ""}},
		"its own program":       {true, []string{"package.json", testScript("node check.js")}},
		"tests elsewhere":       {true, []string{"a/package.json", testScript("cd .. && jest"), "x.test.js", ""}},
		"tests in the code":     {true, []string{"Cargo.toml", "[package]\nname = 'a'", "Makefile", "test:\n\tcargo test"}},
	} {
		p := analyze(t, repo(c.files...))
		require.NotEmpty(t, p.CommandDetails, name)
		assert.Equal(t, !c.tested, p.CommandDetails[0].NoTests, name)
		assert.Equal(t, c.tested, slices.ContainsFunc(p.TestCapabilities, func(c analyzer.TestCapability) bool { return c.Available }), name)
	}
}

func TestTheCacheNoticesAnOddlyNamedFirstTest(t *testing.T) {
	cfg, files := analyzer.Config{Cache: inmem.NewProfileCache()}, []string{"package.json", testScript("mocha specs")}
	assert.Equal(t, "there is a command for unit tests, but no test file", analyzeWith(t, cfg, repo(files...)).TestCapabilities[0].Reason)
	assert.True(t, analyzeWith(t, cfg, repo(append(files, "specs/a.js", "")...)).TestCapabilities[0].Available)
}
