package permission

import (
	"slices"
	"strings"
)

// The wildcards of a component, among its literal runes.
const (
	anyRun  rune = -1
	anyRune rune = -2
)

// globsOverlap reports whether some path could match both a rule's glob and a
// shell's, each given by components. In doubt it says yes.
func globsOverlap(rule, shell []string) bool {
	if i := slices.IndexFunc(rule, func(s string) bool { return strings.Count(s, "{") > strings.Count(s, "}") }); i >= 0 {
		rule = append(rule[:i:i], "**") // The alternatives span components.
	}
	return overlap(rule, shell, func(s string) bool { return s == "**" }, componentsOverlap)
}

func componentsOverlap(rule, shell string) bool {
	a, b := wildcards(rule), wildcards(shell)
	if len(a) > 0 && len(b) > 0 && a[0] == '.' && b[0] < 0 && shell[0] != '[' {
		return false // A shell's wildcard passes over hidden files.
	}
	return overlap(a, b, func(r rune) bool { return r == anyRun },
		func(x, y rune) bool { return x == y || x == anyRune || y == anyRune })
}

// wildcards reads a component, widening classes and alternatives.
func wildcards(s string) (out []rune) {
	runes := []rune(foldCase(s))
	closer := len(runes) - 1
	for closer > 0 && runes[closer] != ']' && runes[closer] != '}' {
		closer--
	}
	for i := 0; i < len(runes); i++ {
		switch r := runes[i]; {
		case r == '\\' && i+1 < len(runes):
			i++
			out = append(out, runes[i])
		case r == '?':
			out = append(out, anyRune)
		case r == '*':
			out = append(out, anyRun)
		case r == '[' || r == '{':
			i = max(i, closer)
			out = append(out, anyRun)
		default:
			out = append(out, r)
		}
	}
	return out
}

// overlap reports whether two patterns match a sequence in common. A star
// stands for any run of items, and other items have to agree.
func overlap[T any](a, b []T, star func(T) bool, agree func(x, y T) bool) bool {
	// below[j] says whether a[i+1:] overlaps b[j:], and row[j] whether a[i:] does.
	below, row := make([]bool, len(b)+1), make([]bool, len(b)+1)
	for i := len(a); i >= 0; i-- {
		for j := len(b); j >= 0; j-- {
			moreA, moreB := i < len(a), j < len(b)
			switch {
			case moreA && star(a[i]) || moreB && star(b[j]):
				row[j] = moreA && below[j] || moreB && row[j+1]
			case moreA && moreB:
				row[j] = below[j+1] && agree(a[i], b[j])
			default:
				row[j] = !moreA && !moreB
			}
		}
		below, row = row, below
	}
	return below[0]
}
