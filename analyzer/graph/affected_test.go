package graph_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/analyzer/graph"
)

func TestAffectedBeyondImports(t *testing.T) {
	g := build(t, files{
		"go/go.mod": "module x", "go/a/a.go": "package a\n//go:embed all:pages *.sql\nvar fs any", "go/a/a_test.go": "package a",
		"go/b/b_test.go": "package b", "go/b/testdata/deep/in.txt": "", "go/a/pages/x/index.html": "", "go/odd.csv": "",
		"rs/Cargo.toml": "[package]\nname = 'rs'", "rs/src/lib.rs": "#[test]\nfn a() {}", "rs/src/b.rs": "", "rs/tests/suite/main.rs": "",
		"jvm/settings.gradle": "", "jvm/libs/core/build.gradle": "", "jvm/libs/core/src/main/java/A.java": "",
		"jvm/app/build.gradle": "dependencies { testFixturesApi project(path: ':core') }", "jvm/app/src/test/java/BTest.java": "",
	})
	for changed, want := range map[string][2]string{ // Its tests, and what it says of being blind.
		"go/a/pages/x/index.html":            {"go/a/a_test.go", ""},
		"go/a/gone.sql":                      {"go/a/a_test.go", ""},
		"go/b/testdata/deep/in.txt":          {"go/b/b_test.go", ""},
		"go/odd.csv":                         {"", "nothing is known to read go/odd.csv"},
		"rs/src/b.rs":                        {"rs/src/lib.rs rs/tests/suite/main.rs", "imports of rust are not read"},
		"jvm/libs/core/src/main/java/A.java": {"jvm/app/src/test/java/BTest.java", "imports of java are not read"},
	} {
		impact, err := g.Affected(changed)
		require.NoError(t, err)
		assert.Equal(t, want[0], strings.Join(impact.Tests, " "), changed)
		assert.Contains(t, strings.Join(impact.Blind, " "), want[1], changed)
		assert.Equal(t, want[1] == "", len(impact.Blind) == 0, changed)
	}
}

func TestAgentsSaysHowToWork(t *testing.T) {
	g := build(t, files{
		"package.json":   `{"scripts": {"test": "vitest run", "test:unit": "vitest run src", "lint": "eslint . --fix"}}`,
		"pnpm-lock.yaml": "", "src/a.ts": "", "tests/a.test.ts": "",
	})
	assert.Contains(t, render(t, g, graph.Agents, ""),
		"- Install: `pnpm install`\n- Test: `pnpm test`\n- One test: `npx vitest run FILE -t 'test name'`\n- Lint: `npx eslint .`\n")
}
