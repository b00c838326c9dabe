package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine/internal/class"
	"github.com/steward/steward/routine/workflow/internal/expr"
)

// drive runs the steps and then cleans up. It returns nil once the run can end.
func (x *execution) drive(caller context.Context) error {
	w, c := x.bundle.root(), &x.run.Checkpoint
	if c.Recoveries > maxRecoveries {
		crashing := permanent("interrupted more than the limit of %d times in a row", maxRecoveries)
		if c.Ending != "" { // It is the cleaning up that kills its process.
			return withCleanup(x.run.Failure, []*Failure{crashing})
		}
		c.Ending, x.run.Failure = Failed, crashing
		c.Recoveries = 0
		if err := x.beginCleanUp(caller); err != nil {
			return err
		}
	}
	info := expr.Object(expr.Member("id", expr.String(x.run.ID)), expr.Member("workflowId", expr.String(w.ID)),
		expr.Member("startedAt", expr.String(x.run.CreatedAt.Format(time.RFC3339))))
	f := frame{w: w, scope: (&scope{input: x.input, run: info}).inner(), undo: new(undoList), count: new(int), halt: &halt{}}
	f.limit = cmp.Or(w.timeout, time.Duration(c.TimeoutMS)*time.Millisecond)
	if c.Ending != "" {
		f.halt.set.Store(true)
	}

	result, cancelled, err := x.forward(caller, f)
	if c.Ending == "" {
		failure, failed := errors.AsType[*Failure](err)
		switch {
		case err == nil:
			c.Ending, x.run.Result = Completed, result.JSON()
		case failed && cancelled:
			c.Ending, x.run.Failure = Cancelled, failure
		case failed:
			c.Ending, x.run.Failure = Failed, failure
		default:
			return err
		}
		if len(w.finally.steps) == 0 && (err == nil || len(f.undo.items) == 0) {
			return nil
		}
		if err := x.beginCleanUp(caller); err != nil {
			return err
		}
	} else if errors.Is(err, work.ErrNotStored) {
		return err // The replay may have missed a compensation that is owed.
	}
	return x.cleanUp(caller, f)
}

// beginCleanUp stores how the run will end, after which none of its own steps begins.
func (x *execution) beginCleanUp(ctx context.Context) error {
	return x.save(ctx, x.run, x.run.event(EventEnding, x.now()))
}

// forward runs the workflow's own steps, which a cancellation stops.
func (x *execution) forward(caller context.Context, f frame) (_ *jsontree.Node, cancelled bool, err error) {
	ctx, cancel := context.WithCancelCause(caller)
	defer cancel(nil)
	x.cancel = cancel
	x.active.Store(x.run.ID, x)
	defer x.active.CompareAndDelete(x.run.ID, x)
	if x.resumed {
		if err := x.heed(context.WithoutCancel(ctx)); err != nil {
			return nil, false, durable.StoreFailed(err)
		}
	}
	defer durable.Every(ctx, x.cfg.Clock, time.Second, func(ctx context.Context) {
		_ = x.heed(ctx) // The next pass tries again.
	})()

	bounded := ctx
	if f.limit == 0 && !x.bundle.statesLimits() {
		var stop func()
		bounded, stop = clock.WithTimeout(ctx, x.cfg.Clock, defaultTimeout, timedOut("the workflow", defaultTimeout))
		defer stop()
	}
	result, err := x.workflow(bounded, f, x.run.CreatedAt)
	return result, ctx.Err() != nil && !durable.HandedOver(ctx) && !errors.Is(context.Cause(ctx), context.DeadlineExceeded), err
}

// heed cancels the work if that has been asked for.
func (x *execution) heed(ctx context.Context) error {
	signals, err := x.cfg.Stores.Journal.Signals(ctx, x.run.ID)
	if slices.ContainsFunc(signals, func(s Signal) bool { return s.Cancel }) {
		x.cancel(ErrCancelled)
	}
	return err
}

// cleanUp compensates a run that did not complete, and runs the final steps.
func (x *execution) cleanUp(caller context.Context, f frame) error {
	ctx, stop := untilHandover(caller)
	defer stop()
	f.halt = &halt{}
	var failures []*Failure
	if x.run.Checkpoint.Ending != Completed {
		var err error
		if failures, err = x.compensate(ctx, f); err != nil {
			return err
		}
	}
	if err := x.finally(ctx, f); err != nil {
		failure, failed := errors.AsType[*Failure](err)
		if !failed {
			return err
		}
		failures = append(failures, failure)
	}
	if len(failures) > 0 {
		x.run.Failure = withCleanup(x.run.Failure, failures)
		if x.run.Checkpoint.Ending == Completed {
			x.run.Checkpoint.Ending, x.run.Result = Failed, nil
		}
	}
	return nil
}

// untilHandover returns a context for cleaning up, which a cancellation or timeout does not end.
func untilHandover(caller context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(caller))
	follow := func() {
		if durable.HandedOver(caller) {
			cancel(context.Cause(caller))
		}
	}
	follow()
	detach := context.AfterFunc(caller, follow)
	return ctx, func() {
		detach()
		cancel(nil)
	}
}

func (x *execution) finally(caller context.Context, f frame) error {
	ctx, stop := untilHandover(caller)
	defer stop()
	f.prefix, f.count = f.prefix+"finally:", new(int)
	_, err := x.walk(ctx, f, f.w.finally, 0)
	return err
}

// workflow runs the steps of f.w, which began at the given time, and returns its result.
func (x *execution) workflow(ctx context.Context, f frame, began time.Time) (*jsontree.Node, error) {
	out, err := x.within(ctx, "the workflow", began, f.w.timeout, func(ctx context.Context) (*jsontree.Node, error) {
		return x.walk(ctx, f, f.w.steps, f.w.start)
	})
	if err != nil {
		return nil, err
	}
	if f.w.result != nil {
		out = f.w.result.Eval(f.scope)
	}
	out = expr.OrNull(out)
	if _, failure := encode("the result", out, f.w.outputs); failure != nil {
		return nil, failure
	}
	return out, nil
}

// within calls do under a deadline that waits count against. Zero means none.
func (x *execution) within(ctx context.Context, what string, began time.Time, limit time.Duration, do func(context.Context) (*jsontree.Node, error)) (*jsontree.Node, error) {
	if limit == 0 {
		return do(ctx)
	}
	deadline := began.Add(limit)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if left := deadline.Sub(x.now()); left <= 0 {
		cancel(timedOut(what, limit))
	} else {
		defer x.cfg.Clock.AfterFunc(left, func() { cancel(timedOut(what, limit)) })()
	}
	out, err := do(ctx)
	if o := durable.Classify(ctx, err); o.End == durable.Waits && o.Until.After(deadline) {
		err = &work.Wait{Until: deadline}
	}
	return out, err
}

func timedOut(what string, limit time.Duration) error {
	return class.Mark(class.Timeout, fmt.Errorf("%s timed out after %s (timeout_ms)", what, cmp.Or(limit, defaultTimeout)))
}
