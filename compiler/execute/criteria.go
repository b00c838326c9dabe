package execute

import (
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute/internal/testrun"
	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/compiler/internal/testfile"
)

// criteria says how each criterion of a plan stands at its end.
func criteria(plan compiler.Plan, e record.Execution) []record.Criterion {
	all, index := []record.Criterion{}, map[string]int{}
	find := func(id, text string) *record.Criterion {
		if _, known := index[text]; !known {
			index[text] = len(all)
			all = append(all, record.Criterion{ID: id, Text: text, Met: true, Proof: record.Unproven})
		}
		return &all[index[text]]
	}
	for _, c := range plan.Criteria {
		find(c.ID, c.Text)
	}

	for i, n := range plan.Nodes {
		if n.Conditional || n.Skip != "" || n.Type == compiler.Analysis || n.Type == compiler.Design {
			continue
		}
		for _, text := range n.AcceptanceCriteria {
			c, res := find("", text), e.Nodes[i]
			c.Nodes = append(c.Nodes, n.ID)
			if res.Status != record.Completed {
				c.Met, c.Evidence = false, append(c.Evidence, n.ID+": "+res.Error)
				continue
			}
			for _, evidence := range lastEvidence(res) {
				if evidence.Kind != "proof" { // That is the plan's, and may be for other criteria.
					c.Evidence = append(c.Evidence, n.ID+": "+evidence.Summary)
				}
			}
		}
	}

	a := attribution{plan, e}
	for i := range all {
		c := &all[i]
		if c.Met {
			c.ProvenBy = a.provenBy(*c)
		}
		if len(c.ProvenBy) > 0 {
			c.Proof = record.Proven
		}
	}
	return all
}

// attribution tells which of an execution's proofs count for which criterion.
type attribution struct {
	plan compiler.Plan
	record.Execution
}

func (a attribution) provenBy(c record.Criterion) (by []string) {
	for _, stated := range a.plan.Criteria {
		if stated.Text == c.Text && stated.Check != "" && a.passed(stated.Check) {
			return []string{"`" + stated.Check + "`"}
		}
	}
	for _, p := range a.Proofs {
		if a.cited(c.ID, p) {
			by = append(by, p.String())
		}
	}
	if len(by) > 0 {
		return by
	}

	// Nobody has named its tests, so those of its nodes count, provided that one of them built anything.
	built := a.anyNode(func(n compiler.Node, res record.Result) bool {
		return n.Type == compiler.Implementation && !n.TestsFirst && slices.Contains(c.Nodes, n.ID) && len(res.Changed) > 0
	})
	for _, p := range a.Proofs {
		if a.anyNode(func(n compiler.Node, res record.Result) bool {
			holds := slices.Contains(c.Nodes, n.ID)
			servesAll := n.TestsFirst && len(n.AcceptanceCriteria) == 0
			if p.Test == "" && p.Files == nil {
				return holds && slices.Contains(n.Checks, p.Check) && !a.isAnothersCheck(p.Check)
			}
			return (holds || servesAll) && (built || n.Type == compiler.Implementation && !n.TestsFirst) && a.wrote(n, res, p) && !a.citesAny(n, res)
		}) {
			by = append(by, p.String())
		}
	}
	return by
}

func (a attribution) anyNode(is func(compiler.Node, record.Result) bool) bool {
	for i, res := range a.Nodes {
		if res.Status == record.Completed && is(a.plan.Nodes[i], res) {
			return true
		}
	}
	return false
}

func (a attribution) isAnothersCheck(line string) bool {
	for _, c := range a.plan.Criteria {
		if c.Check == line {
			return true
		}
	}
	return false
}

// passed reports whether a check passed outright, with no excuse.
func (a attribution) passed(line string) bool {
	return a.anyNode(func(_ compiler.Node, res record.Result) bool {
		return slices.ContainsFunc(lastEvidence(res), func(e record.Evidence) bool { return strings.HasPrefix(e.Summary, "`"+line+"` passed") })
	})
}

// wrote reports whether a proof is a node's. A test that no node is known to have
// written is that of those which changed tests or, failing that, anything.
func (a attribution) wrote(n compiler.Node, res record.Result, p record.Proof) bool {
	if p.Files != nil {
		return slices.ContainsFunc(res.Changed, func(file string) bool { return slices.Contains(p.Files, file) })
	}
	for _, is := range []func(compiler.Node, record.Result) bool{
		func(_ compiler.Node, res record.Result) bool {
			return slices.ContainsFunc(res.Tests, testrun.Test{Name: p.Test}.Is)
		},
		func(_ compiler.Node, res record.Result) bool { return slices.ContainsFunc(res.Changed, testfile.Is) },
		func(n compiler.Node, res record.Result) bool { return builds(n) && len(res.Changed) > 0 },
	} {
		if a.anyNode(is) {
			return is(n, res)
		}
	}
	return false
}

// cited reports whether a line of any node's report names both a criterion and a test.
func (a attribution) cited(id string, p record.Proof) bool {
	return a.anyNode(func(n compiler.Node, res record.Result) bool {
		return (builds(n) || n.Type == compiler.Review) && cites(res.Report, id, p.Test)
	})
}

// citesAny reports whether a node says which test is for which criterion, and so which have none.
func (a attribution) citesAny(n compiler.Node, res record.Result) bool {
	return slices.ContainsFunc(n.CriterionIDs, func(id string) bool {
		return slices.ContainsFunc(a.Proofs, func(p record.Proof) bool { return cites(res.Report, id, p.Test) })
	})
}

func cites(report, id, test string) bool {
	// A runner puts the module or group before the name that a worker knows.
	for _, separator := range []string{"::", " > "} {
		if i := strings.LastIndex(test, separator); i >= 0 {
			test = test[i+len(separator):]
		}
	}
	for line := range strings.Lines(report) {
		if hasWord(line, id) && hasWord(line, test) {
			return true
		}
	}
	return false
}

// hasWord reports whether text holds word, and not just as the start or end of a longer name or number.
func hasWord(text, word string) bool {
	for at := 0; word != ""; at++ {
		i := strings.Index(text[at:], word)
		if i < 0 {
			break
		}
		at += i
		if !nameEnd.MatchString(text[max(at-1, 0):at]) && !nameStart.MatchString(text[at+len(word):]) {
			return true
		}
	}
	return false
}

var (
	nameEnd   = regexp.MustCompile(`\w$`)
	nameStart = regexp.MustCompile(`^[.-]?\w`)
)
