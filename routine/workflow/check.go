package workflow

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/steward/steward/internal/durable/call"
	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/suggest"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/routine/workflow/internal/expr"
)

// Report is what [Engine.Check] finds in a workflow that is well formed.
type Report struct {
	Workflow *Workflow `json:"workflow"` // With its entry's steps, if that was loaded.
	// Warnings names the keys that have no effect or cannot be enforced, and each
	// tool, workflow, transform or entry that this host lacks.
	Warnings []invalid.Problem `json:"warnings"`
	// Calls lists the calls of tool and gate steps, in subworkflows too. It has
	// none of a workflow whose entry was not loaded, since they are not known.
	Calls []Call `json:"calls"`

	bundle *bundle
}

// Call is a tool call that a step would make.
type Call struct {
	Step  string          `json:"step"`
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input"`
	// Unknown names the keys of Input that lack what references will fill in; "*" means all.
	Unknown []string `json:"unknown,omitempty"`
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
	r := Report{Workflow: b.root(), Warnings: append(append([]invalid.Problem{}, b.lacks...), b.warnings...), bundle: b}
	var bad invalid.Error
	for s := range b.steps {
		if w := b.root(); w.timeout > 0 && s.timeout > w.timeout {
			r.Warnings = append(r.Warnings, s.problem("has a timeout_ms past that of the workflow, which ends it after %s", w.timeout))
		}
		if !s.callsTool() {
			continue
		}
		name, input := s.call(&scope{}, 0)
		i := slices.Index(tools, name)
		if i < 0 {
			r.Warnings = append(r.Warnings, s.problem("calls the tool %q, which this host lacks or wholly denies%s", name, suggest.Hint(name, tools)))
		} else if err := call.CheckInput(specs[i], input.JSON(), s.unknown(&scope{})); err != nil && !b.outlines(s) {
			bad.Problems = append(bad.Problems, s.problem("would be refused by %s: %v", name, err))
		}
	}
	if err := bad.Err(); err != nil {
		return Report{}, err
	}
	r.Calls = r.CallsFor(nil)
	return r, nil
}

// CallsFor is r.Calls for a run with the given inputs, a JSON object, which
// fill in the references that they can. Nil means that none is known.
func (r Report) CallsFor(inputs json.RawMessage) []Call {
	calls := []Call{}
	for _, p := range r.bundle.Parts {
		env := &scope{}
		if p.workflow.Entry != "" && p.workflow.module == nil {
			continue
		} else if p.workflow == r.Workflow && inputs != nil {
			env.input, _ = p.workflow.admit(inputs) // Those that it refuses fill in nothing.
		}
		for _, s := range p.workflow.all {
			if s.callsTool() {
				name, input := s.call(env, 0)
				calls = append(calls, Call{s.id, name, input.JSON(), s.unknown(env)})
			}
		}
	}
	return calls
}

// outlines reports whether a step only stands in for one of an entry that was not loaded.
func (b *bundle) outlines(s *step) bool {
	return slices.ContainsFunc(b.Parts, func(p *part) bool {
		return p.workflow.Entry != "" && p.workflow.module == nil && slices.Contains(p.workflow.all, s)
	})
}

func (s *step) callsTool() bool {
	return (s.kind == "tool" || s.kind == "gate") && s.uses != "" && s.uses != "."
}

// unknown returns the keys of a call's input that env cannot fill in.
func (s *step) unknown(env expr.Env) (keys []string) {
	if s.kind == "tool" {
		return s.inputs.MissingKeys(env)
	}
	if s.inputs.Missing(env) != nil {
		keys = append(keys, "args")
	}
	if s.cwd.Missing(env) != nil {
		keys = append(keys, "cwd")
	}
	return keys
}

// CheckInputs returns the [*invalid.Error] with which a run would refuse the
// given JSON object, or nil.
func (w *Workflow) CheckInputs(inputs json.RawMessage) error {
	_, err := w.admit(inputs)
	return err
}

// call returns the tool and input of a tool or gate step, given the time limit around it, if any.
func (s *step) call(env expr.Env, limit time.Duration) (string, *jsontree.Node) {
	input := s.inputs.Eval(env)
	if s.kind == "gate" {
		return commandTool, s.commandInput(input, s.cwd.Eval(env), limit)
	} else if input == nil {
		input = expr.Object()
	}
	return s.uses, input
}
