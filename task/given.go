package task

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/task/internal/view"
)

// Given is what a run's model was given beside the transcript and [Run.Recalled].
// It is stored with the model's replies, so a run that has had none has nothing.
type Given struct {
	System    string
	Tools     []llm.Tool
	Summaries []Compaction // Oldest first.
}

// Compaction is a summary that took the place of a run's older turns.
type Compaction struct {
	Before int // The index in the transcript of the first reply that was made from it.
	Text   string
}

// Given returns a run's instructions, tools and summaries, or store.ErrNotFound.
func (s *Service) Given(ctx context.Context, runID string) (given Given, _ error) {
	run, err := s.cfg.Stores.Runs.Get(ctx, runID)
	if err != nil {
		return given, err
	}
	messages, err := s.cfg.Stores.Runs.Transcript(ctx, runID)
	if err != nil {
		return given, err
	}
	b, summaries := detachNotes(messages)

	var state view.State
	_ = json.Unmarshal(run.Checkpoint.View, &state) // A run with no summary may have none.
	if state.Summary != "" && !slices.ContainsFunc(summaries, func(c Compaction) bool { return c.Text == state.Summary }) {
		summaries = append(summaries, Compaction{min(state.Fresh, len(messages)), state.Summary})
	}

	h := run.hider()
	for _, c := range summaries {
		given.Summaries = append(given.Summaries, Compaction{c.Before, h.Hide(c.Text)})
	}
	if b != nil {
		given.System, given.Tools = h.Hide(b.System), b.Tools
	}
	return given, nil
}

// Draft returns the text of the reply that a run is streaming, if it is executing in this process.
func (s *Service) Draft(runID string) string {
	found, ok := s.active.Load(runID)
	if !ok {
		return ""
	}
	session := found.(*Session)
	session.mu.Lock()
	defer session.mu.Unlock()
	return string(session.draft)
}

// The formats of the opaque parts in which those are stored. They ride on a reply in the
// transcript, where each is written once, and not in the checkpoint, which is written at each step.
const (
	formatBriefing  = "briefing"
	formatSummaries = "summaries"
)

// attachNote returns messages with a note in the first reply, and whether there is one.
func attachNote[T any](messages []llm.Message, format string, note T) ([]llm.Message, bool) {
	i := slices.IndexFunc(messages, func(m llm.Message) bool { return m.Role == llm.RoleAssistant })
	if i < 0 {
		return messages, false
	}
	data, err := jsonx.Marshal(note)
	if err != nil {
		return messages, false // A schema is not JSON, and no model has taken it.
	}

	messages = slices.Clone(messages)
	messages[i].Parts = append(slices.Clip(messages[i].Parts), llm.Part{Opaque: &llm.Opaque{Format: format, Data: data}})
	return messages, true
}

// detachNotes takes the notes out of a stored transcript, and returns them. The briefing may be nil.
func detachNotes(messages []llm.Message) (b *briefing, summaries []Compaction) {
	for i := range messages {
		var texts []string
		for parts := messages[i].Parts; len(parts) > 0; parts = messages[i].Parts {
			note := parts[len(parts)-1].Opaque
			isBriefing := note != nil && note.Format == formatBriefing && json.Unmarshal(note.Data, &b) == nil
			isSummaries := note != nil && note.Format == formatSummaries && json.Unmarshal(note.Data, &texts) == nil
			if !isBriefing && !isSummaries {
				break
			}
			messages[i].Parts = slices.Clip(parts[:len(parts)-1])
		}
		for _, text := range texts {
			summaries = append(summaries, Compaction{i, text})
		}
	}
	return b, summaries
}
