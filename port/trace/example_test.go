package trace_test

import (
	"context"
	"fmt"

	"github.com/steward/steward/port/trace"
)

// printer is a tracer that prints, and carries nothing across the queue.
type printer struct{}

func (printer) Pack(context.Context) map[string]string { return nil }

func (printer) Unpack(ctx context.Context, _ map[string]string) context.Context { return ctx }

func (printer) Start(ctx context.Context, s trace.Span) (context.Context, func(trace.End)) {
	return ctx, func(e trace.End) { fmt.Println(s.Kind, s.Name, "ended:", e.Err) }
}

func ExampleStart() {
	_, end := trace.Start(context.Background(), printer{}, trace.Span{Kind: trace.Tool, Name: "read_file"})
	end(trace.End{})
	// Output: tool read_file ended: <nil>
}
