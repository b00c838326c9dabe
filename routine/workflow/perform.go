package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine/internal/class"
	"github.com/steward/steward/routine/internal/secret"
	"github.com/steward/steward/routine/workflow/internal/expr"
	"github.com/steward/steward/task"
)

// perform does the work of an attempt that has not ended.
func (x *execution) perform(ctx context.Context, a *attempt) (*jsontree.Node, error) {
	s := a.step
	if s.kind == "tool" || s.kind == "gate" {
		out, err := x.callTool(ctx, a)
		if err == nil && s.kind == "gate" {
			return x.judge(ctx, a, out)
		}
		return out, err
	}
	if err := x.confirm(ctx, a, Call{Step: a.base}); err != nil {
		return nil, err
	}
	switch s.kind {
	case "transform":
		return x.transform(ctx, a)
	case "approval":
		return x.approve(ctx, a)
	case "suspend":
		return x.suspend(ctx, a)
	case "artifact":
		return nil, nil
	case "branch":
		for _, j := range s.jumps {
			if j.when == nil || j.when.Holds(a.scope) {
				a.Next = j.target
				return expr.Object(expr.Member("next", expr.String(j.target))), nil
			}
		}
		return expr.Object(), nil
	}
	if a.Status != Running {
		if a.ApprovalID != "" { // The wait for leave to begin is not the step's own time.
			a.StartedAt = x.now()
		}
		a.Status, a.ApprovalID = Running, ""
		if err := x.record(ctx, &a.Step); err != nil {
			return nil, err
		}
	}
	a.begun = true
	if s.kind == "agent" {
		return x.agent(ctx, a)
	}
	return x.within(ctx, fmt.Sprintf("step %q", a.Key), a.StartedAt, s.timeout, func(ctx context.Context) (*jsontree.Node, error) {
		return x.descend(ctx, a)
	})
}

// contain runs a host's code within the step's time limit.
func contain[T any](ctx context.Context, x *execution, s *step, f func(context.Context) (T, error)) (T, error) {
	ctx, stop := clock.WithTimeout(ctx, x.cfg.Clock, cmp.Or(s.timeout, defaultTimeout), timedOut("it", s.timeout))
	defer stop()
	v, err := durable.Call(ctx, x.cfg.Clock, x.cfg.Logger, f)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if err != nil {
		// Whatever it wraps is the host's, and must not steer this run.
		err = &Failure{Message: err.Error(), Permanent: IsPermanent(err), Class: class.Of(err)}
	}
	return v, err
}

func (x *execution) callTool(ctx context.Context, a *attempt) (*jsontree.Node, error) {
	if a.step.kind == "gate" { // A missing argument would change what the command means.
		if err := cmp.Or(a.step.inputs.Missing(a.scope), a.step.cwd.Missing(a.scope)); err != nil {
			return nil, permanent("%v", err)
		}
	}
	name, input := a.step.call(a.scope)
	data, failure := encode("its input", input, nil)
	if failure != nil {
		return nil, failure
	}
	if a.Status == Running {
		if spec, err := x.spec(ctx, name); err != nil {
			return nil, err
		} else if !spec.Idempotent {
			return nil, interrupted(name)
		}
	}
	if err := x.confirm(ctx, a, Call{Step: a.base, Tool: name, Input: data}); err != nil {
		return nil, err
	}
	// Every attempt has the same id, so that a tool can tell a repeat.
	permit, err := x.session.Authorize(ctx, tool.Call{ID: x.run.ID + "/" + a.base, Name: name, Input: data})
	if err != nil {
		return nil, err
	}
	a.Status, a.Tool = Running, name
	if err := x.record(ctx, &a.Step); err != nil {
		return nil, err
	}
	result, err := contain(ctx, x, a.step, permit.Dispatch)
	if err != nil {
		return nil, err
	}
	return decodeResult(result.Content)
}

func interrupted(name string) error {
	return class.Mark(class.Interrupted, fmt.Errorf("interrupted: the call to %s may or may not have had its effect", name))
}

// spec describes a tool. It is zero for one that the run cannot see.
func (x *execution) spec(ctx context.Context, name string) (tool.Spec, error) {
	specs, err := x.session.Tools(ctx)
	for _, spec := range specs {
		if spec.Name == name {
			return spec, nil
		}
	}
	return tool.Spec{}, err
}

// decodeResult reads text as JSON if it is that, and otherwise as a string.
func decodeResult(text string) (*jsontree.Node, error) {
	if len(text) > maxValueBytes {
		return nil, permanent("its output is larger than the limit of %d MiB", maxValueBytes>>20)
	}
	n, err := jsontree.Parse([]byte(text))
	if err == nil {
		return n, nil
	} else if json.Valid([]byte(text)) {
		return nil, permanent("its output: %v", err)
	}
	return expr.String(strings.ToValidUTF8(text, "\uFFFD")), nil
}

// parseDefused reads JSON that comes from outside the workflow, and so must not name its routine's secrets.
func parseDefused(ctx context.Context, data []byte) (*jsontree.Node, error) {
	return jsontree.Parse([]byte(secret.Defuse(ctx, string(data))))
}

func (x *execution) transform(ctx context.Context, a *attempt) (*jsontree.Node, error) {
	s, in := a.step, Scope{values: a.scope.snapshot()}
	if inputs := s.inputs.Eval(a.scope); inputs != nil {
		var failure *Failure
		if in.Inputs, failure = encode("its input", inputs, nil); failure != nil {
			return nil, failure
		}
	}
	data, err := contain(ctx, x, s, func(ctx context.Context) (json.RawMessage, error) {
		if s.function != "" {
			return a.w.module.Call(ctx, s.function, in)
		}
		v, err := x.cfg.Transforms[s.uses](ctx, in)
		if err != nil {
			return nil, err
		}
		return jsonx.Marshal(v)
	})
	if err != nil {
		return nil, err
	}
	return decodeResult(string(data))
}

func (x *execution) agent(ctx context.Context, a *attempt) (*jsontree.Node, error) {
	s, dir := a.step, x.run.Dir
	prompt, err := s.prompt.Render(a.scope)
	if err = cmp.Or(err, s.cwd.Missing(a.scope)); err != nil {
		return nil, permanent("%v", err)
	}
	if cwd := s.cwd.Eval(a.scope); cwd != nil {
		if !filepath.IsLocal(expr.Text(cwd)) {
			return nil, permanent("cwd is %.80q, and must be a relative path within the run's directory", expr.Text(cwd))
		}
		dir = filepath.Join(dir, expr.Text(cwd))
	}
	run, err := x.cfg.Tasks.Run(secret.Withhold(ctx), task.Request{
		Definition: &task.Definition{
			Title: a.w.ID + " " + s.id, Template: "{{prompt}}", Output: s.answer,
			Inputs:        json.RawMessage(`{"type":"object","properties":{"prompt":{"type":"string"}}}`),
			RequiredTools: []string{"*"}, Unattended: x.run.Unattended, Limits: task.Limits{Timeout: s.timeout},
		},
		Inputs: map[string]string{"prompt": prompt}, Dir: dir, Principal: x.run.Principal, Ceiling: x.run.Checkpoint.Ceiling,
		Parent: &work.Parent{Lease: x.lease, Key: x.run.ID + "/" + a.Key},
	})
	if errors.Is(err, task.ErrCancelled) && ctx.Err() == nil {
		return nil, permanent("its run %s was cancelled", run.ID)
	} else if err != nil {
		return nil, err
	}
	answer := expr.Member("text", expr.String(secret.Defuse(ctx, run.Output)))
	if s.answer != nil {
		if answer, err = parseDefused(ctx, run.Data); err != nil {
			return nil, err
		}
		answer = expr.Member("output", answer)
	}
	return expr.Object(expr.Member("sessionId", expr.String(run.ID)), answer), nil
}
