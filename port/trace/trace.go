// Package trace is the port through which Steward tells how long its work takes, and
// what lies within what. adapter/otel implements it.
package trace

import (
	"context"
	"time"

	"github.com/steward/steward/port/work"
)

// Tracer hears of each stretch of work. It is called concurrently, and must not block.
type Tracer interface {
	// Carrier takes a trace across the queue.
	work.Carrier

	// Start returns the context for what lies within a span, and a function to call once, at its end.
	Start(ctx context.Context, s Span) (context.Context, func(End))
}

// Kind is what a span is of.
type Kind string

// The kinds. Work that waits, or changes process, has a span for each stretch.
const (
	Run      Kind = "run"
	Tool     Kind = "tool"
	Fire     Kind = "fire"
	Workflow Kind = "workflow"
	Step     Kind = "step"
)

// Span is a stretch of work that is starting.
type Span struct {
	Kind   Kind
	Name   string        // The id of the task, schedule, workflow or step, or the tool's name.
	ID     string        // Of the run, call or fire, or the step's key.
	Thread string        // Of a run.
	Late   time.Duration // How long after it was due a fire's first attempt starts.
	Input  []byte        // Of a tool's call. It is users' text, and must not be changed.
}

// End is how a span ended.
type End struct {
	Err    error  // Nil if it succeeded. Its text may be users'.
	Output string // Of a tool's call. It is users' text.
}

// Start calls t, which may be nil.
func Start(ctx context.Context, t Tracer, s Span) (context.Context, func(End)) {
	if t == nil {
		return ctx, func(End) {}
	}
	return t.Start(ctx, s)
}
