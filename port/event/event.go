// Package event is the port through which Steward tells what happened.
//
// A change of state is stored together with its event in one sequenced [Log],
// which any process can read from a cursor. A [Sink] hears of events as they
// happen in this process, and also of passing notices that are never stored.
package event

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Event is something that happened.
type Event struct {
	Seq     int64           `json:"seq,omitempty"` // Its place in the log; set on events read from there.
	Type    string          `json:"type"`
	Subject string          `json:"subject,omitempty"` // The id of what it happened to.
	Owner   string          `json:"owner,omitempty"`   // Whose that is, if anybody's.
	Time    time.Time       `json:"time"`
	Data    json.RawMessage `json:"data,omitempty"` // A JSON object, whose fields depend on Type.
}

// New returns an event whose Data is data as JSON. It panics if data cannot be
// encoded, which is a fault in the payload's type.
func New[T any](typ, subject string, at time.Time, data T) Event {
	raw, err := json.Marshal(data)
	if err != nil {
		panic(fmt.Sprintf("event %s: %v", typ, err))
	}
	return Event{Type: typ, Subject: subject, Time: at.UTC(), Data: raw}
}

// For returns e as an event of the given owner's.
func (e Event) For(owner string) Event {
	e.Owner = owner
	return e
}

// Sink hears of events in the process where they happen. Emit is called
// concurrently, by the goroutines that do the work, and must not block.
type Sink interface {
	Emit(ctx context.Context, e Event)
}

// SinkFunc makes a [Sink] of a function.
type SinkFunc func(ctx context.Context, e Event)

// Emit calls f.
func (f SinkFunc) Emit(ctx context.Context, e Event) { f(ctx, e) }

// Emit passes events to s, which may be nil.
func Emit(ctx context.Context, s Sink, events ...Event) {
	if s == nil {
		return
	}
	for _, e := range events {
		s.Emit(ctx, e)
	}
}
