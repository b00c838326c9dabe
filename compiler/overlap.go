package compiler

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/steward/steward/compiler/internal/glob"
)

// clash is two nodes that may change the same file, and of which neither waits for the other.
type clash struct {
	earlier, later int
	globs          [2]string
}

// claim is one glob with its exclusions, shared by all the nodes that have it.
type claim struct {
	glob    string
	exclude []string
	folder  *claimTree
	// holder is the latest node so far that has it, or -1. The earlier ones need
	// not be kept: each comes before the next, or has clashed with it.
	holder int
}

func (c *claim) overlaps(d *claim) bool {
	excluded := func(outer string) bool { return glob.Covers(outer, c.glob) || glob.Covers(outer, d.glob) }
	return c == d || glob.Overlap(c.glob, d.glob) && !slices.ContainsFunc(c.exclude, excluded) && !slices.ContainsFunc(d.exclude, excluded)
}

// claimTree holds claims by the folders that their globs start with, so that
// only those above and below a glob are compared with it.
type claimTree struct {
	claims   []*claim
	parent   *claimTree
	children map[string]*claimTree
}

func (t *claimTree) claimsOf(o *Ownership) (claims []*claim) {
	for _, pattern := range o.Include {
		if o.Mode == Exclusive && !slices.ContainsFunc(o.Exclude, func(outer string) bool { return glob.Covers(outer, pattern) }) {
			claims = append(claims, t.claim(pattern, o.Exclude))
		}
	}
	return claims
}

func (t *claimTree) claim(pattern string, exclude []string) *claim {
	folders, _ := glob.Prefix(strings.ToLower(pattern))
	for _, name := range folders {
		if t.children == nil {
			t.children = map[string]*claimTree{}
		}
		if t.children[name] == nil {
			t.children[name] = &claimTree{parent: t}
		}
		t = t.children[name]
	}
	for _, c := range t.claims {
		if c.glob == pattern && slices.Equal(c.exclude, exclude) {
			return c
		}
	}
	t.claims = append(t.claims, &claim{pattern, exclude, t, -1})
	return t.claims[len(t.claims)-1]
}

// appendNear appends the claims above, at and below t.
func (t *claimTree) appendNear(list []*claim) []*claim {
	for above := t.parent; above != nil; above = above.parent {
		list = append(list, above.claims...)
	}
	return t.appendAll(list)
}

func (t *claimTree) appendAll(list []*claim) []*claim {
	list = append(list, t.claims...)
	for _, child := range t.children {
		list = child.appendAll(list)
	}
	return list
}

// clashes yields the fewest clashes whose removal leaves none. It goes on as if
// the later node of each now depended on the earlier, which cannot make a cycle.
func (g *dag) clashes() iter.Seq[clash] {
	return func(yield func(clash) bool) {
		var rivals []*claim
		var found []clash
		search := ancestry{dag: g, reached: make([]int, len(g.nodes))}
		for _, i := range g.order {
			found = found[:0]
			for _, c := range g.claims[i] {
				rivals = c.folder.appendNear(rivals[:0])
				for _, rival := range rivals {
					if rival.holder >= 0 && rival.overlaps(c) {
						found = append(found, clash{rival.holder, i, [2]string{rival.glob, c.glob}})
					}
				}
			}
			for _, c := range g.claims[i] {
				c.holder = i
			}
			// The latest first, since to wait for it may be to wait for the others.
			slices.SortFunc(found, func(a, b clash) int {
				return cmp.Or(g.position[b.earlier]-g.position[a.earlier], slices.Compare(a.globs[:], b.globs[:]))
			})
			search.start(i)
			for _, c := range found {
				if search.reaches(c.earlier) {
					continue
				}
				g.deps[i] = append(g.deps[i], c.earlier)
				if search.mark(c.earlier); !yield(c) {
					return
				}
			}
		}
	}
}

// ancestry searches one node's dependencies, only as far back as it is asked.
type ancestry struct {
	*dag
	round    int
	reached  []int // The round in which each node was last reached.
	frontier []int // Reached, but not yet followed.
}

func (a *ancestry) start(i int) {
	a.round, a.frontier = a.round+1, a.frontier[:0]
	a.mark(i)
}

func (a *ancestry) mark(i int) {
	if a.reached[i] != a.round {
		a.reached[i], a.frontier = a.round, append(a.frontier, i)
	}
}

func (a *ancestry) reaches(target int) bool {
	for k := 0; k < len(a.frontier) && a.reached[target] != a.round; {
		i := a.frontier[k]
		if a.position[i] < a.position[target] {
			k++
			continue
		}
		last := len(a.frontier) - 1
		a.frontier[k], a.frontier = a.frontier[last], a.frontier[:last]
		for _, dep := range a.deps[i] {
			a.mark(dep)
		}
	}
	return a.reached[target] == a.round
}
