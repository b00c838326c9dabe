package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/steward/steward/capability"
	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/requirement"
)

func benchPlanning(b *bench) {
	for _, shape := range planShapes {
		small, large := shape.plan(1000), shape.plan(10_000)
		var ours, base []time.Duration
		for range 61 {
			ours, base = append(ours, timeValidation(large)), append(base, timeValidation(small))
		}
		b.atMost("Validating and ordering 10,000 nodes against 1,000, "+shape.name, percentile(ours, 50), percentile(base, 50), 15)
	}

	query := func(models int) func() {
		r := ratedModels(b, models)
		q := capability.Query{Capability: capability.CodeGeneration, MaxLatency: capability.Medium, MinContextWindow: 100_000, Limit: 10}
		return func() {
			if len(must(r.Query(b.ctx, q))) != q.Limit {
				panic("too few models match")
			}
		}
	}
	times := compare(41, 2000, query(5000), query(500))
	b.atMost("The best ten of 5,000 models against 500", times[0], times[1], 2)
}

// timeValidation works on a copy, since validation sorts the nodes, and starts
// from a collected heap, so that neither size pays for the other's garbage.
func timeValidation(p compiler.Plan) time.Duration {
	p.Nodes = slices.Clone(p.Nodes)
	runtime.GC()
	start := time.Now()
	check(p.Validate())
	return time.Since(start)
}

// planShape says how the nodes of a plan are laid out.
type planShape struct {
	name  string
	lanes func(nodes int) int
	scope func(i, nodes int) string
}

func oneLane(int) int { return 1 }

var planShapes = []planShape{
	{"in lanes of ten that share files", func(n int) int { return n / 10 }, func(i, n int) string { return fmt.Sprintf("pkg/p%d/**", i%(n/10)) }},
	{"in one chain that shares files", oneLane, func(int, int) string { return "pkg/p0/**" }},
	{"each with its own glob in one folder", oneLane, func(i, _ int) string { return fmt.Sprintf("pkg/p%d_*.go", i) }},
	{"where each shares a file with one far before it", oneLane, func(i, n int) string { return fmt.Sprintf("pkg/p%d.go", i%(n/2)) }},
	{"where every tenth owns all files", oneLane, func(i, _ int) string {
		if i%10 == 0 {
			return "**"
		}
		return fmt.Sprintf("pkg/p%d.go", i)
	}},
}

// plan returns shuffled nodes, each of which waits for the one before it in its
// lane, and for one earlier node at random.
func (s planShape) plan(nodes int) compiler.Plan {
	lanes := s.lanes(nodes)
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // Seeded test data.
	p := compiler.Plan{JobID: "bench"}
	for _, i := range random.Perm(nodes) {
		id, text := fmt.Sprint("n", i), fmt.Sprint("criterion ", i)
		scope := []string{s.scope(i, nodes)}
		n := compiler.Node{
			ID: id, Objective: "Build it.", Type: compiler.Implementation, Priority: random.IntN(4), EstimatedComplexity: 3,
			FilesInScope: scope, Ownership: compiler.Ownership{NodeID: id, Include: scope, Mode: compiler.Exclusive},
			ExpectedOutputs: []compiler.Output{{Kind: compiler.OutputDiff, Required: true}}, AcceptanceCriteria: []string{text},
			Checks: []string{"go test ./..."}, PermittedCommands: []string{"go test ./..."}, ProhibitedCommands: []string{"git commit"},
		}
		if i >= lanes {
			n.Dependencies = []string{fmt.Sprint("n", i-lanes), fmt.Sprint("n", random.IntN(i))}
		}
		p.Nodes, p.Criteria = append(p.Nodes, n), append(p.Criteria, requirement.Criterion{ID: id, Text: text})
	}
	return p
}

func ratedModels(b *bench, models int) *capability.Registry {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // Seeded test data.
	r := must(capability.New(capability.Config{NoDefaults: true}))
	for i := range models {
		check(r.Register(b.ctx, capability.Model{
			ProviderID: fmt.Sprint("p", i%50), ModelID: fmt.Sprint("m", i), ContextWindow: random.IntN(400_000),
			Capabilities: []capability.Profile{{
				Capability: capability.CodeGeneration, Score: new(float64(random.IntN(101))),
				Latency: []capability.Latency{capability.Fast, capability.Medium, capability.Slow}[random.IntN(3)],
			}},
		}))
	}
	return r
}
