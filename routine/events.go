package routine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/scheduler"
)

// Types of the service's own events. They, and those that a routine names, carry an [Outcome].
const (
	EventSuspended    = "routine_suspended"     // Its file has become invalid.
	EventNotification = "routine_notification"  // A fire failed, and the routine names whom to tell.
	EventChainStopped = "routine_chain_stopped" // An event that it had helped to cause would have fired it again.
)

// Outcome is the data of an event about a routine, whose id is the event's subject.
type Outcome struct {
	RoutineID string          `json:"routine_id"`
	RunID     string          `json:"run_id,omitempty"` // The fire's id.
	Version   string          `json:"version,omitempty"`
	Identity  json.RawMessage `json:"identity,omitempty"`
	Tags      []string        `json:"tags,omitempty"`
	Attempts  int             `json:"attempts,omitempty"`
	Error     string          `json:"error,omitempty"`
	Notify    []string        `json:"notify,omitempty"`
	// Chain lists the routines whose events led here, the first cause first.
	Chain []string `json:"routine_chain,omitempty"`
}

const (
	maxNameBytes  = 200
	maxEventBytes = 1 << 20
	maxChain      = 16
)

func plainName(s string) bool {
	return strings.TrimSpace(s) != "" && len(s) <= maxNameBytes && utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// checkEventName keeps files and hosts from forging what Steward tells of itself.
func checkEventName(name string) error {
	if !plainName(name) {
		return invalid.Field("", "must be one line of 1 to %d bytes", maxNameBytes)
	}
	for _, prefix := range []string{"task_", "approval_", "schedule_", "ledger_", "routine_", "workflow_"} {
		if strings.HasPrefix(name, prefix) {
			return invalid.Field("", `%q starts with %q, which is kept for Steward's own events: write it with "." or ":"`, name, prefix)
		}
	}
	return nil
}

// canonical returns the standard name of an event that has an alias.
func canonical(name string) string { return cmp.Or(aliases[name], name) }

var aliases = map[string]string{"each-write": "write", "per-turn": "turn-end", "per-conversation": "conversation-end"}

type chainKey struct{}

// Publish stores an event of the host's, for the routines that listen to its
// type. data is anything that encodes as a JSON object, or nil. A tool that
// publishes passes its call's context, by which a chain that feeds itself is seen.
func (s *Service) Publish(ctx context.Context, eventType string, data any) error {
	var bad invalid.Error
	bad.Merge("type", checkEventName(eventType))
	var fields map[string]json.RawMessage
	raw, err := jsonx.Marshal(data)
	if err != nil || len(raw) > maxEventBytes || json.Unmarshal(raw, &fields) != nil {
		bad.Add("data", "must be a JSON object within the limit of %d MiB", maxEventBytes>>20)
	}
	if err := bad.Err(); err != nil {
		return err
	}
	if fields == nil {
		fields = map[string]json.RawMessage{}
	}
	if chain, ok := ctx.Value(chainKey{}).([]string); ok {
		fields["routine_chain"], _ = json.Marshal(chain) // Strings always encode.
	}
	return s.emit(ctx, event.New(canonical(eventType), "", s.now(), fields))
}

func (s *Service) emit(ctx context.Context, events ...event.Event) error {
	if len(events) == 0 {
		return nil
	}
	if err := s.cfg.Stores.Events.Append(ctx, events...); err != nil {
		return err
	}
	event.Emit(ctx, s.cfg.Sink, events...)
	s.published.Ring()
	return nil
}

// cause is the data of a fire that an event has caused.
type cause struct {
	Event json.RawMessage `json:"event,omitempty"`
	Chain []string        `json:"chain,omitempty"`
}

func causeOf(f scheduler.Fire) (c cause) {
	_ = json.Unmarshal(f.Data, &c) // Other fires have no data.
	return c
}

// listen makes a fire for each stored event that a routine wants, and reports
// whether it made any. Each carries its event's number, so a crash or a second
// process doubles none.
func (s *Service) listen(ctx context.Context) (fired bool, _ error) {
	for _, w := range s.workspaces {
		s.mu.Lock()
		listeners := w.listeners
		s.mu.Unlock()
		for more := len(listeners) > 0; more; {
			events, last, err := s.unheard(ctx, w, listeners)
			for _, e := range events {
				for _, reg := range listeners {
					if err == nil && reg.wants(e) {
						fired, err = true, s.fire(ctx, w, reg.Routine, e)
					}
				}
			}
			if err == nil && last > 0 {
				err = s.cfg.Stores.Progress.Advance(ctx, w.kind(), last)
			}
			if more = len(events) > 0; err != nil {
				return fired, fmt.Errorf("fire event routines: %w", err)
			}
		}
	}
	return fired, nil
}

// unheard returns the next events of the types that are listened to, and the
// cursor to store after them, which is zero if it is not worth a write.
func (s *Service) unheard(ctx context.Context, w *workspace, listeners []registration) (events []event.Event, last int64, err error) {
	const worthSkipping = 1000
	q := event.Query{Limit: 20}
	for _, reg := range listeners {
		q.Types = append(q.Types, canonical(reg.Routine.Schedule.On))
	}
	if q.After, err = s.cfg.Stores.Progress.Cursor(ctx, w.kind()); err != nil {
		return nil, 0, err
	}
	if last, err = s.cfg.Stores.Events.Last(ctx); err != nil {
		return nil, 0, err
	}
	if events, err = s.cfg.Stores.Events.Read(ctx, q); len(events) > 0 {
		last = events[len(events)-1].Seq
	} else if last < q.After+worthSkipping {
		last = 0
	}
	return events, last, err
}

func (r registration) wants(e event.Event) bool {
	s := r.Routine.Schedule
	if e.Type != canonical(s.On) || e.Time.Before(r.Listening) {
		return false
	}
	var want, have any
	return s.Filter == nil || json.Unmarshal(s.Filter, &want) == nil && json.Unmarshal(e.Data, &have) == nil && contains(have, want)
}

// contains reports whether have holds all that want does: each key of an object,
// and each item of a list in any order.
func contains(have, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, ok := have.(map[string]any)
		for key, value := range want {
			field, present := fields[key]
			ok = ok && present && contains(field, value)
		}
		return ok
	case []any:
		items, ok := have.([]any)
		for _, value := range want {
			ok = ok && slices.ContainsFunc(items, func(item any) bool { return contains(item, value) })
		}
		return ok
	}
	return reflect.DeepEqual(have, want)
}

func (s *Service) fire(ctx context.Context, w *workspace, r Routine, e event.Event) error {
	chain, err := s.chainOf(ctx, w, e)
	if err != nil {
		return err
	}
	if slices.Contains(chain, r.ID) || len(chain) >= maxChain {
		chain = append(slices.Clip(chain), r.ID)
		reason := fmt.Sprintf("event %s did not fire it: the chain %s feeds itself, or is past the limit of %d", e.Type, strings.Join(chain, " → "), maxChain)
		s.cfg.Logger.WarnContext(ctx, "chain of events stopped", "routine", r.ID, "reason", reason)
		if e.Type == EventChainStopped {
			return nil
		}
		return s.emit(ctx, event.New(EventChainStopped, r.ID, s.now(), Outcome{RoutineID: r.ID, Error: reason, Chain: chain}))
	}
	data, err := jsonx.Marshal(cause{e.Data, chain})
	if err == nil {
		_, err = s.scheduler.Trigger(ctx, scheduler.Trigger{ScheduleID: w.scheduleID(r.ID), Key: fmt.Sprint("event:", e.Seq), Sequence: e.Seq, Data: data, Automatic: true})
	}
	if errors.Is(err, store.ErrConflict) { // It has had this event already.
		return nil
	}
	if _, bad := errors.AsType[*invalid.Error](err); bad || errors.Is(err, store.ErrNotFound) { // Neither will pass, and must not hold up later events.
		s.cfg.Logger.ErrorContext(ctx, "event did not fire a routine", "routine", r.ID, "event", e.Type, "error", err)
		return nil
	}
	return err
}

// chainOf returns the routines that led to an event. Those that a routine emits
// say so. Steward's own name the fire, schedule or principal that they came from.
func (s *Service) chainOf(ctx context.Context, w *workspace, e event.Event) ([]string, error) {
	var data struct {
		Chain      []string `json:"routine_chain"`
		ScheduleID string   `json:"schedule_id"`
		Principal  string   `json:"principal"`
	}
	if _ = json.Unmarshal(e.Data, &data); data.Chain != nil { // A host's event may have any shape.
		return data.Chain, nil
	}
	fireID := e.Subject
	if strings.HasPrefix(e.Type, "ledger_") && s.cfg.Ledger != nil {
		if entry, err := s.cfg.Ledger.Get(ctx, e.Subject); err == nil && len(entry.Causes) > 0 {
			data.ScheduleID, fireID = entry.Key, entry.Causes[len(entry.Causes)-1]
		}
	}
	name, ours := strings.CutPrefix(cmp.Or(data.ScheduleID, data.Principal), principalPrefix)
	if !ours {
		return nil, nil
	}
	id, _, _ := strings.Cut(name, ":")
	if f, err := s.scheduler.GetFire(ctx, fireID); !errors.Is(err, store.ErrNotFound) {
		return append(causeOf(f).Chain, id), err
	}
	// The event names no fire, so it is put down to the routine's latest that has started.
	latest, err := s.scheduler.ListFires(ctx, scheduler.FireQuery{
		ScheduleID: w.scheduleID(id), Paging: store.Paging{Limit: 1},
		Statuses: []scheduler.Status{scheduler.Running, scheduler.Waiting, scheduler.Completed, scheduler.Failed},
	})
	if len(latest.Items) == 0 {
		return []string{id}, err
	}
	return append(causeOf(latest.Items[0]).Chain, id), err
}
