package compiler

import (
	"cmp"
	"iter"
	"slices"
)

// clash is two nodes that may change the same file, and of which neither waits for the other.
type clash struct {
	earlier, later int
	globs          [2]string
}

// clashes yields the fewest clashes whose removal leaves none. It goes on as if
// the later node of each now depended on the earlier, which cannot make a cycle.
func (g *dag) clashes() iter.Seq[clash] {
	return func(yield func(clash) bool) {
		var rivals, covered []*claim
		var found []clash
		search := newAncestry(g)
		g.index.sort()
		for _, i := range g.order {
			found, covered = found[:0], covered[:0]
			for _, c := range g.claimsOf(i) {
				rivals = g.index.appendNear(rivals[:0], c)
				for _, rival := range rivals {
					if !rival.overlaps(c) {
						continue
					}
					found = append(found, clash{rival.holder, i, [2]string{rival.glob, c.glob}})
					if c.covers(rival) { // Whatever overlaps it will wait for this node, and so for its holder.
						covered = append(covered, rival)
					}
				}
			}
			for _, c := range covered {
				g.index.release(c)
			}
			for _, c := range g.claimsOf(i) {
				g.index.hold(c, i)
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
	// chain names a path through each node, so that a search ends as soon as it
	// meets the target's, however long the way along it.
	chain []int
}

func newAncestry(g *dag) *ancestry {
	a := &ancestry{dag: g, reached: make([]int, len(g.nodes)), chain: make([]int, len(g.nodes))}
	continued := make([]bool, len(g.nodes))
	for _, i := range g.order {
		a.chain[i] = i
		for _, dep := range g.deps[i] {
			if !continued[dep] && g.depth[dep] == g.depth[i]-1 {
				a.chain[i], continued[dep] = a.chain[dep], true
				break
			}
		}
	}
	return a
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
		} else if a.chain[i] == a.chain[target] {
			return true
		}
		last := len(a.frontier) - 1
		a.frontier[k], a.frontier = a.frontier[last], a.frontier[:last]
		for _, dep := range a.deps[i] {
			a.mark(dep)
		}
	}
	return a.reached[target] == a.round
}
