package task

import (
	"context"
	"errors"
	"fmt"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
)

// A summary is an ordinary request and reply of the agent's loop, so a host's loop
// needs no code for it. The reply has no calls, the agent returns it as its answer,
// and the session, which knows better, runs the agent again.

// recordSummary takes the reply to a request for a summary. It is no turn, and
// stays out of the transcript. The caller holds s.mu, and emits the notices.
func (s *Session) recordSummary(resp llm.Response) ([]event.Event, error) {
	s.count(resp)
	s.interlude = true

	var notices []event.Event
	if s.view.Summarize(resp, s.transcript()) {
		s.summaries = append(s.summaries, s.view.Summary)
		data := CompactedEvent{RunID: s.id, Window: s.view.Window(), Summary: s.view.Summary}
		notices = append(notices, event.New(NoticeCompacted, s.id, s.svc.now(), data).For(s.owner))
	}
	if err := s.save(s.ctx); err != nil {
		return nil, s.halt(err)
	}
	if err := s.checkTokens(); err != nil {
		return nil, s.halt(err)
	}
	return notices, nil
}

// goesOn reports whether the agent came back only because of the window, and must
// run again. Otherwise it returns the error, if any, with which the run fails.
func (s *Session) goesOn(ctx context.Context, text string, agentErr error) (bool, error) {
	s.mu.Lock()
	summarizing := s.view.Summarizing()
	s.mu.Unlock()
	if summarizing && agentErr == nil { // The agent does not record its replies.
		_, agentErr = s.Record(llm.Response{Message: llm.Assistant(text), Stop: llm.StopEnd})
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	interlude := s.interlude
	s.interlude = false
	overflow, overflowed := errors.AsType[*llm.OverflowError](agentErr)
	outage := errors.Is(agentErr, llm.ErrQuota) || errors.Is(agentErr, llm.ErrUnavailable)

	switch {
	case s.halted != nil || ctx.Err() != nil:
		return false, agentErr
	case overflowed && !overflow.Cut:
		if err := s.view.Overflowed(overflow, s.transcript()); err != nil {
			return false, fmt.Errorf("%w; %w", agentErr, err)
		}
		return true, nil
	case s.view.Summarizing() && !outage && !overflowed:
		// Some servers take no user's message after a result.
		return s.view.AskAgain(), agentErr
	}
	return interlude, agentErr
}
