package compiler

import (
	"bytes"
	"slices"
	"strings"

	"github.com/steward/steward/compiler/internal/glob"
)

// claim is one glob with its exclusions, shared by all the nodes that have it.
type claim struct {
	glob    string
	exclude []string
	twin    *claim // Another with the same glob.
	// holder is the latest node so far that has it. The earlier ones need not be
	// kept: each comes before the next, or has clashed with it.
	holder int

	head    string // See [glob.Head].
	above   *claim // The nearest before it whose head starts this one's.
	at, end int    // Its place among the sorted claims, and the end of those whose heads start with its own.
}

func (c *claim) overlaps(d *claim) bool {
	excluded := func(outer string) bool { return glob.Covers(outer, c.glob) || glob.Covers(outer, d.glob) }
	return c == d || glob.Overlap(c.glob, d.glob) && !slices.ContainsFunc(c.exclude, excluded) && !slices.ContainsFunc(d.exclude, excluded)
}

func (c *claim) covers(d *claim) bool {
	return c == d || glob.Covers(c.glob, d.glob) && subset(c.exclude, d.exclude)
}

// claimIndex finds the claims that could overlap one: those whose heads start
// its own, or start with it. All are added first, and then sorted.
type claimIndex struct {
	byGlob map[string]*claim
	all    []*claim
	held   []byte // 1 for each of all that has a holder.
}

// appendClaims adds a node's claims to the index, and appends them to list.
func (x *claimIndex) appendClaims(list []*claim, o *Ownership) []*claim {
	for _, pattern := range o.Include {
		if o.Mode == Exclusive && !slices.ContainsFunc(o.Exclude, func(outer string) bool { return glob.Covers(outer, pattern) }) {
			list = append(list, x.claim(pattern, o.Exclude))
		}
	}
	return list
}

func (x *claimIndex) claim(pattern string, exclude []string) *claim {
	first := x.byGlob[pattern]
	for c := first; c != nil; c = c.twin {
		if slices.Equal(c.exclude, exclude) {
			return c
		}
	}
	c := &claim{glob: pattern, exclude: exclude, twin: first, head: glob.Head(pattern)}
	x.byGlob[pattern], x.all = c, append(x.all, c)
	return c
}

// sort readies the index, with no claim held.
func (x *claimIndex) sort() {
	slices.SortFunc(x.all, func(a, b *claim) int { return strings.Compare(a.head, b.head) })
	x.held = make([]byte, len(x.all))
	var open *claim
	for i, c := range x.all {
		for ; open != nil && !strings.HasPrefix(c.head, open.head); open = open.above {
			open.end = i
		}
		c.at, c.end, c.above, open = i, len(x.all), open, c
	}
}

func (x *claimIndex) hold(c *claim, node int) { c.holder, x.held[c.at] = node, 1 }
func (x *claimIndex) release(c *claim)        { x.held[c.at] = 0 }

// appendNear appends the held claims that could overlap c.
func (x *claimIndex) appendNear(list []*claim, c *claim) []*claim {
	for above := c.above; above != nil; above = above.above {
		if x.held[above.at] == 1 {
			list = append(list, above)
		}
	}
	for i := c.at; ; i++ {
		skipped := bytes.IndexByte(x.held[i:c.end], 1)
		if skipped < 0 {
			return list
		}
		i += skipped
		list = append(list, x.all[i])
	}
}
