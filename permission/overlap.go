package permission

import (
	"slices"
	"strings"

	"github.com/steward/steward/internal/wildcard"
)

// globsOverlap reports whether some path could match both a rule's glob and a
// shell's, each given by components. In doubt it says yes.
func globsOverlap(rule, shell []string) bool {
	if i := slices.IndexFunc(rule, func(s string) bool { return strings.Count(s, "{") > strings.Count(s, "}") }); i >= 0 {
		rule = append(rule[:i:i], "**") // The alternatives span components.
	}
	return wildcard.Paths(rule, shell, componentsOverlap)
}

func componentsOverlap(rule, shell string) bool {
	a, b := wildcard.Tokens(foldCase(rule)), wildcard.Tokens(foldCase(shell))
	if len(a) > 0 && len(b) > 0 && a[0] == '.' && b[0].Wild() && shell[0] != '[' {
		return false // A shell's wildcard passes over hidden files.
	}
	return wildcard.Names(a, b)
}
