package task

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/port/llm"
)

// answer is what a run produced.
type answer struct {
	text  string
	data  json.RawMessage // Set if the task has an output schema.
	quiet *quiet          // Set if the run had nothing to report.
}

// converse runs the agent, again after each compaction, and once more if its
// answer breaks the output schema.
func (s *Session) converse(ctx context.Context) (answer, error) {
	for {
		text, err := s.svc.cfg.Agent.Run(ctx, s)
		again, err := s.goesOn(ctx, text, err)
		if again {
			continue
		}
		if err != nil {
			return answer{}, err
		}
		if err := s.accept(text); err != nil {
			return answer{}, err
		}
		if len(s.task.Output) == 0 {
			return answer{text: text}, nil
		}
		data, mismatch := s.parse(text)
		if mismatch == nil {
			return answer{text: string(data), data: data}, nil
		}
		if err := s.correct(mismatch); err != nil {
			return answer{text: text}, err
		}
	}
}

// accept makes sure that the transcript ends with the agent's answer.
func (s *Session) accept(text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := s.messages[len(s.messages)-1]
	switch {
	case s.halted != nil:
		return s.halted
	case strings.TrimSpace(text) == "":
		// Models do fall silent after calling tools, and the work is then done.
		if !slices.ContainsFunc(s.messages[s.view.Watched+1:], func(m llm.Message) bool { return m.Role == llm.RoleTool && !m.Results()[0].IsError }) {
			return errors.New("the model's reply was empty")
		}
	case last.Role != llm.RoleAssistant:
		s.messages = append(s.messages, llm.Assistant(text))
	}
	return nil
}

// parse returns the JSON in an answer, if it is valid under the output schema.
func (s *Session) parse(text string) (json.RawMessage, error) {
	schema, err := s.svc.schemas.Compile(s.task.Output)
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	if err := json.Compact(&data, []byte(unfence(strings.ToValidUTF8(text, "\uFFFD")))); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	return data.Bytes(), schema.Validate(data.Bytes())
}

// unfence returns what is inside the Markdown code fence in text, unless text
// is JSON as it stands.
func unfence(text string) string {
	start, end := strings.Index(text, "```"), strings.LastIndex(text, "```")
	if end < start+3 || json.Valid([]byte(text)) {
		return text
	}
	return strings.TrimPrefix(strings.TrimPrefix(text[start+3:end], "json"), "JSON")
}

// correct asks for another answer, or returns why none can be had.
func (s *Session) correct(mismatch error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Not wrapped: a caller must not take the model's fault for bad input of its own.
	reason := clip(mismatch.Error(), 4000)
	if s.run.Checkpoint.Corrected || s.checkBudget() != nil {
		return errors.New("the answer does not match the output schema: " + reason)
	}
	s.run.Checkpoint.Corrected = true
	s.messages = append(s.messages, llm.User("That answer does not match the schema:\n"+reason+"\nAnswer again, with the corrected JSON only."))
	return nil
}
