package execute

import (
	"slices"
	"strings"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute/record"
)

func done(s record.Status) bool { return s == record.Completed || s == record.Skipped }

// lastEvidence returns that of the latest attempt.
func lastEvidence(r record.Result) []record.Evidence {
	if len(r.Attempts) == 0 {
		return nil
	}
	return r.Attempts[len(r.Attempts)-1].Evidence
}

// addEvidence adds to the latest attempt. Copies of r share its lists, so it makes new ones.
func addEvidence(r *record.Result, evidence ...record.Evidence) {
	all := slices.Concat(lastEvidence(*r), evidence)
	r.Attempts = slices.Clone(r.Attempts)
	r.Attempts[len(r.Attempts)-1].Evidence = all
}

// failure says what did not pass, or returns "".
func failure(evidence []record.Evidence) string {
	var reasons []string
	for _, e := range evidence {
		if !e.Passed {
			reasons = append(reasons, e.Summary)
		}
	}
	return strings.Join(reasons, "; ")
}

func criteria(plan compiler.Plan, results []record.Result) []record.Criterion {
	all, index := []record.Criterion{}, map[string]int{}
	find := func(id, text string) *record.Criterion {
		if _, known := index[text]; !known {
			index[text], all = len(all), append(all, record.Criterion{ID: id, Text: text, Met: true})
		}
		return &all[index[text]]
	}
	for _, c := range plan.Criteria {
		find(c.ID, c.Text)
	}
	for i, n := range plan.Nodes {
		if n.Conditional || n.Type == compiler.Analysis || n.Type == compiler.Design {
			continue
		}
		for _, text := range n.AcceptanceCriteria {
			c, r := find("", text), results[i]
			c.Nodes = append(c.Nodes, n.ID)
			if r.Status != record.Completed {
				c.Met, c.Evidence = false, append(c.Evidence, n.ID+": "+r.Error)
				continue
			}
			for _, e := range lastEvidence(r) {
				c.Evidence = append(c.Evidence, n.ID+": "+e.Summary)
			}
		}
	}
	return all
}
