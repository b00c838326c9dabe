package execute

import (
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute/proof"
)

// Status is where an execution or one of its nodes stands.
type Status string

// The statuses. An execution is running, completed or failed.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Verified  Status = "verified" // Its work is proved, and waits for its turn to be merged.
	Completed Status = "completed"
	Failed    Status = "failed"
	Blocked   Status = "blocked" // It depends on a node that failed.
	Skipped   Status = "skipped" // The repair node, whose work is listed under the nodes that it repaired.
)

func (s Status) done() bool  { return s == Completed || s == Skipped }
func (s Status) ended() bool { return s.done() || s == Failed || s == Blocked }

// Execution is the stored progress of a plan in one repository.
type Execution struct {
	ID         string            `json:"id"`
	Key        string            `json:"key"` // The same whenever this plan is run in this repository.
	JobID      string            `json:"job_id"`
	Status     Status            `json:"status"`
	Branch     string            `json:"branch"` // Holds a commit for each node that changed something.
	Base       string            `json:"base"`   // The commit at which the branch started.
	Nodes      []Result          `json:"nodes"`  // In the plan's order.
	Criteria   []proof.Criterion `json:"criteria"`
	StartedAt  time.Time         `json:"started_at"`
	FinishedAt time.Time         `json:"finished_at,omitzero"`
}

// Result is what became of a node.
type Result struct {
	ID       string          `json:"id"`
	Status   Status          `json:"status"`
	Error    string          `json:"error,omitempty"`  // Why it failed or is blocked.
	Report   string          `json:"report,omitempty"` // The worker's latest.
	Changed  []string        `json:"changed,omitempty"`
	Attempts []proof.Attempt `json:"attempts,omitempty"` // The node's own, then its repairs.
	// Conflicts are those that its latest merge could not resolve by itself.
	Conflicts []proof.Conflict `json:"conflicts,omitempty"`
	Worktree  string           `json:"worktree,omitempty"` // Holds its work until that is merged.
	Base      string           `json:"base,omitempty"`     // The commit that the worktree started from.
	Commit    string           `json:"commit,omitempty"`   // Its verified work; on the branch once it is completed.
}

// evidence returns that of the latest attempt.
func (r Result) evidence() []proof.Evidence {
	if len(r.Attempts) == 0 {
		return nil
	}
	return r.Attempts[len(r.Attempts)-1].Evidence
}

// record adds to the latest attempt. Copies of r share its lists, so it makes new ones.
func (r *Result) record(evidence ...proof.Evidence) {
	all := slices.Concat(r.evidence(), evidence)
	r.Attempts = slices.Clone(r.Attempts)
	r.Attempts[len(r.Attempts)-1].Evidence = all
}

// failure says what did not pass, or returns "".
func failure(evidence []proof.Evidence) string {
	var reasons []string
	for _, e := range evidence {
		if !e.Passed {
			reasons = append(reasons, e.Summary)
		}
	}
	return strings.Join(reasons, "; ")
}

func criteria(plan compiler.Plan, results []Result) []proof.Criterion {
	all, index := []proof.Criterion{}, map[string]int{}
	find := func(id, text string) *proof.Criterion {
		if _, known := index[text]; !known {
			index[text], all = len(all), append(all, proof.Criterion{ID: id, Text: text, Met: true})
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
			if r.Status != Completed {
				c.Met, c.Evidence = false, append(c.Evidence, n.ID+": "+r.Error)
				continue
			}
			for _, e := range r.evidence() {
				c.Evidence = append(c.Evidence, n.ID+": "+e.Summary)
			}
		}
	}
	return all
}
