package compiler

import (
	"fmt"
	"strings"

	"github.com/steward/steward/capability"
	"github.com/steward/steward/compiler/requirement"
)

// CycleError says that nodes wait for each other.
type CycleError struct {
	Nodes []string // Each depends on the next, and the last is the first again.
}

func (e *CycleError) Error() string {
	return "nodes depend on each other in a cycle: " + strings.Join(e.Nodes, " -> ")
}

// VerificationError says that nothing could prove a node to be done.
type VerificationError struct {
	Node   string
	Reason string
}

func (e *VerificationError) Error() string {
	return fmt.Sprintf("node %s cannot be verified: %s", e.Node, e.Reason)
}

// ObjectiveError says that a node has no objective.
type ObjectiveError struct {
	Node string
}

func (e *ObjectiveError) Error() string {
	return fmt.Sprintf("node %s has no objective: say what it is to do", e.Node)
}

// OverlapError says that two nodes could change one file at the same time.
type OverlapError struct {
	Nodes [2]string
	Globs [2]string // One of each node's.
}

func (e *OverlapError) Error() string {
	return fmt.Sprintf("nodes %s and %s can run together, but their files %q and %q overlap: make one depend on the other, or narrow a scope",
		e.Nodes[0], e.Nodes[1], e.Globs[0], e.Globs[1])
}

// CapabilityError says that no one worker can do all that a node requires.
type CapabilityError struct {
	Node     string
	Required []capability.Capability
}

func (e *CapabilityError) Error() string {
	return fmt.Sprintf("node %s requires %v, which no worker has", e.Node, e.Required)
}

// GateError says that a node may run a destructive command without approval.
type GateError struct {
	Node    string
	Command string
}

func (e *GateError) Error() string {
	return fmt.Sprintf("node %s permits the destructive command %q: remove it, or list it under approval.commands", e.Node, e.Command)
}

// CriterionError says that no node is sure to build or verify a criterion. An
// analysis, a design and a conditional repair do not count.
type CriterionError struct {
	Criterion requirement.Criterion
}

func (e *CriterionError) Error() string {
	return fmt.Sprintf("criterion %s is assigned to no node: add %q to the acceptanceCriteria of one", e.Criterion.ID, e.Criterion.Text)
}
