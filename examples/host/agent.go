package main

import (
	"context"

	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/task"
)

// agent is the host's own loop. It keeps nothing between calls of Run, since a
// run that has waited may go on in another process.
type agent struct{ model llm.Model }

func (a agent) Run(ctx context.Context, s *task.Session) (string, error) {
	for {
		req, err := s.ModelRequest(ctx)
		if err != nil {
			return "", err
		}
		resp, err := llm.Stream(ctx, a.model, req, s.Progress)
		if err != nil {
			return "", err
		}
		calls, err := s.Record(resp)
		if err != nil || len(calls) == 0 && resp.Stop != llm.StopPause {
			return resp.Message.Text(), err
		}
		if err := s.DispatchAll(ctx, calls); err != nil {
			return "", err
		}
	}
}
