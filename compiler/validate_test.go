package compiler_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/port/invalid"
)

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func TestEditedPlans(t *testing.T) {
	for _, c := range []struct {
		edit  func(p *compiler.Plan, implement *compiler.Node)
		typed func(error) bool
		want  string
	}{
		{func(p *compiler.Plan, _ *compiler.Node) { p.Nodes[1].Dependencies = []string{"test"} }, is[*compiler.CycleError], "design -> test -> implement -> design"},
		{func(_ *compiler.Plan, n *compiler.Node) { n.ExpectedOutputs = nil }, is[*compiler.VerificationError], "implement cannot be verified"},
		{func(_ *compiler.Plan, n *compiler.Node) { n.Checks = nil }, is[*compiler.VerificationError], "has no checks"},
		{func(_ *compiler.Plan, n *compiler.Node) { n.Objective = " " }, is[*compiler.ObjectiveError], "implement has no objective"},
		{func(p *compiler.Plan, _ *compiler.Node) { p.Nodes[3].Dependencies = nil }, is[*compiler.OverlapError], "and implement can run together"},
		{func(_ *compiler.Plan, n *compiler.Node) { n.PermittedCommands[2] = "git reset --hard" }, is[*compiler.GateError], `implement permits the destructive command "git reset --hard"`},
		{func(p *compiler.Plan, _ *compiler.Node) { p.Criteria[0].Text = "More" }, is[*compiler.CriterionError], "assigned to no node"},
		{func(_ *compiler.Plan, n *compiler.Node) { n.PermittedCommands[2] = "git commit -a" }, is[*invalid.Error], "which is prohibited"},
		{func(_ *compiler.Plan, n *compiler.Node) { n.PermittedCommands[2] = "cat *.txt" }, is[*invalid.Error], "permittedCommands"},
		{func(_ *compiler.Plan, n *compiler.Node) {
			n.Checks, n.PermittedCommands = []string{"git commit *.txt"}, nil
		}, is[*invalid.Error], "which is prohibited"},
		{func(_ *compiler.Plan, n *compiler.Node) { n.ID = "--force" }, is[*invalid.Error], "no usable id"},
		{func(_ *compiler.Plan, n *compiler.Node) { n.ID = "test" }, is[*invalid.Error], "used twice"},
		{func(_ *compiler.Plan, n *compiler.Node) { n.Ownership.Include = []string{"a"} }, is[*invalid.Error], "same as filesInScope"},
	} {
		p := compile(t, input("It works"))
		c.edit(&p, &p.Nodes[2])
		data, err := json.Marshal(p)
		require.NoError(t, err)
		_, err = compiler.ParsePlan("plan.json", data)
		assert.ErrorContains(t, err, c.want)
		assert.True(t, c.typed(err), c.want)
	}
	p := compile(t, input("It works"))
	err := p.Validate(compiler.Worker{ID: "idle"})
	assert.True(t, is[*compiler.CapabilityError](err))
}

func TestOrderIsByPriorityThenDepthThenID(t *testing.T) {
	const rest = ", type: analysis, objective: x, estimatedComplexity: 1, expectedOutputs: [{kind: report, required: true}]}\n"
	p, err := compiler.ParsePlan("plan.yaml", []byte("jobId: j\ntasks:\n"+
		"- {id: a, dependencies: [z]"+rest+"- {id: c"+rest+"- {id: b"+rest+"- {id: z, priority: 1"+rest+"- {id: y, priority: 2, dependencies: [z]"+rest))
	require.NoError(t, err)
	var order string
	for _, n := range p.Nodes {
		order += n.ID
	}
	assert.Equal(t, "zybca", order)
	assert.Equal(t, []string{"z", "b", "c"}, p.Roots)
	assert.Equal(t, []string{"y", "b", "c", "a"}, p.Terminals)
}
