package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/work"
)

// run is an execution while this process holds its lease.
type run struct {
	*Executor
	plan     compiler.Plan
	index    map[string]int // Of each node in the plan.
	lease    work.Lease
	branch   string
	approved []string

	mu    sync.Mutex
	state record.Execution
}

func newRun(x *Executor, plan compiler.Plan, e record.Execution, lease work.Lease, approved []string) *run {
	r := &run{Executor: x, plan: plan, index: map[string]int{}, lease: lease, branch: e.Branch, approved: approved, state: e}
	for i, n := range plan.Nodes {
		r.index[n.ID] = i
	}
	return r
}

// execute ends the execution, or else hands it back to be resumed.
func (r *run) execute(caller context.Context) (record.Execution, error) {
	// Inner runs are left to be resumed only if their context ends with this cause.
	lasting := context.WithoutCancel(caller)
	ctx, stop := context.WithCancelCause(lasting)
	defer stop(nil)
	defer context.AfterFunc(caller, func() { stop(work.ErrStopping) })()
	ctx, drop := r.keeper.Hold(ctx, r.lease)
	defer drop()

	err := r.open(ctx)
	if err == nil {
		err = r.schedule(ctx, func() { stop(work.ErrStopping) })
	}
	if err == nil {
		err = r.finish(ctx)
	}
	if err != nil {
		_ = r.cfg.Stores.Work.Release(lasting, r.lease, r.cfg.Clock.Now()) // Failing that, it lapses.
		if caller.Err() != nil {
			err = context.Cause(caller)
		}
		return r.state, fmt.Errorf("plan %s stopped, and goes on when it is run again: %w", r.plan.JobID, err)
	}
	return r.state, nil
}

// open makes sure of the branch, and of the nodes that a crash cut short.
func (r *run) open(ctx context.Context) error {
	tip, err := r.cfg.Git.Tip(ctx, r.branch)
	if err != nil {
		return err
	} else if tip == "" { // It is new, or was deleted with all that was merged.
		if r.state.Base, err = r.cfg.Git.Tip(ctx, ""); err != nil {
			return err
		}
		r.state.Nodes = pending(r.plan)
		if err := r.save(ctx, nil, "", ""); err != nil {
			return err
		}
		return r.cfg.Git.Move(ctx, r.branch, "", r.state.Base)
	}
	if err := r.cfg.Git.Move(ctx, r.branch, tip, tip); err != nil { // Learn now if it is checked out.
		return err
	}
	for i, res := range r.state.Nodes {
		if res.Status != record.Running || exists(res.Worktree) && (r.cfg.Worker.Resumes || byHand(res)) {
			continue
		}
		if res.Commit != "" { // Only the repair of its merge is lost.
			r.state.Nodes[i].Status, r.state.Nodes[i].Attempts = record.Verified, res.Attempts[:len(res.Attempts)-1]
			continue
		}
		r.state.Nodes[i] = record.Result{ID: res.ID, Status: record.Pending}
	}
	if r.lease.Token == 1 {
		return nil
	}
	home := filepath.Join(r.cfg.Dir, r.lease.Unit)
	entries, _ := os.ReadDir(home) // There may be none yet.
	for _, entry := range entries {
		dir := filepath.Join(home, entry.Name())
		if !slices.ContainsFunc(r.state.Nodes, func(res record.Result) bool { return res.Worktree == dir }) {
			r.remove(ctx, dir)
		}
	}
	return r.save(ctx, nil, "plan.resumed", "on branch "+r.branch)
}

// schedule starts each step as soon as it may be taken. A step's error is no
// fault of its node's, so it stops the others and leaves all to be resumed.
func (r *run) schedule(ctx context.Context, stop func()) error {
	var first sync.Once
	var cause error
	busy, ended := map[int]bool{}, make(chan int) // True for a step that holds a worker.
	for workers := 0; ; {
		turn := true // Nodes are merged in the plan's order, however fast their workers are.
		results := r.results()
		for i, res := range results {
			_, taken := busy[i]
			step, works := r.next(results, i, turn)
			turn = turn && res.Status.Ended()
			if step == nil || taken || works && workers == r.cfg.Parallel || ctx.Err() != nil {
				continue
			}
			if busy[i] = works; works {
				workers++
			}
			go func() {
				if err := step(ctx, r.plan.Nodes[i], res); err != nil {
					first.Do(func() { cause = err })
					stop()
				}
				ended <- i
			}()
		}
		if len(busy) == 0 {
			return cmp.Or(cause, context.Cause(ctx))
		}
		i := <-ended
		if busy[i] {
			workers--
		}
		delete(busy, i)
	}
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
		if n.Conditional {
			return r.settle(record.Skipped, ""), false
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

func (r *run) finish(ctx context.Context) error {
	status := record.Completed
	if slices.ContainsFunc(r.state.Nodes, func(res record.Result) bool { return !done(res.Status) }) {
		status = record.Failed
	}
	_ = os.Remove(filepath.Join(r.cfg.Dir, r.lease.Unit)) // It stays if it holds a worktree.
	r.state.Status, r.state.FinishedAt, r.state.Criteria = status, r.cfg.Clock.Now().UTC(), criteria(r.plan, r.state.Nodes)
	return r.save(ctx, nil, "plan."+string(status), "on branch "+r.branch)
}

func (r *run) results() []record.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.state.Nodes)
}

// save stores the execution, with a node's result and an event if they are
// given. It refuses once ctx has ended, since what a step saw of a worker or a
// check that was being stopped says nothing about the node.
func (r *run) save(ctx context.Context, res *record.Result, eventType, message string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var node string
	if res != nil {
		node, r.state.Nodes[r.index[res.ID]] = res.ID, *res
	}
	var events []event.Event
	if eventType != "" {
		events = append(events, r.event(r.state, eventType, node, message))
	}
	if err := r.cfg.Stores.Executions.Save(context.WithoutCancel(ctx), record.Change{Lease: r.lease, Execution: r.state, Events: events}); err != nil {
		return fmt.Errorf("store progress: %w", err)
	}
	event.Emit(ctx, r.cfg.Sink, events...)
	return nil
}

// checkout makes a worktree at the branch's tip. Its name holds the lease's
// token, so that a worker that outlived a killed process cannot write in it.
func (r *run) checkout(ctx context.Context, res record.Result) (dir, tip string, err error) {
	if tip, err = r.cfg.Git.Tip(ctx, r.branch); err != nil {
		return "", "", err
	} else if tip == "" {
		return "", "", errors.New("branch " + r.branch + " has been deleted")
	}
	dir = filepath.Join(r.cfg.Dir, r.lease.Unit, fmt.Sprintf("%s-%d-%d", res.ID, r.lease.Token, len(res.Attempts)))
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

func exists(dir string) bool {
	_, err := os.Stat(dir)
	return err == nil
}
