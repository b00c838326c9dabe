package llm

import "context"

// Streamer is a [Model] that can show a reply while it is being written.
type Streamer interface {
	Model

	// Stream is Generate, and also calls onDelta with each piece of the reply: in
	// order, one at a time, and not after it has returned. The pieces are only for
	// showing, since the Response alone says what the reply was.
	Stream(ctx context.Context, req Request, onDelta func(Delta)) (Response, error)
}

// Delta is a piece of a reply that is under way.
type Delta struct {
	Kind DeltaKind `json:"kind"`
	Text string    `json:"text,omitempty"`
}

// DeltaKind says what a [Delta] is a piece of.
type DeltaKind string

// The kinds of delta.
const (
	DeltaText      DeltaKind = "text"      // More of the reply's text.
	DeltaReasoning DeltaKind = "reasoning" // More of the model's thinking, if the provider shows it.
	DeltaCall      DeltaKind = "call"      // A tool call has begun; Text is the tool's name.
	DeltaRestart   DeltaKind = "restart"   // The reply broke off: the pieces so far are void, and it starts again.
)

// Stream asks m, with deltas if it is a [Streamer] and onDelta is not nil.
func Stream(ctx context.Context, m Model, req Request, onDelta func(Delta)) (Response, error) {
	streamer, ok := m.(Streamer)
	if !ok || onDelta == nil {
		return m.Generate(ctx, req)
	}
	return streamer.Stream(ctx, req, onDelta)
}
