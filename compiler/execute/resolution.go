package execute

import (
	"context"
	"fmt"

	"github.com/steward/steward/compiler/execute/internal/union"
	"github.com/steward/steward/compiler/execute/record"
)

// resolutions names what the resolution of a node's conflicts does without. Only
// a person may choose between the sides, so a repair that does so fails.
func (r *run) resolutions(ctx context.Context, res record.Result) (evidence []record.Evidence) {
	for _, c := range res.Conflicts {
		lost, err := r.lost(ctx, c, res.Worktree)
		e := record.Evidence{Kind: "conflict", Passed: err == nil && len(lost) == 0 || byHand(res)}
		e.Summary = fmt.Sprintf("the conflict with %s in %s was resolved", c.Ours, c.Path)
		if err != nil {
			e.Summary += ", but its sides cannot be read: " + err.Error()
		} else if len(lost) > 0 {
			e.Summary += ", without " + list(lost)
		}
		if !e.Passed {
			e.Summary += ": a repair must keep both sides"
		}
		evidence = append(evidence, e)
	}
	return evidence
}

// lost returns the changes of either side that a file in dir lacks. It looks at
// the whole file, since writing it anew also drops what had merged cleanly.
func (r *run) lost(ctx context.Context, c record.Conflict, dir string) (lost []string, err error) {
	if len(c.Hunks) == 0 {
		return nil, nil
	}
	var texts [3]string
	for i, blob := range c.Blobs {
		if blob == "" {
			continue
		}
		if texts[i], err = r.cfg.Git.Read(ctx, blob); err != nil {
			return nil, err
		}
	}
	base, ours, theirs := texts[0], texts[1], texts[2]
	result := r.cfg.Git.ReadFile(dir, c.Path)
	for _, change := range union.Lost(base, ours, theirs, result) {
		lost = append(lost, c.Ours+"'s "+change)
	}
	for _, change := range union.Lost(base, theirs, ours, result) {
		lost = append(lost, c.Theirs+"'s "+change)
	}
	return lost, nil
}
