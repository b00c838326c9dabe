package compiler_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/requirement"
)

func drawInput(t *rapid.T) compiler.Input {
	in := input()
	r := &in.Requirement
	scopes := rapid.SliceOfN(rapid.SampledFrom([]string{"a/**", "a/x.go", "b/*.go", "**/y.go", "web/", "{a,b}/x.*"}), 0, 2)
	stories := []string{""}
	for i := range rapid.IntRange(0, 5).Draw(t, "stories") {
		s := requirement.Story{ID: fmt.Sprint("s", i), Files: scopes.Draw(t, "files"), Priority: rapid.IntRange(0, 3).Draw(t, "priority")}
		if dep := rapid.SampledFrom(stories).Draw(t, "dependency"); dep != "" {
			s.DependsOn = []string{dep}
		}
		r.Stories, stories = append(r.Stories, s), append(stories, s.ID)
	}
	phrases := rapid.SampledFrom([]string{"It works", "Edit a/x.go", "Edit b/y.go", "Edit web/p.ts", "Drop the table", "README.md says so", "In a browser", "Verify it"})
	kinds := rapid.SampledFrom([]requirement.Kind{requirement.Scenario, requirement.Functional, requirement.Outcome})
	for i := range rapid.IntRange(1, 20).Draw(t, "criteria") {
		r.Criteria = append(r.Criteria, requirement.Criterion{
			Text: fmt.Sprint(phrases.Draw(t, "text"), " ", i), Kind: kinds.Draw(t, "kind"), Story: rapid.SampledFrom(stories).Draw(t, "story"),
		})
	}
	return in
}

func seeded(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		require.NoError(t, seed.Value.Set("1"))
	}
}

func TestEveryPlanIsSound(outer *testing.T) {
	seeded(outer)
	rapid.Check(outer, func(t *rapid.T) {
		in := drawInput(t)
		cfg := compiler.Config{Models: ratedModels(t), Policy: compiler.Policy{
			MaxComplexity: rapid.SampledFrom([]int{1, 3, 8}).Draw(t, "complexity"),
			Omit:          rapid.SliceOfN(rapid.SampledFrom([]compiler.Stage{"analysis", "design", "test", "e2e", "review", "repair", "documentation"}), 0, 4).Draw(t, "omit"),
		}}
		p, err := try(outer, cfg, in)
		require.NoError(t, err)

		before := map[string][]string{} // All that each node waits for.
		var assigned []string
		for i, n := range p.Nodes {
			before[n.ID] = nil
			for _, dep := range n.Dependencies {
				require.Contains(t, before, dep, "a dependency comes first")
				before[n.ID] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(before[n.ID], before[dep], []string{dep}))))
			}
			require.True(t, slices.ContainsFunc(n.ExpectedOutputs, func(o compiler.Output) bool { return o.Required }))
			for _, other := range p.Nodes[:i] {
				for _, file := range []string{"a/x.go", "a/y.go", "b/x.go", "b/y.go", "web/p.ts", "web/p.spec.ts", "README.md"} {
					if n.Ownership.Owns(file) && other.Ownership.Owns(file) {
						require.Contains(t, before[n.ID], other.ID, file)
					}
				}
			}
			require.Subset(t, n.ProhibitedCommands, []string{"git commit", "make", "make deploy"})
			require.True(t, slices.Contains(n.ProhibitedCommands, "make migrate") || slices.Contains(n.Approval.Commands, "make migrate"))
			if n.Type != compiler.Analysis && n.Type != compiler.Design {
				assigned = append(assigned, n.AcceptanceCriteria...)
			}
		}
		for _, c := range in.Requirement.Criteria {
			require.Contains(t, assigned, c.Text)
		}

		data, err := json.Marshal(p)
		require.NoError(t, err)
		read, err := compiler.ParsePlan("plan.json", data)
		require.NoError(t, err)
		require.Equal(t, p, read)

		cfg.Models = nil
		for i := range p.Nodes {
			p.Nodes[i].PreferredProvider = nil
		}
		unhinted, err := try(outer, cfg, in)
		require.NoError(t, err)
		require.Equal(t, p, unhinted, "hints change nothing else, and neither does chance")
	})
}

// The sample files are such that two of the globs overlap just if they share one.
func TestOverlapIsFoundJustWhereNodesShareAFile(outer *testing.T) {
	seeded(outer)
	files := []string{"a/x.go", "a/xy.go", "a/y.go", "a/b/x.go", "a/b/y.go", "ab/x.go", "b/x.go", "b/y.go"}
	scopes := rapid.SliceOfN(rapid.SampledFrom(append([]string{"**", "a/**", "a/b/**", "a/x*", "a/*.go", "a*/x.go", "**/y.go", "b/*"}, files...)), 1, 2)
	rapid.Check(outer, func(t *rapid.T) {
		p, before, clash := compiler.Plan{JobID: "j"}, map[string][]string{}, false
		for i := range rapid.IntRange(2, 9).Draw(t, "nodes") {
			id, scope := fmt.Sprint("n", i), scopes.Draw(t, "scope")
			n := compiler.Node{
				ID: id, Objective: "x", Type: compiler.Implementation, EstimatedComplexity: 1, FilesInScope: scope,
				Ownership:       compiler.Ownership{NodeID: id, Include: scope, Mode: compiler.Exclusive},
				ExpectedOutputs: []compiler.Output{{Kind: compiler.OutputDiff, Required: true}},
			}
			if slices.Equal(scope, []string{"**"}) && rapid.Bool().Draw(t, "excludes") {
				n.Ownership.Exclude = []string{"b/**"}
			}
			for _, other := range slices.Backward(p.Nodes) {
				shares := slices.ContainsFunc(files, func(f string) bool { return n.Ownership.Owns(f) && other.Ownership.Owns(f) })
				switch roll := rapid.IntRange(0, 9).Draw(t, "edge"); {
				case slices.Contains(before[id], other.ID):
				case roll < 2 || shares && roll < 9:
					n.Dependencies, before[id] = append(n.Dependencies, other.ID), slices.Concat(before[id], before[other.ID], []string{other.ID})
				default:
					clash = clash || shares
				}
			}
			p.Nodes = append(p.Nodes, n)
		}
		err := p.Validate()
		require.Equal(t, clash, is[*compiler.OverlapError](err), "%v", err)
	})
}
