package task

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/durable/call"
	"github.com/steward/steward/internal/outside"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
)

// openCall is a call in the transcript that has no result yet.
type openCall struct {
	llm.ToolCall
	key string // From its place in the transcript: unique, and the same in any process.
}

// Dispatch makes one tool call through the guard, and records it with its
// result. Such calls run one at a time. Only ID, Name and Input are read; a call
// that no recorded reply holds is added to the transcript as a turn of its own.
//
// An error is the call's result, for the model to read, unless [Session.Err]
// says that the run cannot go on.
func (s *Session) Dispatch(ctx context.Context, call tool.Call) (tool.Result, error) {
	s.calling.Lock()
	defer s.calling.Unlock()
	asked := llm.ToolCall{ID: call.ID, Name: call.Name, Input: storableInput(call.Input)}
	open, err := s.find(asked)
	if err != nil {
		return tool.Result{}, err
	} else if !alike(open.Input, asked.Input) {
		// Recovery and approvals go by the transcript, so it must hold what is run.
		return tool.Result{}, s.answer(ctx, open, tool.Result{}, errors.New("not run: its input was changed after the reply was recorded"))
	}
	ctx, cancel := s.bound(ctx)
	defer cancel()
	return s.dispatch(ctx, open)
}

// bound returns a context that also ends when the run must stop.
func (s *Session) bound(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.ctx, func() { cancel(context.Cause(s.ctx)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// alike reports whether b may be a, decoded and encoded again.
func alike(a, b json.RawMessage) bool {
	var x, y any
	return bytes.Equal(a, b) || json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// find returns call as it stands in the transcript, putting it there if need be.
func (s *Session) find(call llm.ToolCall) (openCall, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return openCall{}, s.halt(context.Cause(s.ctx))
	}
	for _, open := range s.openCalls() {
		if call.Name == open.Name && (call.ID == open.ID || call.ID == "" && alike(open.Input, call.Input)) {
			return open, nil
		}
	}
	if _, err := s.record(llm.Response{Message: llm.Message{Parts: []llm.Part{{Call: &call}}}, Stop: llm.StopTools}); err != nil {
		return openCall{}, err
	}
	return s.openCalls()[0], nil
}

// openCalls returns the unanswered calls of the latest reply. The caller holds s.mu.
func (s *Session) openCalls() []openCall {
	answered := map[string]bool{}
	for i, m := range slices.Backward(s.messages) {
		for _, r := range m.Results() {
			answered[r.CallID] = true
		}
		if m.Role == llm.RoleTool {
			continue
		}
		var open []openCall
		for j, call := range m.Calls() {
			if !answered[call.ID] {
				open = append(open, openCall{call, fmt.Sprintf("%s.%d.%d", s.id, i, j)})
			}
		}
		return open
	}
	return nil
}

// inFlightFirst orders open calls for a resumed run. An agent may dispatch them
// in any order, and what became of the one in flight decides whether the run goes on.
func (s *Session) inFlightFirst(open []openCall) []openCall {
	i := slices.IndexFunc(open, func(c openCall) bool { return s.markOf(c) != call.Unmade })
	if i <= 0 {
		return open
	}
	return slices.Concat(open[i:i+1], open[:i], open[i+1:])
}

// markOf returns what the run's record says of a call that has no result.
func (s *Session) markOf(c openCall) call.Mark {
	run := s.Run()
	switch {
	case run.InFlight == nil || run.InFlight.ID != c.ID:
		return call.Unmade
	case run.Checkpoint.Nested:
		return call.Nested
	default:
		return call.Dispatched
	}
}

// dispatch makes a call of the transcript, and stores its result there.
func (s *Session) dispatch(ctx context.Context, c openCall) (tool.Result, error) {
	if s.owns(c.Name) && s.markOf(c) == call.Unmade {
		return s.dispatchOwn(ctx, c)
	}
	result, err := s.make(ctx, c, func(ctx context.Context, m call.Mark) error { return s.begin(ctx, c, m) })
	return s.settle(ctx, c, result, err)
}

// make passes a call to the guard and its tool, with record in between.
func (s *Session) make(ctx context.Context, c openCall, record func(context.Context, call.Mark) error) (call.Result, error) {
	ctx = outside.With(ctx, false) // The inputs that a model gives a child are its own words.
	return call.Make(context.WithValue(ctx, parentKey{}, s), call.Call{
		Session: s.guard,
		Tool:    tool.Call{ID: c.key, Name: c.Name, Input: c.Input},
		Parent:  work.Parent{Lease: s.lease, Key: c.key},
		Earlier: s.markOf(c),
		Record:  record,
		Within: func(ctx context.Context, _ call.Mark, dispatch call.Dispatch) (tool.Result, error) {
			began := s.svc.cfg.Clock.Now()
			defer func() { s.took.Store(c.key, s.svc.cfg.Clock.Now().Sub(began)) }()
			return dispatch(ctx)
		},
	})
}

// settle stores what came of a call, or halts the run.
func (s *Session) settle(ctx context.Context, c openCall, result call.Result, err error) (tool.Result, error) {
	switch {
	case err == nil:
	case durable.Suspends(err):
		return tool.Result{}, s.fail(err)
	case !result.Made:
		return tool.Result{}, s.refuse(ctx, c, err)
	case s.ctx.Err() != nil:
		// The tool was cut short, so nobody knows its effect: it stays in flight.
		return tool.Result{}, s.fail(context.Cause(s.ctx))
	case ctx.Err() != nil:
		err = fmt.Errorf("cut short, and may have had its effect: %w", err)
	}
	return result.Result, s.answer(ctx, c, result.Result, err)
}

// begin records a call as in flight.
func (s *Session) begin(ctx context.Context, c openCall, m call.Mark) error {
	if s.ctx.Err() != nil { // The call's own context may not have heard yet.
		return context.Cause(s.ctx)
	}
	err := s.step(ctx, func() {
		s.run.InFlight = &c.ToolCall
		s.run.Checkpoint.Nested = m == call.Nested
	})
	if err == nil {
		s.notify(ctx, NoticeCall, c, nil)
	}
	return err
}

// refuse deals with a call that was not authorized.
func (s *Session) refuse(ctx context.Context, c openCall, err error) error {
	_, denied := errors.AsType[*permission.DeniedError](err)
	_, badInput := errors.AsType[*invalid.Error](err)
	switch {
	case denied, errors.Is(err, tool.ErrUnknown):
		return s.answer(ctx, c, tool.Result{}, err)
	case badInput:
		return s.answer(ctx, c, tool.Result{}, fmt.Errorf("bad arguments for %s: %w", c.Name, err))
	case s.ctx.Err() != nil:
		return s.fail(context.Cause(s.ctx))
	case errors.Is(err, call.ErrInterrupted):
		return s.fail(call.ErrInterrupted) // The run's end names the call.
	case ctx.Err() != nil && errors.Is(err, context.Cause(ctx)):
		return s.answer(ctx, c, tool.Result{}, fmt.Errorf("not run: %w", err))
	default: // Its approval has expired, or the guard has failed.
		return s.fail(fmt.Errorf("call to %s: %w", c.Name, err))
	}
}

// answer stores the result of a call, and returns the call's error or the store's.
func (s *Session) answer(ctx context.Context, call openCall, result tool.Result, callErr error) error {
	err := s.step(ctx, func() {
		if denied, ok := errors.AsType[*permission.DeniedError](callErr); ok {
			d := denied.Decision
			s.run.Denied = append(s.run.Denied, Denial{Tool: call.Name, Input: call.Input, Rule: d.Rule, Reason: d.Reason})
		}
		s.adoptChildren()
		s.run.InFlight = nil
		s.run.Checkpoint.Nested = false
		stored := storableResult(call.ID, result, callErr, resultBytes(s.messages))
		s.messages = append(s.messages, llm.Message{Role: llm.RoleTool, Parts: []llm.Part{{Result: stored}}})
	})
	if err != nil {
		return err
	}
	s.notify(ctx, NoticeResult, call, callErr)

	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkTokens(); err != nil { // Its children may have used them.
		return s.halt(err)
	}
	if len(s.openCalls()) == 0 { // Another call of the reply might yet succeed.
		if err := checkRepeats(s.messages, call.ToolCall); err != nil {
			return s.halt(err)
		}
	}
	return callErr
}

// step changes the run and stores it. Failing to do so halts the run.
func (s *Session) step(ctx context.Context, change func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	if err := s.save(ctx); err != nil {
		return s.halt(err)
	}
	return nil
}

func (s *Session) fail(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.halt(err)
}

func (s *Session) notify(ctx context.Context, typ string, call openCall, err error) {
	took, ended := s.took.LoadAndDelete(call.key)
	if s.svc.cfg.Sink == nil {
		return
	}
	data := CallEvent{RunID: s.id, CallID: call.ID, Tool: call.Name, Input: s.hider.HideJSON(call.Input)}
	if ended {
		data.DurationMS = took.(time.Duration).Milliseconds()
	}
	if err != nil {
		data.Error = clip(s.hider.Hide(err.Error()), 2000)
	}
	s.svc.cfg.Sink.Emit(ctx, event.New(typ, s.id, s.svc.now(), data).For(s.owner))
}
