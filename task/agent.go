package task

import (
	"context"
	"fmt"

	"github.com/steward/steward/port/llm"
)

// Agent is a loop of model and tool calls. A host that has its own plugs it in
// here, and still gets the stored run, its scope and the guarded tools.
type Agent interface {
	// Run continues the conversation in s.Messages, and returns the final
	// answer. It is called again, with the longer conversation, when a run
	// resumes after an approval or a crash and when an answer must be
	// corrected, so it must not start over. No call in it is left unanswered.
	// It is also called again when it has returned a summary that
	// [Session.ModelRequest] asked for, or an [*llm.OverflowError].
	//
	// Once ctx has ended, or [Session.Err] is not nil, Run must return.
	Run(ctx context.Context, s *Session) (string, error)
}

// AgentFunc makes an [Agent] of a function.
type AgentFunc func(ctx context.Context, s *Session) (string, error)

// Run calls f.
func (f AgentFunc) Run(ctx context.Context, s *Session) (string, error) { return f(ctx, s) }

// loop is the built-in agent. It uses nothing that a host's could not.
type loop struct{}

func (loop) Run(ctx context.Context, s *Session) (string, error) {
	model, err := s.Model()
	if err != nil {
		return "", err
	}
	answer := ""
	for {
		req, err := s.ModelRequest(ctx)
		if err != nil {
			return "", err
		}
		resp, err := llm.Stream(ctx, model, req, s.Progress)
		if err != nil {
			return "", fmt.Errorf("model: %w", err)
		}
		calls, err := s.Record(resp)
		if err != nil {
			return "", err
		}

		answer += resp.Message.Text()
		if len(calls) == 0 && resp.Stop != llm.StopPause {
			return answer, nil
		}
		if len(calls) > 0 {
			answer = ""
		}
		if err := s.DispatchAll(ctx, calls); err != nil {
			return "", err
		}
	}
}
