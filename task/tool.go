package task

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/steward/steward/port/tool"
)

// ToolName is the name of the tool that runs a stored task.
const ToolName = "run_task"

// ToolInput is the input of that tool.
type ToolInput struct {
	Task   string          `json:"task"`
	Inputs json.RawMessage `json:"inputs,omitempty"`
}

// Summary is what a fire or a tool call keeps of a run.
type Summary struct {
	RunID  string `json:"run_id"`
	Output string `json:"output,omitempty"` // Its first 64 KiB.
}

// Summary returns r in short.
func (r Run) Summary() Summary { return Summary{r.ID, clip(r.Output, 64<<10)} }

// Tool returns the tool that runs a stored task and waits for its answer. A rule
// names the task as it would a program: "run_task(digest)". A run that calls it
// passes on no more grants than it has.
func (s *Service) Tool() tool.Tool {
	return tool.Func(tool.Spec{
		Name: ToolName, Description: "Run a stored task, and return its answer.",
		Risk: tool.Medium, Touches: tool.Touches{Program: "task"},
		Schema: json.RawMessage(`{"type":"object","required":["task"],"additionalProperties":false,"properties":{
			"task":{"type":"string","description":"The task's id."},"inputs":{"type":"object","description":"Its inputs."}}}`),
	}, func(ctx context.Context, in ToolInput) (Summary, error) {
		call, _ := tool.CallFrom(ctx)
		run, err := s.Run(ctx, Request{TaskID: in.Task, Inputs: in.Inputs, Dir: call.Dir})
		if err != nil {
			// Not wrapped: that the child waits or has failed must not read as the caller's own state.
			return Summary{}, errors.New(err.Error())
		}
		return run.Summary(), nil
	})
}

// ActiveIn counts the runs that have not ended and work in dir or beneath it.
func (s *Service) ActiveIn(ctx context.Context, dir string) (n int, _ error) {
	for run, err := range s.unfinished(ctx) {
		if err != nil {
			return 0, err
		}
		if rel, err := filepath.Rel(dir, run.Dir); err == nil && filepath.IsLocal(rel) {
			n++
		}
	}
	return n, nil
}
