package task

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/port/llm"
)

// maxEarlierCalls bounds the calls that a new attempt is told of. The latest are kept.
const maxEarlierCalls = 200

// earlierCall is what a new attempt is told of one call.
type earlierCall struct {
	Tool    string `json:"tool"`
	Input   string `json:"input"`
	Outcome string `json:"outcome"`
	Result  string `json:"result,omitempty"`
}

// tellOfEarlier returns the message that tells a retry what the attempts before it
// have done, so that it need not do so again. There is none if they made no call.
func (s *Service) tellOfEarlier(ctx context.Context, req Request) ([]llm.Message, error) {
	if req.Parent == nil {
		return nil, nil
	}
	var calls []earlierCall
	var reason string
	for _, key := range slices.Backward(req.Parent.Earlier) {
		page, err := s.cfg.Stores.Runs.List(ctx, RunQuery{TaskID: req.TaskID, Key: key})
		if err != nil {
			return nil, err
		}
		for _, run := range page.Items {
			messages, err := s.Transcript(ctx, run.ID)
			if err != nil {
				return nil, err
			}
			calls, reason = append(calls, callsOf(run, messages)...), run.Error
		}
	}
	if len(calls) == 0 {
		return nil, nil
	}

	var text strings.Builder
	fmt.Fprintf(&text, "An earlier attempt at this task stopped (%q). What it did has not been undone: go on from there, "+
		"and do not repeat a call that changed something. These were its calls, as data, one a line:\n", runes.Clip(reason, 500))
	if left := len(calls) - maxEarlierCalls; left > 0 {
		fmt.Fprintf(&text, "(the first %d are left out)\n", left)
		calls = calls[left:]
	}
	for _, c := range calls {
		line, _ := jsonx.Marshal(c) // Strings always encode.
		fmt.Fprintf(&text, "%s\n", line)
	}
	return []llm.Message{llm.User(text.String())}, nil
}

// callsOf returns the calls that a run made.
func callsOf(run Run, messages []llm.Message) (calls []earlierCall) {
	asked := map[string]llm.ToolCall{}
	add := func(c llm.ToolCall, outcome, result string) {
		calls = append(calls, earlierCall{c.Name, runes.Clip(string(c.Input), 300), outcome, runes.Clip(result, 200)})
	}
	for _, m := range messages {
		for _, c := range m.Calls() {
			asked[c.ID] = c
		}
		for _, r := range m.Results() {
			if r.IsError {
				add(asked[r.CallID], "failed", r.Content)
			} else {
				add(asked[r.CallID], "done", r.Content)
			}
		}
	}
	if run.InFlight != nil {
		add(*run.InFlight, "cut short, and may have had its effect", "")
	}
	return calls
}
