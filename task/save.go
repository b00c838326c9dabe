package task

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

// save stores the run with its new messages and the events, which the caller
// then emits. The caller holds s.mu.
func (s *Session) save(ctx context.Context, events ...event.Event) error {
	if s.closed {
		return work.ErrLeaseLost
	}
	spent := max(0, s.svc.cfg.Clock.Now().Sub(s.since).Truncate(time.Millisecond))
	s.run.Checkpoint.ActiveMS += spent.Milliseconds()
	s.since = s.since.Add(spent)

	s.run.Checkpoint.View = nil
	if !s.run.Status.Ended() || s.view.Summary != "" {
		s.run.Checkpoint.View, _ = jsonx.Marshal(s.view.State) // Text and numbers always encode.
	}

	c := Change{Lease: s.lease, Run: s.run, Messages: s.messages[s.saved:], Events: events, Seen: s.seen()}
	briefed := s.briefed
	if !briefed && s.briefing != nil {
		c.Messages, briefed = attachNote(c.Messages, formatBriefing, s.briefing)
	}
	summarized := false
	if len(s.summaries) > 0 {
		c.Messages, summarized = attachNote(c.Messages, formatSummaries, s.summaries)
	}
	err := durable.Store(ctx, func(ctx context.Context, again bool) error {
		if again {
			return s.saveAgain(ctx, c)
		}
		return s.svc.cfg.Stores.Runs.Save(ctx, c)
	})
	if err != nil {
		return fmt.Errorf("store run %s: %w", s.id, err)
	}
	s.saved = len(s.messages)
	s.briefed = briefed
	if summarized {
		s.summaries = nil
	}
	if len(c.Messages) > 0 {
		s.draft = nil
	}
	return nil
}

// saveAgain repeats a change that may have committed, without appending anything twice.
func (s *Session) saveAgain(ctx context.Context, c Change) error {
	runs := s.svc.cfg.Stores.Runs
	stored, err := runs.Get(ctx, s.id)
	if errors.Is(err, store.ErrNotFound) {
		return work.ErrLeaseLost
	} else if err != nil {
		return err
	}
	messages, err := runs.Transcript(ctx, s.id)
	if err != nil {
		return err
	}

	if len(messages) == len(s.messages) {
		c.Messages = nil
	}
	if len(c.Messages) == 0 && jsonx.Equal(stored, c.Run) {
		if stored.Status != Running {
			return nil // It let go of the lease too.
		}
		c.Events = nil // The write is still made, to prove the lease.
	}
	return runs.Save(ctx, c)
}
