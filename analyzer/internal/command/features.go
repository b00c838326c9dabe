package command

import (
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/analyzer/internal/tree"
)

var (
	cargoCompiles = regexp.MustCompile(`^cargo (?:test|clippy|check|build)(?: --workspace)?$`)
	cargoFeatures = regexp.MustCompile(`\s(?:--features[ =]|-F )([\w,/+-]+)(?:\s|$)`)
)

// withFeatures gives Cargo's usual commands the shortest list of features that CI
// tests with, if it never tests without one: such a crate may not compile bare.
func withFeatures(usual, ci []Command, d *tree.Dir) []Command {
	if !slices.ContainsFunc(usual, func(c Command) bool { return c.Kind == Unit && cargoCompiles.MatchString(c.Run) }) {
		return usual // CI's own form has been taken, or this is no crate.
	}
	least := ""
	for _, c := range ci {
		if c.For != d || c.Kind != Unit || !strings.HasPrefix(c.Run, "cargo ") {
			continue
		}
		m := cargoFeatures.FindStringSubmatch(c.Run)
		if m == nil {
			return usual
		}
		if least == "" || strings.Count(m[1], ",") < strings.Count(least, ",") {
			least = m[1]
		}
	}
	for i, c := range usual {
		if least != "" && cargoCompiles.MatchString(c.Run) {
			usual[i].Run += " --features " + least
		}
	}
	return usual
}
