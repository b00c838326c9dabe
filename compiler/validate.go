package compiler

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/capability"
	"github.com/steward/steward/compiler/internal/bind"
	"github.com/steward/steward/compiler/internal/glob"
	"github.com/steward/steward/internal/yamldoc"
	"github.com/steward/steward/port/invalid"
)

const (
	maxNodes    = 20_000
	maxGlobs    = 500 // That one node includes.
	maxFailures = 100 // That are reported.
)

// ParsePlan reads a plan from JSON or YAML and passes it through [Validate]. A
// node without ownership gets its filesInScope: to read, if it is an analysis,
// design or review, and otherwise to change.
func ParsePlan(name string, data []byte, workers ...Worker) (Plan, error) {
	doc, err := yamldoc.Parse(name, data)
	if err != nil {
		return Plan{}, err
	}
	var p Plan
	bind.Into(doc.Root(), &p)
	for i := range p.Nodes {
		p.Nodes[i].complete(p.JobID)
	}
	_, err = checkForm(&p)
	doc.Root().Merge(err)
	if err := doc.Err(); err != nil {
		return Plan{}, err
	}
	return Validate(p, workers...)
}

// complete fills in what follows from a node's other fields, and leaves no list nil.
func (n *Node) complete(jobID string) {
	o := &n.Ownership
	if n.JobID == "" {
		n.JobID = jobID
	}
	if o.NodeID == "" {
		o.NodeID = n.ID
	}
	if o.Include == nil {
		o.Include = slices.Clone(n.FilesInScope)
	}
	if o.Mode == "" {
		if o.Mode = Exclusive; n.Type == Analysis || n.Type == Design || n.Type == Review {
			o.Mode = SharedRead
		}
	}
	for _, list := range []*[]string{
		&n.Dependencies, &n.FilesInScope, &o.Include, &o.Exclude, &n.Checks,
		&n.AcceptanceCriteria, &n.CriterionIDs, &n.PermittedCommands, &n.ProhibitedCommands,
	} {
		*list = append([]string{}, *list...)
	}
	n.RequiredCapabilities = append([]capability.Capability{}, n.RequiredCapabilities...)
}

// Validate checks a plan, and returns it in order. Capabilities are checked only
// if workers are given.
//
// A malformed plan gives an [*invalid.Error]. Otherwise the error joins each
// [*CycleError], [*VerificationError], [*ObjectiveError], [*OverlapError],
// [*CapabilityError], [*GateError] and [*CriterionError] that applies.
func Validate(p Plan, workers ...Worker) (Plan, error) {
	index, err := checkForm(&p)
	if err != nil {
		return Plan{}, err
	}
	var failures []error
	var judge commandJudge
	assigned := make(map[string]bool, len(p.Criteria))
	for i := range p.Nodes {
		n := &p.Nodes[i]
		if strings.TrimSpace(n.Objective) == "" {
			failures = append(failures, &ObjectiveError{n.ID})
		}
		if reason := n.unverifiable(); reason != "" {
			failures = append(failures, &VerificationError{n.ID, reason})
		}
		if len(workers) > 0 && !slices.ContainsFunc(workers, func(w Worker) bool { return subset(n.RequiredCapabilities, w.Capabilities) }) {
			failures = append(failures, &CapabilityError{n.ID, n.RequiredCapabilities})
		}
		failures = append(failures, judge.check(n)...)
		for _, text := range n.AcceptanceCriteria {
			assigned[text] = assigned[text] || !n.Conditional && n.Type != Analysis && n.Type != Design
		}
	}
	for _, c := range p.Criteria {
		if !assigned[c.Text] {
			failures = append(failures, &CriterionError{c})
		}
	}
	g, err := newDAG(p.Nodes, index)
	if err != nil {
		return Plan{}, joinFailures(append([]error{err}, failures...))
	}
	for c := range g.clashes() {
		failures = append(failures, &OverlapError{[2]string{p.Nodes[c.earlier].ID, p.Nodes[c.later].ID}, c.globs})
		if len(failures) > maxFailures {
			break
		}
	}
	if len(failures) > 0 {
		return Plan{}, joinFailures(failures)
	}
	g.arrange(&p)
	return p, nil
}

func joinFailures(failures []error) error {
	if len(failures) > maxFailures {
		failures = append(failures[:maxFailures], errors.New("there are more"))
	}
	return errors.Join(failures...)
}

func subset[T comparable](part, whole []T) bool {
	return !slices.ContainsFunc(part, func(x T) bool { return !slices.Contains(whole, x) })
}

// unverifiable says why nothing could prove that n is done, or returns "".
func (n *Node) unverifiable() string {
	required, tangible := false, len(n.Checks) > 0
	for _, out := range n.ExpectedOutputs {
		switch {
		case !out.Required:
			continue
		case out.Kind == OutputTestResult && len(n.Checks) == 0:
			return "it requires a test result, but has no checks"
		case (out.Kind == OutputFile || out.Kind == OutputSchema) && out.Path == "":
			return fmt.Sprintf("it requires a %s, but gives no path", out.Kind)
		case out.Kind == OutputDiff && (n.Ownership.Mode != Exclusive || len(n.Ownership.Include) == 0):
			return "it requires a diff, but owns no files"
		}
		required, tangible = true, tangible || out.Kind != OutputReport
	}
	switch {
	case !required:
		return "it has no required output"
	case !tangible && (n.Type == Implementation || n.Type == Test):
		return "a report alone proves nothing: require a diff or a file, or add a check"
	case !subset(n.Checks, n.PermittedCommands):
		return "each of its checks must be among its permitted commands"
	}
	return ""
}

var safeID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*(?:\.[A-Za-z0-9_-]+)*$`)

func checkID(bad *invalid.Error, field, id string) {
	if len(id) > 100 || !safeID.MatchString(id) || strings.HasSuffix(id, ".lock") {
		bad.Add(field, `%q is no usable id: write up to 100 letters, digits, "-", "_" and single dots, starting with a letter or digit`, id)
	}
}

// checkForm returns the index of each node by its id.
func checkForm(p *Plan) (map[string]int, error) {
	if len(p.Nodes) == 0 || len(p.Nodes) > maxNodes {
		return nil, invalid.Field("tasks", "has %d nodes, and must have from 1 to the limit of %d", len(p.Nodes), maxNodes)
	}
	var bad invalid.Error
	checkID(&bad, "jobId", p.JobID)
	index := make(map[string]int, len(p.Nodes))
	for i := range p.Nodes {
		if index[p.Nodes[i].ID] = i; len(index) <= i {
			return nil, invalid.Field(fmt.Sprintf("tasks[%d].id", i), "%q is used twice", p.Nodes[i].ID)
		}
	}
	for i := 0; i < len(p.Nodes) && len(bad.Problems) < maxFailures; i++ {
		if err := p.Nodes[i].checkForm(index); err != nil {
			bad.Merge(fmt.Sprintf("tasks[%d]", i), err)
		}
	}
	return index, bad.Err()
}

func (n *Node) checkForm(index map[string]int) error {
	var bad invalid.Error
	checkID(&bad, "id", n.ID)
	oneOf(&bad, "type", n.Type, Analysis, Design, Implementation, Test, Review, Repair, Documentation)
	oneOf(&bad, "estimatedComplexity", n.EstimatedComplexity, complexities[:]...)
	oneOf(&bad, "ownership.mode", n.Ownership.Mode, Exclusive, SharedRead)
	oneOf(&bad, "ownership.taskId", n.Ownership.NodeID, n.ID)
	if n.Priority < 0 {
		bad.Add("priority", "must not be negative")
	}
	if n.Conditional && n.Type != Repair {
		bad.Add("conditional", "belongs only on a repair node")
	}
	for _, id := range n.Dependencies {
		if _, ok := index[id]; !ok {
			bad.Add("dependencies", "node %s depends on %q, which is no node's id", n.ID, id)
		}
	}
	if len(n.FilesInScope) > maxGlobs {
		bad.Add("filesInScope", "has more than the limit of %d globs", maxGlobs)
	} else if !slices.Equal(n.FilesInScope, n.Ownership.Include) {
		bad.Add("ownership.include", "must be the same as filesInScope: change both, or leave this out")
	}
	checkGlobs(&bad, "filesInScope", n.FilesInScope...)
	checkGlobs(&bad, "ownership.exclude", n.Ownership.Exclude...)
	checkGlobs(&bad, "ownership.secret", n.Ownership.Secret...)
	for _, out := range n.ExpectedOutputs {
		oneOf(&bad, "expectedOutputs", out.Kind, OutputFile, OutputSchema, OutputDiff, OutputTestResult, OutputReport)
		if out.Path != "" {
			checkGlobs(&bad, "expectedOutputs", out.Path)
		}
	}
	return bad.Err()
}

func checkGlobs(bad *invalid.Error, field string, globs ...string) {
	for _, pattern := range globs {
		if err := glob.Check(pattern); err != nil {
			bad.Add(field, "%.200q %v", pattern, err)
		}
	}
}

func oneOf[T comparable](bad *invalid.Error, field string, got T, want ...T) {
	if !slices.Contains(want, got) {
		bad.Add(field, "is %#v, and must be one of %v", got, slices.Clone(want))
	}
}
