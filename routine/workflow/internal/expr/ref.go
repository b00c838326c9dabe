// Package expr is the small language of workflow files: references, values
// that hold them, conditions and prompts. A nil node is a missing value, which
// is not the same as null.
package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/steward/steward/internal/jsontree"
)

// Env is what references read.
type Env interface {
	// Root returns the value of "input", "item", "index" or "run", or for
	// "steps" the output of the given step.
	Root(name, step string) *jsontree.Node
}

// Ref is a parsed reference, such as $steps.fetch.items.0.
type Ref struct {
	Root string
	Step string // Set if Root is "steps".
	Path []string
	text string
}

func (r Ref) String() string { return r.text }

// ParseRef reads a whole string as a reference.
func ParseRef(s string) (Ref, error) {
	parts := strings.Split(strings.TrimPrefix(s, "$"), ".")
	r := Ref{Root: parts[0], Path: parts[1:], text: s}
	switch {
	case !strings.HasPrefix(s, "$") || !slices.Contains([]string{"input", "steps", "item", "index", "run"}, r.Root):
		return r, fmt.Errorf("%.80q is no reference: start with $input, $steps.<id>, $item, $index or $run, or write $$ for a plain $", s)
	case slices.Contains(r.Path, ""):
		return r, fmt.Errorf("%.80q has an empty field", s)
	case r.Root == "index" && len(r.Path) > 0:
		return r, fmt.Errorf("%.80q: $index is a number, and has no fields", s)
	case r.Root == "steps" && len(r.Path) == 0:
		return r, fmt.Errorf("%q names no step: write $steps.<id>", s)
	case r.Root == "steps":
		r.Step, r.Path = r.Path[0], r.Path[1:]
	}
	return r, nil
}

// Get returns what r refers to, or nil.
func (r Ref) Get(env Env) *jsontree.Node { return walk(env.Root(r.Root, r.Step), r.Path) }

func walk(n *jsontree.Node, path []string) *jsontree.Node {
	for _, field := range path {
		switch {
		case n == nil:
			return nil
		case n.Kind == jsontree.Array && field == "length":
			n = Int(len(n.Children))
		case n.Kind == jsontree.String && field == "length":
			n = Int(len(utf16.Encode([]rune(n.Text)))) // As an entry module would count.
		case n.Kind == jsontree.Array:
			i, err := strconv.ParseUint(field, 10, 31)
			if err != nil || int(i) >= len(n.Children) {
				return nil
			}
			n = n.Children[i]
		default:
			n = n.Get(field)
		}
	}
	return n
}
