package testrun_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/compiler/execute/internal/testrun"
)

func TestReporting(t *testing.T) {
	read := func(file string) string {
		return map[string]string{"package.json": `{"scripts": {"test": "tsc && vitest run"}}`, "web/package.json": `{"scripts": {"test": "jest"}}`}[file]
	}
	for line, want := range map[string]string{
		"CGO_ENABLED=0 go test ./...": "CGO_ENABLED=0 go test -json ./... > steward-test-report.jsonl",
		"cargo test -- --nocapture":   "cargo test --no-fail-fast -- --nocapture 2>&1",
		"uv run pytest -q":            "uv run pytest -q --continue-on-collection-errors --junitxml=steward-test-report.xml",
		"cd web && npm test":          "cd web && npm test -- --json --outputFile=steward-test-report.json",
		"pnpm test":                   "pnpm run test --reporter=default --reporter=junit --outputFile.junit=steward-test-report.xml",
		"go test ./... | grep ok":     "",
		"grep -q pytest setup.cfg":    "",
		"grep -q unittest a.py":       "",
		"make test":                   "",
	} {
		if want == "" {
			want = line
		}
		assert.Equal(t, want, testrun.Reporting(line, read))
	}
}

func TestRead(t *testing.T) {
	for text, want := range map[string]string{ // Those that passed, failed and were skipped.
		`{"Action":"pass","Package":"p","Test":"TestA"}
{"Action":"fail","Package":"p","Test":"TestB/x"}
{"Action":"skip","Package":"p","Test":"TestC"}
{"Action":"fail","Package":"p"}
{"Action":"fail","Package":"q","FailedBuild":"q"}`: "[TestA] [TestB/x q] [TestC]",

		`<?xml version="1.0"?><testsuites><testsuite><testcase classname="m" name="a"/><testcase classname="m" name="b"><failure/></testcase>
<testcase classname="m" name="c"><skipped/></testcase><testcase classname="" name="n"><error/></testcase></testsuite></testsuites>`: "[a] [b n] [c]",

		`{"testResults": [{"name": "/w/a.js", "assertionResults": [{"fullName": "x a", "status": "passed"}, {"fullName": "x c", "status": "pending"}]},
{"name": "/w/b.js", "status": "failed", "assertionResults": []}]}`: "[x a] [b.js] [x c]",

		"     Running unittests src/lib.rs (target/debug/deps/x-1f)\ntest t::a ... ok\ntest t::b - should panic ... FAILED\ntest t::c ... ignored, slow": "[t::a] [t::b] [t::c]",

		"ok 1 - a\n    not ok 2 - b\nok 3 - c # SKIP slow\nok 4 - /w/test/a.js": "[a] [b] [c]",
	} {
		r := testrun.Report{}
		r.Read(text, "/w")
		assert.Equal(t, want, fmt.Sprint(r.With(testrun.Passed), r.With(testrun.Failed), r.With(testrun.Skipped)))
	}
}
