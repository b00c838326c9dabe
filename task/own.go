package task

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/task/internal/view"
)

// A run's own tools act on the run alone, so they need no grant and the session answers them.
const (
	endRunTool    = "end_run"
	filterNewTool = "filter_new"
	loadSkillTool = "load_skill"
)

var ownToolNames = []string{endRunTool, filterNewTool, view.ReadTool, loadSkillTool}

func (s *Session) ownSpec(name string) tool.Spec {
	spec := tool.Spec{Name: name, Risk: tool.Low, Idempotent: true, ReadOnly: name != endRunTool}
	object := func(required, properties string) json.RawMessage {
		return json.RawMessage(`{"type":"object","properties":{` + properties + `},"required":[` + required + `],"additionalProperties":false}`)
	}

	switch name {
	case view.ReadTool:
		spec.Description = "Read on in a tool result that was shortened, or search this run's results, also those that have been summarized."
		spec.Schema = object(``, `"result":{"type":"integer","description":"The number that the shortened result gave. Leave it out to search all."},`+
			`"pattern":{"type":"string","description":"A regular expression. The lines that match are returned, each with its offset."},`+
			`"offset":{"type":"integer","description":"The byte at which to start."}`)
	case loadSkillTool:
		spec.Description = "Load a skill's instructions, which you are to follow, or another of its files."
		spec.Schema = object(`"name"`, `"name":{"type":"string"},"file":{"type":"string","description":"A path in the skill's folder."}`)
	case filterNewTool:
		spec.Description = "Return those of the keys, such as the ids or links of a feed's items, that no earlier run of this task has passed. " +
			"All that you pass count as reported once this run completes."
		spec.Schema = object(`"keys"`, `"keys":{"type":"array","items":{"type":"string"}}`)
	case endRunTool:
		spec.Description = `End the run without an answer: as "failed" if the task cannot be done, or as "quiet" if there is nothing to report.`
		outcomes := `"quiet","failed"`
		if len(s.task.Output) > 0 { // Whoever asked for an answer of that shape relies on getting one.
			spec.Description = "End the run as failed, if the task cannot be done."
			outcomes = `"failed"`
		}
		spec.Schema = object(`"outcome","reason"`, `"outcome":{"type":"string","enum":[`+outcomes+`]},"reason":{"type":"string"}`)
	}
	return spec
}

// ownTools returns those that a run with the given tools gets. A host's tool of the same name wins.
func (s *Session) ownTools(others []tool.Spec) (own []tool.Spec) {
	hasSkills := len(s.task.Skills) > 0
	reports := len(others) > 0 || s.task.Watch != nil || len(s.Run().Deliver) > 0
	wanted := map[string]bool{
		endRunTool:    reports,
		filterNewTool: reports && s.task.ID != "", // A one-off run has no earlier ones.
		view.ReadTool: len(others) > 0 || hasSkills,
		loadSkillTool: hasSkills,
	}
	for _, name := range ownToolNames {
		taken := slices.ContainsFunc(others, func(spec tool.Spec) bool { return spec.Name == name })
		if wanted[name] && !taken {
			own = append(own, s.ownSpec(name))
		}
	}
	return own
}

func (s *Session) owns(name string) bool { return slices.Contains(s.briefing.Own, name) }

// dispatchOwn answers a call of one of the run's own tools. It has no effect
// outside the transcript, so it is never marked as in flight.
func (s *Session) dispatchOwn(ctx context.Context, c openCall) (tool.Result, error) {
	schema, err := s.svc.schemas.Compile(s.ownSpec(c.Name).Schema)
	if err == nil {
		err = schema.Validate(c.Input)
	}
	if err != nil {
		return tool.Result{}, s.answer(ctx, c, tool.Result{}, fmt.Errorf("bad arguments for %s: %w", c.Name, err))
	}
	s.notify(ctx, NoticeCall, c, nil)

	var result tool.Result
	switch c.Name {
	case endRunTool:
		return result, s.endRun(ctx, c)
	case filterNewTool:
		result.Content, err = with(c.Input, func(in keysInput) (string, error) { return s.filterNew(ctx, in) })
		if durable.Suspends(err) {
			return tool.Result{}, s.fail(err)
		}
	case loadSkillTool:
		result.Content, err = with(c.Input, func(in skillInput) (string, error) { return s.loadSkill(ctx, in) })
	case view.ReadTool:
		result.Content, err = with(c.Input, s.readResult)
	}
	return result, s.answer(ctx, c, result, err)
}

func with[In any](input json.RawMessage, f func(In) (string, error)) (string, error) {
	in, err := jsontree.Unmarshal[In](input)
	if err != nil {
		return "", err
	}
	return f(in)
}

func (s *Session) readResult(q view.Query) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view.Read(q, s.messages)
}

// quiet halts a run that has completed with nothing to report.
type quiet struct{ reason string }

func (q *quiet) Error() string { return "the run has ended with nothing to report" }

// endRun halts the run. Its result is stored only with the run's end, so that no
// crash can leave a run that was ended to go on.
func (s *Session) endRun(ctx context.Context, c openCall) error {
	var in struct{ Outcome, Reason string }
	if err := json.Unmarshal(c.Input, &in); err != nil {
		return s.answer(ctx, c, tool.Result{}, err)
	}
	reason := clip(strings.TrimSpace(in.Reason), 2000)
	s.notify(ctx, NoticeResult, c, nil)

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.openCalls() {
		result := &llm.ToolResult{CallID: open.ID, Content: "The run has ended."}
		if open.key != c.key {
			result.Content = "not run: the run has ended"
			result.IsError = true
		}
		s.messages = append(s.messages, llm.Message{Role: llm.RoleTool, Parts: []llm.Part{{Result: result}}})
	}

	if in.Outcome == "quiet" {
		return s.halt(&quiet{reason})
	}
	return s.halt(errors.New("the model gave up: " + reason))
}
