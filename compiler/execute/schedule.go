package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/permission"
)

// schedule starts each step as soon as it may be taken. A node that waits holds
// back only those that need it. Any other error of a step's is no fault of its
// node's, so it stops the others and leaves all to be resumed.
func (r *run) schedule(ctx context.Context) error {
	type ending struct {
		node int
		err  error
	}
	endings := make(chan ending)
	busy := map[int]bool{} // True for a step that holds a worker.
	waiting := map[int]bool{}
	var soonest durable.Outcome
	for workers := 0; ; {
		turn := true // Nodes are merged in the plan's order, however fast their workers are.
		results := r.results()
		for i, res := range results {
			_, taken := busy[i]
			step, works := r.next(results, i, turn)
			turn = turn && res.Status.Ended()
			if step == nil || taken || waiting[i] || works && workers == r.cfg.Parallel || ctx.Err() != nil {
				continue
			}
			busy[i] = works
			if works {
				workers++
			}
			go func() { endings <- ending{i, r.take(ctx, step, r.plan.Nodes[i], res)} }()
		}
		if len(busy) == 0 {
			return cmp.Or(context.Cause(ctx), soonest.Err)
		}

		end := <-endings
		if busy[end.node] {
			workers--
		}
		delete(busy, end.node)
		if o := durable.Classify(ctx, end.err); !o.Until.IsZero() {
			waiting[end.node] = true
			if soonest.Err == nil || o.Until.Before(soonest.Until) {
				soonest = o
			}
		} else if end.err != nil {
			r.halt(end.err)
		}
	}
}

// take takes a step, and records the approval for which it waits, if any.
func (r *run) take(ctx context.Context, step step, n compiler.Node, res record.Result) error {
	before := res.ApprovalID
	res.ApprovalID = ""
	err := step(ctx, n, res)
	asked, waits := errors.AsType[*permission.WaitError](err)
	if !waits || asked.Approval.ID == before {
		return err
	}
	res = r.results()[r.index[n.ID]]
	res.ApprovalID = asked.Approval.ID
	return cmp.Or(r.save(ctx, &res, "plan.node_waiting", "for approval "+res.ApprovalID), err)
}

// step takes a node from one status to another, and stores that.
type step func(context.Context, compiler.Node, record.Result) error

// next returns the step that a node is ready for, if any, and whether that needs a worker.
func (r *run) next(results []record.Result, i int, turn bool) (_ step, works bool) {
	switch n, status := r.plan.Nodes[i], results[i].Status; {
	case status == record.Running:
		return r.attempt, true
	case status == record.Verified && turn:
		return r.merge, false
	case status == record.Pending:
		for _, dep := range n.Dependencies {
			switch other := results[r.index[dep]].Status; {
			case done(other), r.cfg.Overlap && slices.Contains(n.SerializedAfter, dep):
			case other.Ended():
				return r.settle(record.Blocked, fmt.Sprintf("it needs %s, which did not complete", dep)), false
			default:
				return nil, false
			}
		}
		if n.Conditional || n.Skip != "" {
			return r.settle(record.Skipped, n.Skip), false
		}
		return r.begin, true
	}
	return nil, false
}

func (r *run) settle(status record.Status, reason string) step {
	return func(ctx context.Context, _ compiler.Node, res record.Result) error {
		res.Status, res.Error = status, reason
		return r.save(ctx, &res, "plan.node_"+string(status), reason)
	}
}

// checkout makes a worktree at the branch's tip. Its name holds the lease's
// token, so that a worker that outlived a killed process cannot write in it.
func (r *run) checkout(ctx context.Context, res record.Result) (dir, tip string, err error) {
	if tip, err = r.cfg.Git.Tip(ctx, r.branch); err != nil {
		return "", "", err
	} else if tip == "" {
		return "", "", errors.New("branch " + r.branch + " has been deleted")
	}
	dir = filepath.Join(r.home(), fmt.Sprintf("%s-%d-%d", res.ID, r.lease.Token, len(res.Attempts)))
	return dir, tip, r.cfg.Git.Checkout(ctx, dir, tip)
}

// remove deletes a worktree that holds nothing of worth, so failing to is no cause to stop.
func (r *run) remove(ctx context.Context, dir string) {
	if dir == "" {
		return
	}
	if err := r.cfg.Git.Remove(context.WithoutCancel(ctx), dir); err != nil {
		r.cfg.Logger.WarnContext(ctx, "worktree was not removed", "dir", dir, "error", err)
	}
}
