package execute

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/work"
)

const (
	maxReportBytes = 64 << 10
	maxOutputBytes = 8 << 10
)

// begin passes a node's gate, gives it a worktree, and makes its first attempt.
func (r *run) begin(ctx context.Context, n compiler.Node, res record.Result) error {
	refusal, err := r.gate(ctx, n)
	if err != nil {
		return err
	} else if refusal != "" {
		return r.settle(record.Failed, refusal)(ctx, n, res)
	}
	if res.Worktree, res.Base, err = r.checkout(ctx, res); err == nil {
		err = r.setup(ctx, res.Worktree)
	}
	if err == nil {
		res.Status, res.Attempts = record.Running, []record.Attempt{{Node: n.ID}}
		err = r.save(ctx, &res, "plan.node_started", cmp.Or(n.Title, n.ID))
	}
	if err != nil {
		r.remove(ctx, res.Worktree)
		return err
	}
	return r.attempt(ctx, n, res)
}

func (r *run) setup(ctx context.Context, dir string) error {
	if r.cfg.Setup == nil {
		return nil
	}
	if _, err := r.timed(ctx, func(ctx context.Context) (string, error) { return "", r.cfg.Setup(ctx, dir) }); err != nil {
		return fmt.Errorf("set up a worktree: %w", err)
	}
	return nil
}

// byHand reports whether the latest attempt is a person's.
func byHand(r record.Result) bool { return r.Attempts[len(r.Attempts)-1].Node == "" }

// acting returns the node under whose files and commands n's latest attempt is made.
func (r *run) acting(n compiler.Node, res record.Result) compiler.Node {
	if repair, ok := r.plan.RepairFor(n.ID); ok && res.Attempts[len(res.Attempts)-1].Node != n.ID {
		return repair
	}
	return n
}

// attempt makes the attempt that res ends with, and verifies it.
func (r *run) attempt(ctx context.Context, n compiler.Node, res record.Result) error {
	if byHand(res) {
		left, err := r.cfg.Git.Merge(ctx, res.Worktree, "", nil)
		if err != nil {
			return err
		} else if len(left) > 0 {
			return r.settle(record.Failed, left[0].Path+" is still in conflict: resolve it in the node's worktree, and \"git add\" it")(ctx, n, res)
		}
	} else if report, err := r.work(ctx, n, res); durable.Suspends(err) {
		return err
	} else if err != nil {
		res.Report = cmp.Or(report, res.Report)
		addEvidence(&res, record.Evidence{Kind: "worker", Summary: "the worker failed: " + clip(err.Error(), maxOutputBytes)})
		return r.reject(ctx, n, res)
	} else {
		res.Report = report
	}

	snap, evidence := r.verify(ctx, n, res)
	res.Changed = snap.Changed
	if addEvidence(&res, evidence...); failure(evidence) != "" {
		return r.reject(ctx, n, res)
	}
	res.Status, res.Commit = record.Verified, snap.Commit
	if err := r.save(ctx, &res, "plan.node_verified", list(res.Changed)+" changed"); err != nil || res.Commit != "" {
		return err
	}
	return r.complete(ctx, res, "nothing to merge")
}

func (r *run) work(ctx context.Context, n compiler.Node, res record.Result) (report string, err error) {
	count := len(res.Attempts)
	a := Assignment{
		Node: r.acting(n, res), Attempt: count, Reports: r.reports(n), Conflicts: res.Conflicts, Dir: res.Worktree,
		Unattended: r.cfg.Unattended, Timeout: r.cfg.Timeout,
		Parent: work.Parent{Lease: r.lease, Key: fmt.Sprintf("%s/%s/%d/%s", r.lease.Unit, n.ID, count, filepath.Base(res.Worktree))},
	}
	if count > 1 {
		a.RepairOf, a.Evidence = n.ID, res.Attempts[count-2].Evidence
		if res.Report != "" {
			a.Reports[n.ID] = res.Report
		}
	}
	if a.Guard, err = r.workerGuard(a.Node, a.Dir); err != nil {
		return "", err
	}
	report, err = r.timed(ctx, func(ctx context.Context) (string, error) { return r.cfg.Worker.Run(ctx, a) })
	if !r.cfg.Worker.Resumes && ctx.Err() == nil {
		err = durable.Opaque(err) // It has nothing to go on from.
	}
	return clip(report, maxReportBytes), err
}

// timed runs the host's code within the timeout, and contains its panics.
func (r *run) timed(ctx context.Context, f func(context.Context) (string, error)) (string, error) {
	ctx, cancel := clock.WithTimeout(ctx, r.cfg.Clock, r.cfg.Timeout, fmt.Errorf("timed out after %s", r.cfg.Timeout))
	defer cancel()
	out, err := durable.Call(ctx, r.cfg.Clock, r.cfg.Logger, f)
	return out, cmp.Or(context.Cause(ctx), err)
}

// reports returns those of the analyses, designs and reviews that n depends on, however indirectly.
func (r *run) reports(n compiler.Node) map[string]string {
	results, reports, seen := r.results(), map[string]string{}, map[string]bool{}
	for todo := slices.Clone(n.Dependencies); len(todo) > 0; todo = todo[1:] {
		if seen[todo[0]] {
			continue
		}
		dep, res := r.plan.Nodes[r.index[todo[0]]], results[r.index[todo[0]]]
		seen[dep.ID], todo = true, append(todo, dep.Dependencies...)
		if res.Report != "" && slices.Contains([]compiler.Type{compiler.Analysis, compiler.Design, compiler.Review}, dep.Type) {
			reports[dep.ID] = res.Report
		}
	}
	return reports
}

// reject sends a node whose latest attempt failed to repair, or else fails it.
func (r *run) reject(ctx context.Context, n compiler.Node, res record.Result) error {
	reason := failure(lastEvidence(res))
	repair, ok := r.plan.RepairFor(n.ID)
	// A conflict with no markers would look resolved to a worker that did nothing,
	// and one that a person has taken up stays theirs.
	forPerson := slices.ContainsFunc(res.Conflicts, func(c record.Conflict) bool { return len(c.Hunks) == 0 || byHand(res) })
	if !ok || forPerson || len(res.Attempts) > r.cfg.Repairs {
		// What a failed repair left would pass for a person's resolution in the next run.
		if len(res.Conflicts) > 0 && len(res.Attempts) > 1 && !byHand(res) {
			if err := r.reopen(ctx, res.Worktree, res.Base, res.Commit); err != nil {
				return err
			}
		}
		return r.settle(record.Failed, reason)(ctx, n, res)
	}
	res.Status, res.Attempts = record.Running, append(slices.Clip(res.Attempts), record.Attempt{Node: repair.ID})
	return r.save(ctx, &res, "plan.node_repairing", reason)
}

// complete ends a node whose work is on the branch.
func (r *run) complete(ctx context.Context, res record.Result, message string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r.remove(ctx, res.Worktree)
	res.Status, res.Worktree = record.Completed, ""
	return r.save(ctx, &res, "plan.node_completed", message)
}

// clip keeps the start and the end of a long text.
func clip(s string, limit int) string {
	if len(s) > limit {
		s = fmt.Sprintf("%s\n[%d bytes left out]\n%s", s[:limit/2], len(s)-limit, s[len(s)-limit/2:])
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// list names the first few paths.
func list(paths []string) string {
	const most = 10
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return cmp.Or(strings.Join(paths, ", "), "no file")
}
