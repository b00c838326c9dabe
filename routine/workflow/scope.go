package workflow

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/routine/workflow/internal/expr"
)

// Transform computes a step's output, which is anything that encodes as JSON.
// It must have no effects: one that a crash cuts short is run again.
type Transform func(ctx context.Context, s Scope) (any, error)

// Scope is what a [Transform] can read.
type Scope struct {
	Inputs json.RawMessage // The step's own inputs, with their references filled in; nil if it has none.
	values *scope
}

// JSON returns the value of a reference such as "$steps.fetch.items", or nil if there is none.
func (s Scope) JSON(reference string) json.RawMessage {
	if ref, err := expr.ParseRef(reference); err == nil && s.values != nil {
		if n := ref.Get(s.values); n != nil {
			return n.JSON()
		}
	}
	return nil
}

// Decode reads the value of a reference into v. It fails if there is none.
func (s Scope) Decode(reference string, v any) error {
	data := s.JSON(reference)
	if data == nil {
		return fmt.Errorf("%s has no value", reference)
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s: %w", reference, err)
	}
	return nil
}

// Steps lists, sorted, the ids of the steps whose outputs can be read.
func (s Scope) Steps() (ids []string) {
	for v := s.values; v != nil; v = v.outer {
		ids = slices.AppendSeq(ids, maps.Keys(v.outputs))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// scope holds what references read. Each item of a map and each parallel
// branch writes to its own, so that none sees another's outputs.
type scope struct {
	input, item, index, run *jsontree.Node
	outputs                 map[string]*jsontree.Node
	outer                   *scope
}

// Root implements [expr.Env].
func (s *scope) Root(name, step string) *jsontree.Node {
	switch name {
	case "input":
		return s.input
	case "item":
		return s.item
	case "index":
		return s.index
	case "run":
		return s.run
	}
	for ; s != nil; s = s.outer {
		if n, ok := s.outputs[step]; ok {
			return n
		}
	}
	return nil
}

func (s *scope) inner() *scope {
	in := *s
	in.outputs, in.outer = map[string]*jsontree.Node{}, s
	return &in
}

// snapshot returns a copy that later steps do not change.
func (s *scope) snapshot() *scope {
	if s == nil {
		return nil
	}
	c := *s
	c.outputs, c.outer = maps.Clone(s.outputs), s.outer.snapshot()
	return &c
}
