package compiler

import (
	"container/heap"
	"slices"
)

// dag is a plan's nodes by index, with their order.
type dag struct {
	nodes    []Node
	deps     [][]int
	depth    []int
	order    []int
	position []int // Of each node in order.
}

// newDAG sorts nodes whose dependencies all exist. The error is a [*CycleError].
func newDAG(nodes []Node, index map[string]int) (*dag, error) {
	g := &dag{
		nodes: nodes, deps: make([][]int, len(nodes)), depth: make([]int, len(nodes)),
		order: make([]int, 0, len(nodes)), position: make([]int, len(nodes)),
	}
	dependants, waiting := make([][]int, len(nodes)), make([]int, len(nodes))
	var ready readyQueue
	for i := range nodes {
		g.deps[i] = make([]int, len(nodes[i].Dependencies))
		for k, id := range nodes[i].Dependencies {
			dep := index[id]
			g.deps[i][k], dependants[dep] = dep, append(dependants[dep], i)
		}
		if waiting[i] = len(g.deps[i]); waiting[i] == 0 {
			ready.add(g.entry(i))
		}
	}
	for len(ready) > 0 {
		i := ready.take()
		g.position[i], g.order = len(g.order), append(g.order, i)
		for _, next := range dependants[i] {
			g.depth[next] = max(g.depth[next], g.depth[i]+1)
			if waiting[next]--; waiting[next] == 0 {
				ready.add(g.entry(next))
			}
		}
	}
	if len(g.order) < len(nodes) {
		return nil, g.cycle(waiting)
	}
	return g, nil
}

// cycle follows dependencies among the nodes that never became ready. Each of
// them waits for another, so the walk must come round.
func (g *dag) cycle(waiting []int) error {
	seen := map[int]int{}
	var path []string
	for i := slices.IndexFunc(waiting, func(n int) bool { return n > 0 }); ; {
		path = append(path, g.nodes[i].ID)
		if start, again := seen[i]; again {
			return &CycleError{Nodes: path[start:]}
		}
		seen[i] = len(path) - 1
		i = g.deps[i][slices.IndexFunc(g.deps[i], func(dep int) bool { return waiting[dep] > 0 })]
	}
}

// arrange writes the order, and all that follows from it, into p.
func (g *dag) arrange(p *Plan) {
	p.Nodes = make([]Node, len(g.order))
	p.Roots, p.Terminals, p.CriticalPath = nil, nil, nil
	p.Waves = make([][]string, slices.Max(g.depth)+1)
	needed := make([]bool, len(g.nodes))
	cost, via, last := make([]int, len(g.nodes)), make([]int, len(g.nodes)), g.order[0]
	for at, i := range g.order {
		n := &g.nodes[i]
		p.Nodes[at], p.Waves[g.depth[i]], via[i] = *n, append(p.Waves[g.depth[i]], n.ID), -1
		for _, dep := range g.deps[i] {
			if needed[dep] = true; via[i] < 0 || cost[dep] > cost[i] {
				cost[i], via[i] = cost[dep], dep
			}
		}
		if !n.Conditional {
			cost[i] += n.EstimatedComplexity
		}
		if cost[i] > cost[last] {
			last = i
		}
	}
	p.Roots = slices.Clone(p.Waves[0])
	for _, i := range g.order {
		if !needed[i] {
			p.Terminals = append(p.Terminals, g.nodes[i].ID)
		}
	}
	for i := last; i >= 0; i = via[i] {
		if !g.nodes[i].Conditional {
			p.CriticalPath = append(p.CriticalPath, g.nodes[i].ID)
		}
	}
	slices.Reverse(p.CriticalPath)
}

type readyNode struct {
	priority     uint
	depth, index int
	id           string
}

func (g *dag) entry(i int) readyNode {
	// Zero, which is no priority, wraps round to come last.
	return readyNode{uint(g.nodes[i].Priority - 1), g.depth[i], i, g.nodes[i].ID}
}

// readyQueue is a heap by priority, depth and id.
type readyQueue []readyNode

func (q readyQueue) Len() int      { return len(q) }
func (q readyQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *readyQueue) Push(n any)   { *q = append(*q, n.(readyNode)) }

func (q readyQueue) Less(i, j int) bool {
	a, b := &q[i], &q[j]
	switch {
	case a.priority != b.priority:
		return a.priority < b.priority
	case a.depth != b.depth:
		return a.depth < b.depth
	}
	return a.id < b.id
}

// Pop returns nothing, and add avoids heap.Push, so that no entry is boxed.
func (q *readyQueue) Pop() any {
	*q = (*q)[:len(*q)-1]
	return nil
}

func (q *readyQueue) add(n readyNode) {
	*q = append(*q, n)
	heap.Fix(q, len(*q)-1)
}

func (q *readyQueue) take() int {
	first := (*q)[0].index
	heap.Pop(q)
	return first
}
