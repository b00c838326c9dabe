package workflow

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/suggest"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/routine/workflow/internal/expr"
)

// Report is what [Engine.Check] finds in a workflow that is well formed.
type Report struct {
	Workflow *Workflow `json:"workflow"` // With its entry's steps, if that was loaded.
	// Warnings names the keys that have no effect, and each tool, workflow,
	// transform or entry that this host lacks.
	Warnings []invalid.Problem `json:"warnings"`
	// Calls lists the calls of tool and gate steps, in subworkflows too. It has
	// none of a workflow whose entry was not loaded, since they are not known.
	Calls []Call `json:"calls"`
}

// Call is a tool call that a step would make.
type Call struct {
	Step    string          `json:"step"`
	Tool    string          `json:"tool"`
	Input   json.RawMessage `json:"input"`
	Partial bool            `json:"partial,omitempty"` // Input lacks what references will fill in.
}

// Check reads a workflow with its entry and subworkflows, and runs no step. A
// malformed one gives an [*invalid.Error].
func (e *Engine) Check(ctx context.Context, src Source) (Report, error) {
	b, err := e.gather(ctx, src)
	if err != nil {
		return Report{}, err
	}
	specs, err := e.cfg.Guard.Tools(ctx)
	if err != nil {
		return Report{}, err
	}
	var tools []string
	for _, spec := range specs {
		tools = append(tools, spec.Name)
	}
	r := Report{Workflow: b.root(), Warnings: append(append([]invalid.Problem{}, b.lacks...), b.warnings...), Calls: []Call{}}
	for _, p := range b.Parts {
		for _, s := range p.workflow.all {
			if s.kind != "tool" && s.kind != "gate" || s.uses == "" || s.uses == "." {
				continue
			}
			name, input := s.call(&scope{})
			if !slices.Contains(tools, name) {
				r.Warnings = append(r.Warnings, s.problem("calls the tool %q, which this host lacks or wholly denies%s", name, suggest.Hint(name, tools)))
			}
			if p.workflow.Entry == "" || p.workflow.module != nil {
				r.Calls = append(r.Calls, Call{s.id, name, input.JSON(), len(s.inputs.Refs())+len(s.cwd.Refs()) > 0})
			}
		}
	}
	return r, nil
}

// CheckInputs returns the [*invalid.Error] with which a run would refuse the
// given JSON object, or nil.
func (w *Workflow) CheckInputs(inputs json.RawMessage) error {
	_, err := w.admit(inputs)
	return err
}

// call returns the tool and input of a tool or gate step.
func (s *step) call(env expr.Env) (string, *jsontree.Node) {
	input := s.inputs.Eval(env)
	if s.kind == "gate" {
		return commandTool, s.commandInput(input, s.cwd.Eval(env))
	} else if input == nil {
		input = expr.Object()
	}
	return s.uses, input
}
