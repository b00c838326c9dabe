package task

import (
	"context"
	"fmt"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/schema"
	"github.com/steward/steward/port/invalid"
)

// Typed is a task that takes and returns Go values.
type Typed[In, Out any] struct {
	Task Task
	svc  *Service
}

// Define is [Service.Put] with the schemas that d lacks derived from In and Out.
// In is a struct: its fields are named by their json tags, described by their
// jsonschema tags, and required unless tagged omitempty or omitzero. The
// template must not use such an optional field, which a zero value leaves out.
// If Out is string, the answer is free text.
func Define[In, Out any](ctx context.Context, s *Service, d Definition) (*Typed[In, Out], error) {
	var bad invalid.Error
	var err error
	if len(d.Inputs) == 0 {
		d.Inputs, err = schema.For[In]()
		bad.Merge("inputs", err)
	}
	if _, text := any(new(Out)).(*string); !text && len(d.Output) == 0 {
		d.Output, err = schema.For[Out]()
		bad.Merge("output", err)
	}
	if err := bad.Err(); err != nil {
		return nil, err
	}
	t, err := s.Put(ctx, d)
	if err != nil {
		return nil, err
	}
	return &Typed[In, Out]{Task: t, svc: s}, nil
}

// Run is [Service.Run] with typed inputs, and also returns the decoded answer.
func (t *Typed[In, Out]) Run(ctx context.Context, in In) (Out, Run, error) {
	var out Out
	run, err := t.svc.Run(ctx, Request{TaskID: t.Task.ID, Inputs: in})
	if err != nil {
		return out, run, err
	}
	if text, ok := any(&out).(*string); ok {
		*text = run.Output
	} else if out, err = jsontree.Unmarshal[Out](run.Data); err != nil {
		return out, run, fmt.Errorf("decode the answer of run %s: %w", run.ID, err)
	}
	return out, run, nil
}
