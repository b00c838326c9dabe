package execute

import (
	"slices"
	"strings"

	"github.com/steward/steward/compiler/execute/record"
)

func done(s record.Status) bool { return s == record.Completed || s == record.Skipped }

// latest returns a node's latest attempt, or the zero value.
func latest(r record.Result) record.Attempt {
	if len(r.Attempts) == 0 {
		return record.Attempt{}
	}
	return r.Attempts[len(r.Attempts)-1]
}

func lastEvidence(r record.Result) []record.Evidence { return latest(r).Evidence }

// setLatest replaces the latest attempt. Copies of r share its lists, so it makes a new one.
func setLatest(r *record.Result, a record.Attempt) {
	r.Attempts = slices.Clone(r.Attempts)
	r.Attempts[len(r.Attempts)-1] = a
}

// addEvidence adds to the latest attempt.
func addEvidence(r *record.Result, evidence ...record.Evidence) {
	a := latest(*r)
	a.Evidence = slices.Concat(a.Evidence, evidence)
	setLatest(r, a)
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
