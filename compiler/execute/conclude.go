package execute

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/compiler/requirement"
)

// conclude finds what the branch proves, once no node can go further, and ticks the finished tasks.
func (r *run) conclude(ctx context.Context) error {
	tip, err := r.cfg.Git.Tip(ctx, r.branch)
	if err != nil {
		return err
	}
	checks := r.mergedChecks()
	if r.state.Proofs, err = r.prove(ctx, tip, checks); err != nil {
		return err
	}

	// The proof held when it was merged, but a repair or a retried node may have come later.
	unfinished := r.anyNode(func(_ compiler.Node, res record.Result) bool { return !done(res.Status) })
	if id := r.prover(); id != "" && !unfinished {
		evidence, err := r.checkProof(ctx, tip, checks)
		if err != nil {
			return err
		}
		if reason := failure(evidence); reason != "" {
			return r.disprove(ctx, id, reason)
		}
	}
	return r.tick(ctx, tip)
}

// disprove fails the node that answers for the proof, so that it and its reviews are done again.
func (r *run) disprove(ctx context.Context, id, reason string) error {
	for i, res := range r.results() {
		n := r.plan.Nodes[i]
		var err error
		if n.ID == id {
			err = r.settle(record.Failed, reason)(ctx, n, res)
		} else if n.Type == compiler.Review && i > r.index[id] {
			err = r.settle(record.Blocked, fmt.Sprintf("it needs %s, which did not complete", id))(ctx, n, res)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// finishedBoxes returns those of the completed nodes. A test or a review that has failed puts them all in doubt.
func (r *run) finishedBoxes() (boxes []requirement.Box) {
	for i, res := range r.results() {
		n := r.plan.Nodes[i]
		if res.Status == record.Failed && (n.Type == compiler.Test || n.Type == compiler.Review || n.ID == r.prover()) {
			return nil
		}
		if res.Status == record.Completed {
			boxes = append(boxes, n.Ticks...)
		}
	}
	return boxes
}

// tick adds one commit that ticks the finished tasks. A repeat adds none.
func (r *run) tick(ctx context.Context, tip string) error {
	boxes := r.finishedBoxes()
	if len(boxes) == 0 {
		return nil
	}
	dir := filepath.Join(r.home(), fmt.Sprintf("_ticks-%d", r.lease.Token))
	defer r.remove(ctx, dir)
	if err := r.cfg.Git.Checkout(ctx, dir, tip); err != nil {
		return err
	}

	var missing []string
	for _, box := range boxes {
		text := r.cfg.Git.ReadFile(dir, box.File)
		if text == "" && !slices.Contains(missing, box.File) {
			missing = append(missing, box.File)
			r.notice(ctx, "plan.warning", box.File+" is not on the branch, so its tasks are not ticked")
		}
		if ticked := box.Tick(text); ticked != text {
			if err := r.cfg.Git.WriteFile(dir, box.File, ticked); err != nil {
				return err
			}
		}
	}

	snap, err := r.cfg.Git.Snapshot(ctx, dir, tip, "Tick the finished tasks\n\nSteward-Plan: "+r.plan.JobID+"\n")
	if err != nil || snap.Commit == "" {
		return err
	}
	if err := r.save(ctx, nil, "", ""); err != nil { // It proves the lease.
		return err
	}
	return r.cfg.Git.Move(ctx, r.branch, tip, snap.Commit)
}
