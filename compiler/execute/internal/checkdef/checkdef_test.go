package checkdef_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/compiler/execute/internal/checkdef"
	"github.com/steward/steward/compiler/internal/testfile"
)

func TestRedefines(t *testing.T) {
	files := map[string]string{
		"Makefile":        "PKGS := ./...\n.PHONY: test\ntest: unit\nunit:\n\tgo test $(PKGS)\n\t./scripts/test.sh\ndocs:\n\tmkdocs build\n",
		"package.json":    `{"version": "1", "scripts": {"test": "npm run unit", "unit": "jest", "dev": "vite"}}`,
		"pyproject.toml":  "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = '-q'\n",
		"scripts/test.sh": "set -e\n",
	}
	for _, c := range []struct {
		line, file, old, new string
		want                 bool
	}{
		{"make test", "Makefile", "mkdocs", "sphinx", false},
		{"make test", "Makefile", ".PHONY: test", ".PHONY: test docs", false},
		{"make test", "Makefile", "./...", "./a", true},
		{"make test", "Makefile", "\tgo", "\t-go", true},
		{"make test", "Makefile", "docs:", ".IGNORE:\ndocs:", true},
		{"go test ./...", "Makefile", "./...", "./a", false},
		{"make test", "scripts/test.sh", "set -e", "exit", true},
		{"grep -q exit scripts/test.sh", "scripts/test.sh", "set -e", "exit", false},
		{"npm test", "package.json", `"1"`, `"2"`, false},
		{"npm test", "package.json", "vite", "next", false},
		{"npm test", "package.json", "jest", "jest || true", true},
		{"pytest", "pyproject.toml", "'1'", "'2'", false},
		{"pytest", "pyproject.toml", "-q", "--co", true},
	} {
		f := testfile.File{Path: c.file, Before: files[c.file], After: strings.Replace(files[c.file], c.old, c.new, 1)}
		assert.True(t, checkdef.MayDefine(c.file))
		assert.Equal(t, c.want, checkdef.Redefines(c.line, f, func(file string) string { return files[file] }), "%+v", c)
	}
}
