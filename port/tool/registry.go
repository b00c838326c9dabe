package tool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/suggest"
	"github.com/steward/steward/port/invalid"
)

// Registry is a [Dispatcher] of tools in this process. Its zero value has no
// tools, and it is safe for concurrent use.
type Registry struct {
	mu    sync.RWMutex
	specs []Spec
	tools map[string]*checked
}

// NewRegistry returns a registry of the given tools, or the error of [Registry.Add].
func NewRegistry(tools ...Tool) (*Registry, error) {
	r := &Registry{}
	if err := r.Add(tools...); err != nil {
		return nil, err
	}
	return r, nil
}

// Add registers all of the tools or none. The error is an [*invalid.Error] that
// lists every bad or taken name, unknown risk, unusable schema, missing handler
// and field in Touches that the schema lacks. See also [Spec.Yields].
func (r *Registry) Add(tools ...Tool) error {
	r.mu.Lock()
	defer r.mu.Unlock()

	// Readers may hold the old list and map.
	specs, byName := slices.Clone(r.specs), map[string]*checked{}
	maps.Copy(byName, r.tools)

	var problems invalid.Error
	for _, t := range tools {
		field := fmt.Sprintf("tools[%q]", t.Name)
		i := -1
		if byName[t.Name] != nil {
			i = indexOf(specs, t.Name)
		}
		if i >= 0 && !t.Yields && !specs[i].Yields {
			problems.Add(field+".name", "is taken by another tool")
		}
		c, err := check(t)
		problems.Merge(field, err)

		switch {
		case i < 0:
			specs, byName[t.Name] = append(specs, t.Spec), c
		case !t.Yields:
			specs[i], byName[t.Name] = t.Spec, c
		}
	}
	if err := problems.Err(); err != nil {
		return err
	}
	r.specs, r.tools = specs, byName
	return nil
}

func indexOf(specs []Spec, name string) int {
	return slices.IndexFunc(specs, func(s Spec) bool { return s.Name == name })
}

// Tools lists the tools in the order in which they were added.
func (r *Registry) Tools(context.Context) ([]Spec, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Clip(r.specs), nil
}

// Dispatch checks the call's input against the tool's schema, and runs the tool.
// Bad input gives an [*invalid.Error], and a panic in the tool an error.
//
// The schema's defaults are not filled in, so that a tool acts on exactly the
// input that permission rules saw.
func (r *Registry) Dispatch(ctx context.Context, call Call) (result Result, err error) {
	r.mu.RLock()
	t, specs := r.tools[call.Name], r.specs
	r.mu.RUnlock()
	if t == nil {
		return Result{}, unknown(call.Name, specs)
	}
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	call.Input = jsontree.OrEmpty(call.Input)
	if err := t.validate(call.Input); err != nil {
		return Result{}, err
	}
	defer func() {
		if p := recover(); p != nil {
			result, err = Result{}, fmt.Errorf("tool %q panicked: %v", call.Name, p)
		}
	}()
	return t.handler(ctx, call)
}

func unknown(name string, specs []Spec) error {
	names := make([]string, len(specs))
	for i, s := range specs {
		names[i] = s.Name
	}
	return fmt.Errorf("%w %.*q%s", ErrUnknown, maxNameLen, name, suggest.Hint(name, names))
}
