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

// claim is one glob with its exclusions, and the latest node so far that has it.
// The earlier ones need not be kept: each comes before the next, or has clashed with it.
type claim struct {
	glob    string
	exclude []string
	node    int
}

func (c claim) overlaps(d claim) bool {
	excluded := func(outer string) bool { return glob.Covers(outer, c.glob) || glob.Covers(outer, d.glob) }
	return glob.Overlap(c.glob, d.glob) && !slices.ContainsFunc(c.exclude, excluded) && !slices.ContainsFunc(d.exclude, excluded)
}

// claimTree holds claims by the folders that their globs start with, so that
// only those above and below a glob are compared with it.
type claimTree struct {
	claims   []claim
	children map[string]*claimTree
}

// add stores c, and appends to rivals the claims that may overlap it.
func (t *claimTree) add(c claim, rivals []claim) []claim {
	folders, _ := glob.Prefix(strings.ToLower(c.glob))
	for _, name := range folders {
		rivals = append(rivals, t.claims...)
		if t.children == nil {
			t.children = map[string]*claimTree{}
		}
		if t.children[name] == nil {
			t.children[name] = &claimTree{}
		}
		t = t.children[name]
	}
	rivals = t.appendAll(rivals)
	if i := slices.IndexFunc(t.claims, func(d claim) bool { return d.glob == c.glob && slices.Equal(d.exclude, c.exclude) }); i >= 0 {
		t.claims[i] = c
	} else {
		t.claims = append(t.claims, c)
	}
	return rivals
}

func (t *claimTree) appendAll(list []claim) []claim {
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
		var tree claimTree
		var rivals []claim
		var found []clash
		search := ancestry{dag: g, reached: make([]int, len(g.nodes))}
		for _, i := range g.order {
			owned := &g.nodes[i].Ownership
			if owned.Mode != Exclusive {
				continue
			}
			found = found[:0]
			for _, pattern := range owned.Include {
				c := claim{pattern, owned.Exclude, i}
				if slices.ContainsFunc(c.exclude, func(outer string) bool { return glob.Covers(outer, pattern) }) {
					continue
				}
				rivals = tree.add(c, rivals[:0])
				for _, rival := range rivals {
					if rival.node != i && rival.overlaps(c) {
						found = append(found, clash{rival.node, i, [2]string{rival.glob, pattern}})
					}
				}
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
