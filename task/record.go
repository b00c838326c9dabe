package task

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/tool"
)

const maxCallsPerTurn = 256

// Record adds a model's reply to the transcript and its usage to the run. It
// returns the calls in the reply, each with an id, for [Session.DispatchAll].
// The agent must return any error: the reply is not whole, or the run is out of
// turns or tokens.
//
// The reply is stored with the run's next step, before any call is dispatched.
func (s *Session) Record(resp llm.Response) ([]tool.Call, error) {
	resp, uncounted := s.meter(resp)
	var notices []event.Event
	defer func() { event.Emit(s.ctx, s.svc.cfg.Sink, notices...) }() // Once the lock is free.
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.halted != nil {
		return nil, s.halted
	}
	if uncounted != nil && resp.Receipt != "" {
		s.count(resp)
		return nil, s.halt(uncounted)
	}
	if s.view.Summarizing() {
		var err error
		notices, err = s.recordSummary(resp)
		return nil, err
	}
	if overflow := s.view.Filled(resp); overflow != nil {
		s.count(resp)
		return nil, overflow
	}

	recorded, err := s.record(resp)
	var calls []tool.Call
	for _, c := range recorded {
		calls = append(calls, tool.Call{ID: c.ID, Name: c.Name, Input: c.Input})
	}
	return calls, err
}

// count adds a reply's usage to the run. The caller holds s.mu.
func (s *Session) count(resp llm.Response) {
	s.run.Usage = s.run.Usage.Add(resp.Usage)
	s.run.Model = cmp.Or(resp.Model, s.run.Model)

	c := &s.run.Checkpoint
	c.Purse.Spent += resp.Usage.Cost.Dollars
	c.Repeated += min(resp.Usage.InputTokens, c.LastInput)
	c.LastInput = cmp.Or(resp.Usage.InputTokens, c.LastInput)
}

func (s *Session) record(resp llm.Response) ([]llm.ToolCall, error) {
	if s.halted != nil {
		return nil, s.halted
	}
	s.interlude = false
	s.view.Measure(resp, s.transcript())
	s.count(resp)
	s.run.Turns++

	msg := storable(resp.Message, len(s.messages))
	if len(msg.Parts) > 0 {
		s.messages = append(s.messages, msg)
	}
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
		return errors.New("the model's reply was cut off at its token limit: raise the model's limit on output, or lower its effort")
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

// checkTokens returns an error if the run and its children have used all the tokens or money that they may.
func (s *Session) checkTokens() error {
	if used := s.run.spent(); used >= s.limits.Tokens {
		return fmt.Errorf("no answer within the limit of %d tokens (%d were used)", s.limits.Tokens, used)
	}
	return s.checkCost()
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
		p.Text = strings.ToValidUTF8(p.Text, "\uFFFD")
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
