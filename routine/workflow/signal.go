package workflow

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
)

// Signal gives a run an event for one suspend step, and wakes it. One that comes
// early is kept until a step waits for it. The payload is a JSON object, or nil.
// It returns [store.ErrConflict] if the run has ended.
func (e *Engine) Signal(ctx context.Context, runID, event string, payload json.RawMessage) error {
	signal, err := e.newSignal(ctx, runID, event, payload)
	if err != nil {
		return err
	}
	defer e.runner.Bell.Ring()
	return e.cfg.Stores.Journal.Signal(ctx, runID, signal)
}

// SignalStep is [Engine.Signal] for the waiting step with a key. No later wait takes the
// signal, and a repeat does nothing. It returns [store.ErrConflict] if the step does not
// wait for the event, or has been given another signal.
func (e *Engine) SignalStep(ctx context.Context, runID, step, event string, payload json.RawMessage) error {
	signal, err := e.newSignal(ctx, runID, event, payload)
	if err != nil {
		return err
	}
	signal.Step = step

	sent, err := e.cfg.Stores.Journal.Signals(ctx, runID)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(sent, func(s Signal) bool { return s.Step != "" && s.Step == step }); i >= 0 {
		if sent[i].Event == event && bytes.Equal(compact(sent[i].Payload), compact(signal.Payload)) {
			return nil
		}
		return fmt.Errorf("step %s has been sent %s already: %w", step, sent[i].Event, store.ErrConflict)
	}

	steps, err := e.storedSteps(ctx, runID)
	if err != nil {
		return err
	}
	waits := func(s Step) bool { return s.Key == step && s.Status == Waiting && slices.Contains(s.Events, event) }
	if !slices.ContainsFunc(steps, waits) {
		return fmt.Errorf("step %.80q does not wait for %s now: %w", step, event, store.ErrConflict)
	}
	defer e.runner.Bell.Ring()
	return e.cfg.Stores.Journal.Signal(ctx, runID, signal)
}

// compact undoes the differences that storing makes to valid JSON.
func compact(data json.RawMessage) []byte {
	out, _ := json.Marshal(data)
	return out
}

func (e *Engine) newSignal(ctx context.Context, runID, event string, payload json.RawMessage) (Signal, error) {
	run, err := e.GetRun(ctx, runID)
	if err != nil {
		return Signal{}, err
	}
	if events := run.Checkpoint.Events; !slices.Contains(events, event) {
		return Signal{}, invalid.Field("event", "no step of %s waits for %.80q; its events are: %s", run.WorkflowID, event, cmp.Or(strings.Join(events, ", "), "none"))
	}
	n, err := jsontree.Parse(jsontree.OrEmpty(payload))
	if err != nil || n.Kind != jsontree.Object || len(payload) > maxValueBytes {
		return Signal{}, invalid.Field("payload", "must be a JSON object within the limit of %d MiB", maxValueBytes>>20)
	}
	return Signal{Event: event, Payload: n.JSON(), At: e.now()}, nil
}

// Signals returns what a run has been sent, oldest first, requests to cancel it included.
func (e *Engine) Signals(ctx context.Context, runID string) ([]Signal, error) {
	return e.cfg.Stores.Journal.Signals(ctx, runID)
}
