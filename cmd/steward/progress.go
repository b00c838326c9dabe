package main

import (
	"context"
	"encoding/json"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/task"
)

// progress shows a person at a terminal what a run is doing.
type progress struct{}

func (progress) Emit(_ context.Context, e event.Event) {
	var call task.CallEvent
	switch e.Type {
	case task.EventRunStarted:
		note("Started %s", e.Subject)
	case task.EventRunResumed:
		note("Resumed %s", e.Subject)
	case task.NoticeCall:
		if json.Unmarshal(e.Data, &call) == nil {
			note("  → %s %s", call.Tool, brief(string(call.Input), 100))
		}
	case task.NoticeResult:
		if json.Unmarshal(e.Data, &call) == nil && call.Error != "" {
			note("  ✗ %s: %s", call.Tool, brief(call.Error, 140))
		}
	}
}
