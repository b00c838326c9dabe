package porttest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/steward/steward/port/tool"
)

// Tools is a [tool.Dispatcher] of stubs that records the calls that reach it.
// Its zero value has no tools.
type Tools struct {
	mu    sync.Mutex
	specs []tool.Spec
	stubs map[string]tool.Handler
	calls []tool.Call
}

// Stub adds a tool that always returns content, and returns t.
func (t *Tools) Stub(spec tool.Spec, content string) *Tools {
	return t.Handle(spec, func(context.Context, tool.Call) (tool.Result, error) {
		return tool.Result{Content: content}, nil
	})
}

// Handle adds a tool that h implements, in place of any with its name, and returns t.
func (t *Tools) Handle(spec tool.Spec, h tool.Handler) *Tools {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stubs == nil {
		t.stubs = map[string]tool.Handler{}
	}
	t.specs = append(slices.DeleteFunc(t.specs, func(s tool.Spec) bool { return s.Name == spec.Name }), spec)
	t.stubs[spec.Name] = h
	return t
}

// Tools lists the stubs in the order in which they were added.
func (t *Tools) Tools(context.Context) ([]tool.Spec, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.specs), nil
}

// Dispatch records the call and runs its stub.
func (t *Tools) Dispatch(ctx context.Context, call tool.Call) (tool.Result, error) {
	t.mu.Lock()
	t.calls = append(t.calls, call)
	h, ok := t.stubs[call.Name]
	t.mu.Unlock()
	if !ok {
		return tool.Result{}, fmt.Errorf("%w %q", tool.ErrUnknown, call.Name)
	}
	return h(ctx, call)
}

// Calls returns the calls so far, in order.
func (t *Tools) Calls() []tool.Call {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.calls)
}
