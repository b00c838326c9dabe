package routine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine/internal/class"
	"github.com/steward/steward/routine/internal/secret"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/template"
)

var (
	errNoVault     = errors.New("its inputs name a secret, and this host has no vault")
	errNoTasks     = errors.New("this host runs no tasks")
	errNoWorkflows = errors.New("this host runs no workflows")
)

// session opens the guard for a routine, which sees every tool and is granted none.
func (s *Service) session(w *workspace, r Routine, fire work.Lease) (*permission.Session, error) {
	c := permission.Caller{Principal: r.Principal(), Scope: r.Principal(), RunID: fire.Unit, Lease: fire, Unattended: r.Unattended}
	if w.Dir != s.cfg.Guard.Dir() {
		c.Grants = &permission.Grants{Dir: w.Dir, Tools: []string{"*"}}
	}
	return s.cfg.Guard.Open(c)
}

func (t Target) call() tool.Call {
	if len(t.Inputs) == 0 {
		return tool.Call{Name: t.Tool, Input: json.RawMessage("{}")}
	}
	return tool.Call{Name: t.Tool, Input: t.Inputs}
}

func (s *Service) spec(ctx context.Context, name string) (spec tool.Spec, found bool, err error) {
	specs, err := s.cfg.Guard.Tools(ctx)
	if i := slices.IndexFunc(specs, func(s tool.Spec) bool { return s.Name == name }); i >= 0 {
		return specs[i], true, nil
	}
	return tool.Spec{}, false, err
}

// checkEventText keeps an event's text out of a line that a shell will read.
func (s *Service) checkEventText(ctx context.Context, t Target) error {
	spec, _, err := s.spec(ctx, t.Tool)
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(t.Inputs, &fields) // There may be none.
	for _, m := range reference.FindAllSubmatch(fields[spec.Touches.Command], -1) {
		if isEventRef(string(m[1])) {
			return invalid.Field("target.inputs."+spec.Touches.Command, "a shell would run the text of %s: use command_execute, with it as an argument", m[0])
		}
	}
	return err
}

// runTool authorizes the call, records it and makes it, in that order.
func (f firing) runTool(ctx context.Context, t Target) (json.RawMessage, error) {
	call := t.call()
	call.ID = f.Parent.Key
	made, err := f.cfg.Stores.Progress.Marked(ctx, f.ID, call.ID)
	if err != nil {
		return nil, err
	}
	spec, _, err := f.spec(ctx, call.Name)
	switch {
	case err != nil:
		return nil, err
	case made && call.Name == task.ToolName:
		return f.runStoredTask(ctx, call)
	case made && !spec.Idempotent:
		return nil, class.Mark(class.Interrupted, fmt.Errorf("interrupted: the call to %s has no result, and may have had its effect", call.Name))
	}

	session, err := f.session(f.w, f.Routine, f.Parent.Lease)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	permit, err := session.Authorize(ctx, call)
	if errors.Is(err, tool.ErrUnknown) {
		return nil, err // It may be there for the next attempt.
	} else if err != nil {
		return nil, fmt.Errorf("call to %s: %w", call.Name, err)
	}
	if _, err := f.cfg.Stores.Progress.Mark(ctx, Mark{FireID: f.ID, Step: call.ID, Lease: &f.Parent.Lease}); err != nil {
		return nil, err
	}
	if call.Name == task.ToolName { // Run inside the fire, it can wait and be resumed.
		return f.runStoredTask(ctx, call)
	}
	result, err := permit.Dispatch(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", call.Name, cmp.Or(context.Cause(ctx), err))
	}
	output := json.RawMessage(strings.ToValidUTF8(result.Content, "\uFFFD"))
	if !json.Valid(output) || len(output) > maxEventBytes {
		output = quote(strings.ToValidUTF8(result.Content[:min(len(result.Content), maxEventBytes/2)], ""))
	}
	if spec.Touches.Command != "" || spec.Touches.Program != "" {
		return output, exitError(result.Content)
	}
	return output, nil
}

// exitError fails the fire of a command that did not succeed.
func exitError(content string) error {
	var r struct {
		ExitCode int
		TimedOut bool
		Stderr   string
	}
	_ = json.Unmarshal([]byte(content), &r) // A host's own tool may report otherwise.
	if r.TimedOut {
		return class.Mark(class.Timeout, errors.New("the command timed out"))
	} else if r.ExitCode != 0 {
		tail := strings.TrimSpace(r.Stderr[max(0, len(r.Stderr)-500):])
		return class.Mark(class.Exit, errors.New(strings.TrimSuffix(fmt.Sprintf("the command exited with %d: %s", r.ExitCode, tail), ": ")))
	}
	return nil
}

func (f firing) runStoredTask(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	var in task.ToolInput
	if err := json.Unmarshal(call.Input, &in); err != nil {
		return nil, err
	}
	return f.runTask(ctx, task.Request{TaskID: in.Task, Inputs: in.Inputs, Dir: f.w.Dir})
}

func (f firing) runAgent(ctx context.Context, a Agent) (json.RawMessage, error) {
	dir, err := f.w.within(".", a.Dir)
	if err != nil {
		return nil, invalid.Field("target.agent.cwd", "%v", err)
	}
	return f.runTask(ctx, task.Request{Dir: f.w.name(dir), Definition: &task.Definition{
		Title: f.Routine.ID, Template: template.Escape(a.Prompt), RequiredTools: []string{"*"}, ContextFlags: a.Flags,
		Unattended: f.Routine.Unattended, Limits: task.Limits{Timeout: f.Routine.Timeout},
	}})
}

func (f firing) runTask(ctx context.Context, req task.Request) (json.RawMessage, error) {
	if f.cfg.Tasks == nil {
		return nil, scheduler.Permanent(errNoTasks)
	}
	req.Principal, req.Parent = f.Routine.Principal(), &f.Parent
	run, err := f.cfg.Tasks.Run(secret.Withhold(ctx), req)
	switch {
	case run.ID == "":
		return nil, err
	case err == nil && len(run.Denied) > 0:
		err = scheduler.Permanent(fmt.Errorf("run %s was refused its call to %s: %s", run.ID, run.Denied[0].Tool, run.Denied[0].Reason))
	case run.Status == task.Failed && run.InFlight != nil && ctx.Err() == nil:
		err = class.Mark(class.Interrupted, err)
	}
	output, encodeErr := jsonx.Marshal(run.Summary())
	return output, cmp.Or(err, encodeErr)
}

// workflowSource finds a routine's workflow: a path is relative to the routine's folder.
func (s *Service) workflowSource(w *workspace, reg registration, ref WorkflowRef) (workflow.Source, error) {
	src := workflow.Source{FS: w.FS, ID: ref.ID, Inline: ref.Inline}
	var err error
	switch {
	case s.cfg.Workflows == nil:
		return src, scheduler.Permanent(errNoWorkflows)
	case ref.Inline != nil:
		src.Base = path.Dir(reg.Path)
	case ref.File != "":
		if src.Path, err = w.within(path.Dir(reg.Path), ref.File); err != nil {
			return src, invalid.Field("target.workflow", "%v", err)
		}
	}
	return src, nil
}

func (f firing) runWorkflow(ctx context.Context, t Target) (json.RawMessage, error) {
	src, err := f.workflowSource(f.w, f.registration, *t.Workflow)
	if err != nil {
		return nil, err
	}
	run, err := f.cfg.Workflows.Run(ctx, workflow.Request{
		Source: src, Inputs: t.call().Input, Principal: f.Routine.Principal(), Unattended: f.Routine.Unattended, Dir: f.w.Dir, Parent: &f.Parent,
	})
	if err != nil && workflow.IsPermanent(err) && ctx.Err() == nil {
		err = scheduler.Permanent(err)
	}
	return run.Result, err
}

// within returns name, which is absolute or relative to a folder, as a path in the workspace's FS.
func (w *workspace) within(folder, name string) (string, error) {
	rel := path.Join(folder, filepath.ToSlash(name))
	if filepath.IsAbs(name) {
		native, _ := filepath.Rel(w.Dir, name) // If there is none, it is empty and so not valid.
		rel = filepath.ToSlash(native)
	}
	if !fs.ValidPath(rel) {
		return "", fmt.Errorf("%s lies outside the workspace %s", name, w.Dir)
	}
	return rel, nil
}
