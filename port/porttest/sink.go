package porttest

import (
	"context"
	"slices"
	"sync"

	"github.com/steward/steward/port/event"
)

// Sink is an [event.Sink] that records. Its zero value is ready to use.
type Sink struct {
	mu     sync.Mutex
	events []event.Event
}

// Emit records e.
func (s *Sink) Emit(_ context.Context, e event.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, e)
}

// Events returns the events so far, in order: all, or those of the given types.
func (s *Sink) Events(types ...string) []event.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.events), func(e event.Event) bool {
		return len(types) > 0 && !slices.Contains(types, e.Type)
	})
}

// Types returns the type of each event so far, in order.
func (s *Sink) Types() []string {
	var types []string
	for _, e := range s.Events() {
		types = append(types, e.Type)
	}
	return types
}
