package graph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/analyzer/graph"
)

func names(f graph.File) (found []string) {
	for _, s := range f.Symbols {
		found = append(found, s.Name)
	}
	return found
}

func affected(t *testing.T, g *graph.Graph, changed ...string) graph.Impact {
	t.Helper()
	impact, err := g.Affected(changed...)
	require.NoError(t, err)
	return impact
}

var workspace = files{
	"package.json":           `{"workspaces": ["web", "ui"]}`,
	"base.json":              `{"compilerOptions": {"paths": {"#lib/*": ["web/lib/*"],}}} // aliases`,
	"AGENTS.md":              "",
	"web/AGENTS.md":          "",
	"web/package.json":       `{"scripts": {"start": "node main.js"}, "dependencies": {"@shop/ui": "*"}}`,
	"web/tsconfig.json":      `{"extends": "../base"}`,
	"ui/package.json":        `{"name": "@shop/ui", "exports": {".": {"import": "./dist/index.js"}, "./*": "./src/parts/*.ts"}}`,
	"ui/src/index.ts":        "export * from './parts/button.js'",
	"ui/src/parts/button.ts": "import type {A} from '..'",
	"ui/src/index.test.ts":   "import '.'",
	"web/lib/money.ts":       "",
	"web/lazy/index.tsx":     "",
	"web/old.cjs":            "",
	"web/never.ts":           "",
	"web/App.vue":            "<template>import './never'</template>\n<script setup lang=\"ts\">\nimport b from '@shop/ui/button'\nconst open = 1\n</script>",
	"web/main.ts": `import {
	  a, from,
	} from "@shop/ui"
	import money from '#lib/money'; import App from '@/App.vue?raw'; import 'node:fs'; import 'path'; import x from '@acme/x/deep'
	// import './never'
	/* require('./never') */
	const text = ` + "`import './never' ${await import('./lazy')} {`" + `, quote = /['"]/
	const old = require('./old.cjs')
	Array.from('./never'); import gone from './gone'
	export default async function start() { const inner = 1 }
	export interface Options {}`,
}

func TestScriptImports(t *testing.T) {
	g := build(t, workspace)
	main := fileAt(t, g, "web/main.ts")
	assert.Equal(t, []string{"ui/src/index.ts", "web/App.vue", "web/lazy/index.tsx", "web/lib/money.ts", "web/old.cjs"}, main.Imports)
	assert.Equal(t, []string{"@acme/x"}, main.External)
	assert.Equal(t, []string{"text", "start", "Options"}, names(main))
	assert.Equal(t, []string{"ui/src/parts/button.ts"}, fileAt(t, g, "web/App.vue").Imports)
	assert.Equal(t, 4, g.Symbols("open")[0].Line)
	assert.Equal(t, [][]string{{"ui/src/index.ts", "ui/src/parts/button.ts"}}, g.Snapshot().Cycles)
	assert.Equal(t, []string{"web/AGENTS.md", "AGENTS.md"}, g.RulesFor("web/new.ts"))

	assert.Equal(t, graph.Impact{
		Files:    []string{"ui/src/index.test.ts", "ui/src/index.ts", "ui/src/parts/button.ts", "web/App.vue", "web/main.ts"},
		Tests:    []string{"ui/src/index.test.ts"},
		Packages: []string{"ui", "web"}, Applications: []string{"web"},
	}, affected(t, g, "ui/src/parts/button.ts"))
	assert.Equal(t, []string{"web/gone.ts", "web/main.ts"}, affected(t, g, "web/gone.ts").Files, "a deleted file breaks its importers")
	assert.Equal(t, []string{"ui/src/index.test.ts"}, affected(t, g, "ui/package.json").Tests)
	assert.Empty(t, affected(t, g, "ui/src/index.test.ts").Applications)
	assert.Equal(t, []string{"web/lib/money.ts", "web/main.ts"}, affected(t, g, "web/lib/").Files)
}

func TestPythonImports(t *testing.T) {
	g := build(t, files{
		"api/pyproject.toml":       "[project]\ndependencies = [\"Requests\"]",
		"api/src/shop/__init__.py": "",
		"api/src/shop/json.py":     "",
		"api/src/shop/never.py":    "",
		"api/src/shop/models.py":   "class Order:\n    def total(self): pass\nLIMIT: int = 3\nasync def load(\n  a=1,\n): pass",
		"api/src/shop/tax.py":      "",
		"api/src/shop/web/views.py": "'''\nimport shop.never\n'''\nimport json, requests.auth as auth  # import shop.never\n" +
			"from .. import (\n  models as m,\n  VERSION,\n)\ndef view():\n    from shop.tax import rate",
		"api/tests/conftest.py":  "import shop.web.views",
		"api/tests/test_cart.py": "from shop import models",
		"api/tests/test_home.py": "",
	})
	views := fileAt(t, g, "api/src/shop/web/views.py")
	assert.Equal(t, []string{"api/src/shop/__init__.py", "api/src/shop/models.py", "api/src/shop/tax.py"}, views.Imports)
	assert.Equal(t, []string{"requests"}, views.External)
	assert.Equal(t, []string{"Order", "LIMIT", "load"}, names(fileAt(t, g, "api/src/shop/models.py")))
	assert.Equal(t, []string{"api/tests/test_cart.py"}, g.TestsFor("api/src/shop/models.py"))
	assert.Equal(t, []string{"api/tests/test_cart.py", "api/tests/test_home.py"}, affected(t, g, "api/src/shop/tax.py").Tests)
}

func TestOtherLanguagesGoByNamesAndManifests(t *testing.T) {
	g := build(t, files{
		"settings.gradle":                  "",
		"core-data/build.gradle":           "implementation project(':app')",
		"core-data/src/main/Cart.java":     "package a;\n\npublic final class Cart {\n}",
		"core-data/src/test/CartTest.java": "",
		"app/build.gradle":                 "implementation(projects.coreData)",
		"app/src/test/CheckoutTest.java":   "",
		"other/build.gradle":               "",
		"other/src/test/OtherTest.java":    "",
	})
	assert.Equal(t, []string{"core-data/src/main/Cart.java"}, definedIn(g, "Cart"))
	assert.Equal(t, []string{"core-data/src/test/CartTest.java"}, g.TestsFor("core-data/src/main/Cart.java"))
	assert.Equal(t, []string{"app/src/test/CheckoutTest.java", "core-data/src/test/CartTest.java"}, affected(t, g, "core-data/src/main/Cart.java").Tests)
	assert.Equal(t, [][]string{{"app/build.gradle", "core-data/build.gradle"}}, g.Snapshot().Cycles)
}
