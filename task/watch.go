package task

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/durable/call"
	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/llm"
)

// Watch is one guarded call that a run makes before it asks the model, which then
// gets the result as data. If that equals the result of the last clean run of the same
// revision, owner and inputs, the run ends quiet instead. If the call fails, so does the run.
type Watch struct {
	Tool string `json:"tool"`
	// Inputs is a JSON object. Its strings may hold the task's {{placeholders}}, unless a shell reads them.
	Inputs json.RawMessage `json:"inputs,omitempty"`
}

func (w *Watch) validate() error {
	if w == nil {
		return nil
	}
	var bad invalid.Error
	badName := permission.Grants{Tools: []string{w.Tool}}.Validate() != nil
	if badName || slices.Contains(ownToolNames, w.Tool) {
		bad.Add("tool", "must name a tool, such as web_fetch")
	}

	inputs, err := jsontree.Parse(jsontree.OrEmpty(w.Inputs))
	if err != nil || inputs.Kind != jsontree.Object || len(w.Inputs) > maxTextBytes {
		bad.Add("inputs", "must be an object within the limit of %d MiB", maxTextBytes>>20)
	}
	return bad.Err()
}

// watchCallID marks the watch's call in the transcript.
const watchCallID = "steward_watch"

// watchedAt returns the index of the watch's call, which precedes any reply, or -1.
func (s *Session) watchedAt() int {
	if s.task.Watch == nil {
		return -1
	}
	return slices.IndexFunc(s.messages, func(m llm.Message) bool { return m.Role == llm.RoleAssistant })
}

// runWatch makes the watch's call unless an earlier worker has, and halts a run for which nothing has changed.
func (s *Session) runWatch(ctx context.Context) error {
	if s.task.Watch == nil {
		return nil
	}
	result, err := s.watchResult(ctx)
	if err != nil {
		return err
	}
	if !succeeded(result) {
		return fmt.Errorf("watch: its call to %s failed: %s", s.task.Watch.Tool, runes.Line(runes.Head(result.Content, 4000), 1000))
	}

	run := s.Run()
	if run.TaskID == "" || run.Checkpoint.Watched != "" {
		return nil
	}
	last, err := s.lookUp(ctx, s.watchName(run))
	if durable.Suspends(err) {
		return s.fail(err)
	} else if err != nil {
		return fmt.Errorf("watch: %w", err)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.run.Checkpoint.Watched = fingerprint(s.task.Watch.Tool, result)
	if last[s.watchName(run)] == s.run.Checkpoint.Watched {
		return s.halt(&quiet{"what it watches has not changed"})
	}
	return nil
}

// watchResult puts the call in the transcript, where approvals and recovery find it as they do a model's.
func (s *Session) watchResult(ctx context.Context) (llm.ToolResult, error) {
	input, err := s.watchInput(ctx)
	if err != nil {
		return llm.ToolResult{}, fmt.Errorf("watch: %w", err)
	}

	s.mu.Lock()
	if s.watchedAt() < 0 {
		asked := &llm.ToolCall{ID: watchCallID, Name: s.task.Watch.Tool, Input: input}
		s.messages = append(s.messages, llm.Message{Role: llm.RoleAssistant, Parts: []llm.Part{{Call: asked}}})
	}
	open := s.openCalls()
	s.mu.Unlock()

	for _, c := range open {
		_, _ = s.dispatch(ctx, c) // A failed call is in the transcript.
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.halted != nil {
		return llm.ToolResult{}, s.halted
	}
	at := s.watchedAt()
	s.view.Watched = at + 1
	return s.messages[at+1].Results()[0], nil
}

var placeholder = regexp.MustCompile(`\{\{([A-Za-z_]\w*)\}\}`)

// watchInput fills in the run's inputs. Braces that name none, as in a command's own templates, stay.
func (s *Session) watchInput(ctx context.Context) (json.RawMessage, error) {
	w := s.task.Watch
	if !placeholder.Match(w.Inputs) {
		return storableInput(w.Inputs), nil
	}
	spec, specErr := call.Spec(ctx, s.guard, w.Tool)
	input, inputErr := jsontree.Parse(w.Inputs)
	values, valuesErr := jsontree.Parse(jsontree.OrEmpty(s.Run().Inputs))
	if err := errors.Join(specErr, inputErr, valuesErr); err != nil {
		return nil, err
	}

	for _, field := range input.Children {
		if fillIn(field, values) && field.Key == spec.Touches.Command {
			return nil, invalid.Field("inputs."+field.Key, "a shell would run the text of an input: use command_execute, with it as an argument")
		}
	}
	return input.JSON(), nil
}

// fillIn replaces the placeholders in the strings of n, and reports whether there were any.
func fillIn(n, values *jsontree.Node) (filled bool) {
	for _, child := range n.Children {
		filled = fillIn(child, values) || filled
	}
	if n.Kind != jsontree.String {
		return filled
	}

	n.Text = placeholder.ReplaceAllStringFunc(n.Text, func(written string) string {
		value := values.Get(written[2 : len(written)-2])
		if value == nil {
			return written
		}
		filled = true
		return value.Text
	})
	return filled
}

func (s *Session) watchName(r Run) string {
	var inputs any
	_ = json.Unmarshal(r.Inputs, &inputs) // They were checked when the run was made.
	sorted, _ := json.Marshal(inputs)
	return digest("watch", strconv.Itoa(r.Revision), string(sorted))
}

// fingerprint stands for a result, less what differs at every call.
func fingerprint(toolName string, r llm.ToolResult) string {
	parts := []string{r.Content}
	if fields, err := jsontree.Parse([]byte(r.Content)); err == nil && fields.Kind == jsontree.Object {
		fields.Children = slices.DeleteFunc(fields.Children, func(n *jsontree.Node) bool {
			return n.Key == "durationMs" || n.Key == "run_id" && toolName == ToolName
		})
		parts[0] = string(fields.JSON())
	}
	for _, image := range r.Images {
		parts = append(parts, string(image.Data))
	}
	return digest(parts...)
}
