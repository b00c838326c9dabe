package testrun

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// reportName starts the name of each file that [Reporting] has a runner write.
const reportName = "steward-test-report"

// IsOwn reports whether a file is one that [Reporting] asked for.
func IsOwn(file string) bool { return strings.HasPrefix(path.Base(file), reportName) }

// MayBeReport reports whether a file that a check has written is worth reading.
func MayBeReport(file string) bool { return IsOwn(file) || strings.HasSuffix(file, ".xml") }

// Reporting returns a line that runs the same tests, and reports on each. It
// returns the line as it is if it does not end in a known runner. read gives the
// text of a file in the repository.
func Reporting(line string, read func(file string) string) string {
	call, dir := lastCommand(line)
	if call == nil {
		return line
	}
	words := literals(call)
	head, tail := line[:call.End().Offset()], line[call.End().Offset():]
	insert := func(word int, flag string) string {
		at := call.Args[word].End().Offset()
		return head[:at] + " " + flag + head[at:]
	}

	switch {
	case hasPrefix(words, "go", "test"):
		// A file, since a large suite prints more than a command's result holds.
		return insert(1, "-json") + " > " + reportName + ".jsonl" + tail
	case hasPrefix(words, "cargo", "test"):
		if !slices.Contains(words, "--no-fail-fast") {
			head = insert(1, "--no-fail-fast")
		}
		return head + " 2>&1" + tail // It names each suite on one stream, and its tests on the other.
	case slices.Contains(words, "-m") && slices.Contains(words, "unittest"):
		return head + " -v" + tail
	}

	flags := reportFlags(words)
	if script := scriptOf(words, read(path.Join(dir, "package.json"))); script != nil {
		flags = reportFlags(script)
		if flags != "" && words[0] == "npm" && !slices.Contains(words, "--") {
			flags = " --" + flags
		}
		if flags != "" && words[0] == "pnpm" && words[1] != "run" {
			head = insert(0, "run") // "pnpm test" takes further flags for its own.
		}
	}
	return head + flags + tail
}

// reportFlags returns what to append to a command that names one of these runners.
func reportFlags(words []string) string {
	if len(words) == 0 || !slices.Contains(launchers, path.Base(words[0])) {
		return ""
	}
	for _, word := range words {
		switch path.Base(word) {
		case "pytest", "py.test":
			return " --continue-on-collection-errors --junitxml=" + reportName + ".xml"
		case "vitest":
			return " --reporter=default --reporter=junit --outputFile.junit=" + reportName + ".xml"
		case "jest", "jest.js", "react-scripts":
			return " --json --outputFile=" + reportName + ".json"
		}
	}
	return ""
}

// launchers are the runners, and the programs that pass further arguments on to them.
var launchers = strings.Fields(`pytest py.test vitest jest react-scripts python python3 uv poetry pipenv pdm coverage
	npx bunx pnpm yarn node cross-env env dotenv`)

// scriptOf returns the last command of the package's script that words run, or nil.
func scriptOf(words []string, manifest string) []string {
	if len(words) < 2 || !slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, words[0]) {
		return nil
	}
	name := words[1]
	if name == "run" && len(words) > 2 {
		name = words[2]
	} else if words[0] == "bun" {
		return nil // "bun test" is its own runner.
	}

	var pkg struct{ Scripts map[string]string }
	if json.Unmarshal([]byte(manifest), &pkg) != nil {
		return nil
	}
	call, _ := lastCommand(pkg.Scripts[name])
	if call == nil {
		return nil
	}
	return literals(call)
}

// lastCommand returns the end of a line such as "cd web && npm test", and the
// folder that it runs in. It returns nil if its output is piped or redirected.
func lastCommand(line string) (call *syntax.CallExpr, dir string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil, ""
	}
	last := file.Stmts[0]
	if chain, ok := last.Cmd.(*syntax.BinaryCmd); ok && chain.Op == syntax.AndStmt {
		last = chain.Y
	}
	call, ok := last.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || len(last.Redirs) > 0 || last.Negated || last.Background {
		return nil, ""
	}

	for node := range syntax.Preorder(file) {
		if cd, ok := node.(*syntax.CallExpr); ok && len(cd.Args) == 2 && cd.Args[0].Lit() == "cd" {
			dir = path.Join(dir, strings.Trim(line[cd.Args[1].Pos().Offset():cd.End().Offset()], `'"`))
		}
	}
	return call, dir
}

func literals(call *syntax.CallExpr) []string {
	words := make([]string, len(call.Args))
	for i, arg := range call.Args {
		words[i] = arg.Lit()
	}
	return words
}

func hasPrefix(words []string, prefix ...string) bool {
	return len(words) >= len(prefix) && slices.Equal(words[:len(prefix)], prefix)
}
