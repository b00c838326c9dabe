package analyzer_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/analyzer"
)

func TestRulesAreFoundAndPrioritised(t *testing.T) {
	fsys := repo(
		"AGENTS.md", "", "api/Agents.md", "", "PROJECT_RULES.md", "", "rules.txt", "", ".github/copilot-instructions.md", "", ".cursorrules", "",
		".cursor/rules/ts.mdc", "---\nglobs: *.{ts,tsx}, lib/\nalwaysApply: false\n---", ".cursor/rules/tips.mdc", "---\nalwaysApply: false\n---",
		".github/instructions/go.instructions.md", "---\napplyTo: \"**/*.go\"\n---", "shared/style.md", "---\npaths:\n  - \"api/**\"\n---",
		"docs/source/contributing.rst", "", ".claude/settings.json", "", ".golangci.yml", "", "pytest.ini", "",
		"docs/agents.md", "", "src/rules.md", "", "src/agents.go", "", "testdata/AGENTS.md", "", "node_modules/a/AGENTS.md", "",
	)
	fsys["claude.md"], fsys[".claude/rules"] = link("AGENTS.md"), link("../shared")
	p := analyze(t, fsys)
	assert.Equal(t, []string{
		"api/Agents.md mandatory api []", "AGENTS.md mandatory . []", "PROJECT_RULES.md mandatory . []", "rules.txt mandatory . []", "claude.md mandatory . []",
		".github/copilot-instructions.md mandatory . []", ".cursorrules mandatory . []", ".claude/rules/style.md mandatory . [api/**]",
		".cursor/rules/ts.mdc mandatory . [**/*.{ts,tsx} lib/**]", ".github/instructions/go.instructions.md mandatory . [**/*.go]",
		".cursor/rules/tips.mdc advisory . []", "docs/source/contributing.rst advisory . []", ".claude/settings.json advisory . []",
		".golangci.yml advisory . []", "pytest.ini advisory . []",
	}, each(p.Rules, func(r analyzer.Rule) string { return fmt.Sprint(r.Source, " ", r.Level, " ", r.Scope, " ", r.Globs) }))

	assert.True(t, p.Rules[0].AppliesTo("api/a.go"))
	assert.False(t, p.Rules[0].AppliesTo("api2/a.go"))
	assert.True(t, p.Rules[8].AppliesTo("web/a.tsx"))
	assert.False(t, p.Rules[8].AppliesTo("web/a.go"))
}

func TestDirectives(t *testing.T) {
	p := analyze(t, repo("AGENTS.md", "\ufeff# Shop\r\n\r\nThis is a shop. You must not edit\r\n`gen/`. Prefer small commits.\r\n\r\n"+
		"```\r\n- not an item\r\n```\r\n\r\nNever\r\n-----\r\n\r\n1. Run `bench migrate`\r\n\r\n## Style\r\n* Tabs,\r\n  whenever possible\r\n"))
	assert.Equal(t, []analyzer.Directive{
		{Text: "You must not edit `gen/`.", Level: analyzer.Mandatory, Line: 3},
		{Text: "Prefer small commits.", Level: analyzer.Advisory, Line: 3},
		{Text: "Never: Run `bench migrate`", Level: analyzer.Mandatory, Line: 13},
		{Text: "Tabs, whenever possible", Level: analyzer.Advisory, Line: 16},
	}, p.Rules[0].Directives)
}
