package task

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
)

const maxCallsPerTurn = 256

// Session is a run as its [Agent] sees it. It is a [tool.Dispatcher] whose calls
// pass the guard and are recorded, and it is safe for concurrent use. It is of
// no use once the run has ended.
type Session struct {
	svc     *Service
	id      string
	task    Task
	limits  Limits
	lease   work.Lease
	guard   *permission.Session
	ctx     context.Context // Ends when the run must stop; an agent's calls may have shorter ones.
	cancel  context.CancelCauseFunc
	opening []event.Event // Stored, and not yet emitted.
	done    chan struct{} // Closed when the outcome is stored, or cannot be.

	calling sync.Mutex // Held for the whole of a tool call, so that at most one is in flight.

	mu       sync.Mutex
	run      Run
	messages []llm.Message
	saved    int       // How many of the messages are stored.
	since    time.Time // Up to when run.Checkpoint.ActiveMS counts.
	children children
	halted   error // Why the run cannot go on.
	closed   bool
}

func (s *Service) newSession(t Task, run Run, lease work.Lease, messages []llm.Message) *Session {
	limits := t.Limits.or(s.cfg.Limits)
	if run.Checkpoint.TokenCap > 0 {
		limits.Tokens = min(limits.Tokens, run.Checkpoint.TokenCap)
	}
	return &Session{
		svc: s, id: run.ID, task: t, limits: limits, lease: lease, done: make(chan struct{}),
		run: run, messages: messages, saved: len(messages), since: s.cfg.Clock.Now(),
	}
}

// Task returns the revision that is being run.
func (s *Session) Task() Task { return s.task }

// Run returns the run as it stands, with its scope and thread id.
func (s *Session) Run() Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.run
}

// System returns the task's standing instructions, with those that its output schema needs.
func (s *Session) System() string {
	if len(s.task.Output) == 0 {
		return s.task.System
	}
	return strings.TrimSpace(s.task.System + "\n\nYour final answer must be one JSON value, with no other text, that is valid under this JSON Schema:\n" + string(s.task.Output))
}

// Messages returns the conversation so far, starting with what was recalled and
// the prompt. The caller does not change the messages.
func (s *Session) Messages() []llm.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	messages := slices.Clone(s.messages)
	if s.run.Recalled != "" {
		messages[0] = llm.User(s.run.Recalled + "\n\n" + messages[0].Text())
	}
	return messages
}

// Tools lists the tools that the run may see.
func (s *Session) Tools(ctx context.Context) ([]tool.Spec, error) { return s.guard.Tools(ctx) }

// ModelRequest returns what to ask a model next: the run's instructions, its
// conversation so far and its tools.
func (s *Session) ModelRequest(ctx context.Context) (llm.Request, error) {
	specs, err := s.Tools(ctx)
	if err != nil {
		return llm.Request{}, fmt.Errorf("list tools: %w", err)
	}
	req := llm.Request{System: s.System(), Messages: s.Messages()}
	for _, spec := range specs {
		req.Tools = append(req.Tools, llm.Tool{Name: spec.Name, Description: spec.Description, Schema: spec.Schema})
	}
	return req, nil
}

// Err returns why the run cannot go on, or nil: it must wait for an approval,
// has met a limit, or was cancelled.
func (s *Session) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.halted
}

// Record adds a model's reply to the transcript and its usage to the run. It
// returns the calls in the reply, each with an id, for [Session.Dispatch].
// An error ends the run: the reply is not whole, or the run is out of turns or tokens.
//
// The reply is stored with the run's next step, before any call is dispatched.
func (s *Session) Record(resp llm.Response) ([]tool.Call, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	recorded, err := s.record(resp)
	var calls []tool.Call
	for _, c := range recorded {
		calls = append(calls, tool.Call{ID: c.ID, Name: c.Name, Input: c.Input})
	}
	return calls, err
}

func (s *Session) record(resp llm.Response) ([]llm.ToolCall, error) {
	if s.halted != nil {
		return nil, s.halted
	}
	msg := storable(resp.Message, len(s.messages))
	if len(msg.Parts) > 0 {
		s.messages = append(s.messages, msg)
	}
	s.run.Turns++
	s.run.Usage = s.run.Usage.Add(resp.Usage)
	s.run.Model = cmp.Or(resp.Model, s.run.Model)

	calls := msg.Calls()
	err := checkReply(resp.Stop, msg.Text(), len(calls))
	if err == nil && (len(calls) > 0 || resp.Stop == llm.StopPause) {
		err = s.checkBudget()
	}
	if err != nil {
		return nil, s.halt(err)
	}
	return calls, nil
}

func checkReply(stop llm.Stop, text string, calls int) error {
	switch stop {
	case llm.StopEnd, llm.StopTools, llm.StopPause:
	case llm.StopLength:
		return errors.New("the model's reply was cut off at its token limit")
	case llm.StopRefusal:
		return fmt.Errorf("the model refused: %s", cmp.Or(clip(strings.TrimSpace(text), 500), "it gave no reason"))
	case llm.StopFiltered:
		return errors.New("the provider's content filter withheld the reply")
	default:
		return fmt.Errorf("the model's reply ended for an unknown reason, %q", stop)
	}
	switch {
	case stop == llm.StopTools && calls == 0:
		return errors.New("the model stopped to call a tool, but named none")
	case calls > maxCallsPerTurn:
		return fmt.Errorf("the model made %d calls in one reply, past the limit of %d", calls, maxCallsPerTurn)
	}
	return nil
}

// checkBudget returns an error if the run cannot afford another turn.
func (s *Session) checkBudget() error {
	if s.run.Turns >= s.limits.Turns {
		return fmt.Errorf("no answer within the limit of %d turns", s.limits.Turns)
	}
	return s.checkTokens()
}

// checkTokens returns an error if the run and its children have used all that they may.
func (s *Session) checkTokens() error {
	if used := s.run.Usage.Total(); used >= s.limits.Tokens {
		return fmt.Errorf("no answer within the limit of %d tokens (%d were used)", s.limits.Tokens, used)
	}
	return nil
}

// storable returns a reply as it will read after being stored, with a distinct
// id on each call, so that a resumed run makes exactly the same calls.
func storable(m llm.Message, index int) llm.Message {
	out := llm.Message{Role: llm.RoleAssistant}
	seen := map[string]bool{"": true}
	for i, p := range m.Parts {
		if p.Call != nil {
			call := llm.ToolCall{ID: p.Call.ID, Name: p.Call.Name, Input: storableInput(p.Call.Input)}
			if seen[call.ID] {
				call.ID = fmt.Sprintf("call_%d_%d", index, i)
			}
			seen[call.ID] = true
			p.Call = &call
		}
		if p != (llm.Part{}) {
			out.Parts = append(out.Parts, p)
		}
	}
	return out
}

func storableInput(input json.RawMessage) json.RawMessage {
	if len(bytes.TrimSpace(input)) == 0 {
		return json.RawMessage("{}")
	}
	var buf bytes.Buffer
	if json.Compact(&buf, bytes.ToValidUTF8(input, []byte("\uFFFD"))) == nil {
		return buf.Bytes()
	}
	quoted, _ := jsonx.Marshal(string(input)) // A string always encodes.
	return quoted
}

// halt records the first reason for which the run cannot go on, and returns it.
// The caller holds s.mu.
func (s *Session) halt(err error) error {
	if s.halted == nil {
		s.halted = err
		s.cancel(err)
	}
	return s.halted
}

// close keeps an agent that outlives its run from doing anything more. The caller holds s.mu.
func (s *Session) close() {
	s.closed = true
	if s.halted == nil {
		s.halted = errEnded
	}
}
