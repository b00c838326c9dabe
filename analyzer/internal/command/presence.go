package command

import (
	"slices"
	"strings"

	"github.com/steward/steward/analyzer/internal/lang"
	"github.com/steward/steward/analyzer/internal/tree"
)

// presence says whether a script's test runners have anything to run. Of several,
// the greatest holds.
type presence int

const (
	noRunner presence = iota
	noTests
	mayHaveTests
)

// presenceFor judges a call of a tool. Only a runner that finds its tests by their
// files' names can be known to have none.
func (f *finder) presenceFor(e effect, args []string, dir *tree.Dir) presence {
	switch runner := e.runners[E2E]; {
	case e.runners[Unit] == "" && e.runners[Integration] == "" && runner == "":
		return noRunner
	case e.ecosystem == "" || e.ecosystem == "rust", runner != "" && runner != "playwright" && runner != "cypress":
		return mayHaveTests
	}
	return f.presenceIn(dir, args)
}

// presenceIn looks for tests in a folder and below, and in doubt finds some.
func (f *finder) presenceIn(dir *tree.Dir, args []string) presence {
	if f.tested == nil {
		f.tested = map[*tree.Dir]bool{}
		for _, file := range f.Tree.Files {
			if !f.tested[file.Dir] && lang.MayBeTest(file.Path) {
				for d := range file.Dir.Up() {
					f.tested[d] = true
				}
			}
		}
	}
	pointsAtTests := func(arg string) bool {
		return strings.Contains(arg, "../") || arg == ".." || strings.Contains(arg, "doctest") || lang.Of(arg) != "" && !strings.Contains(arg, ".config.")
	}
	if f.tested[dir] || f.Tree.Partial || slices.ContainsFunc(args, pointsAtTests) {
		return mayHaveTests
	}
	return noTests
}

// isPlaceholder reports whether calls start as the test script of "npm init" does,
// which always fails.
func isPlaceholder(calls []call) bool {
	return len(calls) > 1 && calls[0].words[0] == "echo" && strings.Contains(calls[0].text, "no test specified") &&
		slices.Equal(calls[1].words, []string{"exit", "1"})
}
