package workflow

import (
	"context"
	"strings"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/sandboxkey"
	"github.com/steward/steward/internal/yamldoc"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/task"
)

// restrictions reads a step's sandbox, and notes what it asks for that cannot be enforced.
func (p *parser) restrictions(v yamldoc.Value, s *step) {
	switch box := v.Get("sandbox"); {
	case !sandboxkey.Known(box):
		s.confines = append(s.confines, "sandbox with other settings than network, write, read and required")
	case p.outline && sandboxkey.Read(box) != nil:
		s.confines = append(s.confines, "sandbox, while its entry's steps run in its place")
	default:
		s.sandbox = sandboxkey.Read(box)
	}
	if policy := v.Get("policy"); policy.Exists() && string(policy.JSON()) != "false" {
		s.confines = append(s.confines, "policy")
	}

	inputs := v.Get("inputs")
	switch {
	case s.kind == "gate":
		s.command = string(v.Get("command").JSON())
	case inputs.Kind() == jsontree.Object:
		s.command = string(inputs.Get("command").JSON()) + string(inputs.Get("stdin").JSON())
	default:
		s.command = string(inputs.JSON())
	}
}

// confineChosenCommands sandboxes a step whose command comes from a model's answer,
// or may: a map's item, or a transform's result, in a workflow that asks a model.
func (w *Workflow) confineChosenCommands() {
	asksModel := false
	for _, s := range w.all {
		asksModel = asksModel || s.kind == "agent" || s.uses == task.ToolName || s.kind == "subworkflow"
	}
	for _, s := range w.all {
		computed := strings.Contains(s.command, "$steps") || strings.Contains(s.command, "$item")
		if asksModel && computed && s.sandbox == nil && w.sandbox == nil && (s.kind == "tool" || s.kind == "gate") {
			s.sandbox = &permission.Sandbox{}
		}
	}
}

// confined returns a context in which an attempt's commands get the sandbox of its workflow and of its step.
func (a *attempt) confined(ctx context.Context) context.Context {
	for _, box := range []*permission.Sandbox{a.w.sandbox, a.step.sandbox} {
		if box != nil {
			ctx = permission.WithSandbox(ctx, *box)
		}
	}
	return ctx
}
