package task

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/llm"
)

// SeenStore reads what the clean runs of a task have left for the next. Deleting
// the task, or erasing the owner, removes it.
type SeenStore interface {
	// Get returns the values of those of the names that an owner's runs of a task have stored.
	Get(ctx context.Context, taskID, owner string, names []string) (map[string]string, error)
}

// Seen is what a run leaves for later ones of its task and owner.
type Seen struct {
	Values map[string]string // By name. Both are short and plain. Each replaces any of its name.
	Keep   int               // How many the task and owner then keep: those stored most lately.
}

const (
	maxKeysAtOnce = 10_000
	maxSeen       = 50_000
)

var errNoSeenStore = errors.New("these stores have no Seen, and so keep nothing between runs")

// digest stands for a text of any length, and shows nothing of it.
func digest(parts ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

type keysInput struct {
	Keys []string `json:"keys"`
}

func (in keysInput) names() []string {
	names := make([]string, len(in.Keys))
	for i, key := range in.Keys {
		names[i] = digest("key", key)
	}
	return names
}

// filterNew returns the keys that no clean run has passed, in order and each once.
func (s *Session) filterNew(ctx context.Context, in keysInput) (string, error) {
	if len(in.Keys) > maxKeysAtOnce {
		return "", fmt.Errorf("keys: there are more than the limit of %d", maxKeysAtOnce)
	}
	names := in.names()
	known, err := s.lookUp(ctx, names...)
	if err != nil {
		return "", err
	}

	fresh := []string{}
	for i, name := range names {
		if _, ok := known[name]; !ok {
			fresh = append(fresh, in.Keys[i])
			known[name] = ""
		}
	}
	data, err := jsonx.Marshal(fresh)
	return string(data), err
}

func (s *Session) lookUp(ctx context.Context, names ...string) (map[string]string, error) {
	store := s.svc.cfg.Stores.Seen
	if store == nil {
		return nil, errNoSeenStore
	}
	found, err := store.Get(context.WithoutCancel(ctx), s.task.ID, s.owner, names)
	if found == nil {
		found = map[string]string{}
	}
	return found, durable.StoreFailed(err)
}

// seen returns what the run leaves, if it has ended clean. The keys come from the
// transcript, so no crash can lose one. The caller holds s.mu.
func (s *Session) seen() Seen {
	if s.run.Status != Completed || len(s.run.Denied) > 0 || s.run.TaskID == "" {
		return Seen{}
	}

	values := map[string]string{}
	if s.run.Checkpoint.Watched != "" {
		values[s.watchName(s.run)] = s.run.Checkpoint.Watched
	}
	if s.briefing != nil && s.owns(filterNewTool) {
		for _, input := range answeredInputs(s.messages, filterNewTool) {
			in, _ := jsontree.Unmarshal[keysInput](input) // Its call would have failed.
			for _, name := range in.names() {
				values[name] = ""
			}
		}
	}
	if len(values) == 0 {
		return Seen{}
	}
	return Seen{Values: values, Keep: maxSeen}
}

// answeredInputs returns the inputs of the calls of a tool whose results the model has seen and acted on.
func answeredInputs(messages []llm.Message, name string) (inputs []json.RawMessage) {
	var asked []llm.ToolCall
	var unread []json.RawMessage
	for _, m := range messages {
		if m.Role == llm.RoleAssistant {
			// A run that ends in the reply which asks has told nobody of what is new.
			inputs, unread = append(inputs, unread...), nil
			asked = m.Calls()
		}
		for _, r := range m.Results() {
			i := slices.IndexFunc(asked, func(c llm.ToolCall) bool { return c.ID == r.CallID && c.Name == name })
			if i >= 0 && !r.IsError {
				unread = append(unread, asked[i].Input)
			}
		}
	}
	return inputs
}
