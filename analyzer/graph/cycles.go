package graph

import (
	"math"
	"path"
	"slices"
)

// cycles returns each group whose members all depend on one another: of
// manifests, of Go packages' folders, or of other source files. Tests are left out.
func (g *Graph) cycles() [][]string {
	edges := map[string][]string{}
	for _, p := range g.profile.Packages {
		edges[p.Manifest] = slices.Clone(p.DependsOn)
	}
	for _, f := range g.files {
		from := f.Path
		if f.Language == "go" {
			from = path.Dir(from)
		}
		if !f.Test && len(f.Imports) > 0 {
			edges[from] = append(edges[from], f.Imports...)
		}
	}
	return components(edges)
}

// components is Tarjan's algorithm, less the components of one node.
func components(edges map[string][]string) [][]string {
	const done = math.MaxInt
	groups, order := [][]string{}, map[string]int{}
	var stack []string
	var visit func(node string) int
	visit = func(node string) int {
		if n, ok := order[node]; ok {
			return n
		}
		own, base := len(order), len(stack)
		order[node], stack = own, append(stack, node)
		low := own
		for _, next := range edges[node] {
			low = min(low, visit(next))
		}
		if low < own {
			return low
		}
		for _, member := range stack[base:] {
			order[member] = done
		}
		if len(stack)-base > 1 {
			groups = append(groups, slices.Sorted(slices.Values(stack[base:])))
		}
		stack = stack[:base]
		return done
	}
	for node := range edges {
		visit(node)
	}
	slices.SortFunc(groups, slices.Compare)
	return groups
}
