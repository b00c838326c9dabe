// Package routine gives ROUTINE.md files a runtime.
//
// [Parse] reads one file into a plain value. A [Service] keeps a schedule for
// each routine under a workspace's .routines folder, fires it by time, event or
// hand, and routes its failures.
//
// A routine is a principal, "routine:" and its id. Its file grants it nothing:
// every call that it makes needs a rule of the host's or the user's.
package routine

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/scheduler"
)

// Routine is a routine/v1 manifest, with its defaults filled in.
type Routine struct {
	ID          string   `json:"id"`
	Description string   `json:"description"`
	Version     string   `json:"version"`
	Enabled     bool     `json:"enabled"`
	Schedule    Schedule `json:"schedule"`
	Target      Target   `json:"target"`
	// Identity is whom the routine says that it acts for. It is passed on in
	// events and notifications, and is no principal: anybody can write it.
	Identity json.RawMessage `json:"identity,omitempty"`

	Retry       scheduler.Retry `json:"retry"`
	RetryOn     []string        `json:"retry_on,omitempty"` // The classes of failure that are retried; empty means all.
	OnFailure   OnFailure       `json:"on_failure,omitzero"`
	History     scheduler.Keep  `json:"history"`
	FiresEvents []string        `json:"fires_events"`
	Tags        []string        `json:"tags,omitempty"`
	Metadata    json.RawMessage `json:"metadata,omitempty"`

	// Sandbox, if set, confines the commands that the file itself names, and tightens the sandbox of any task that it starts.
	Sandbox *permission.Sandbox `json:"sandbox,omitempty"`

	// These come from metadata.steward.
	Overlap    scheduler.Overlap     `json:"overlap,omitempty"`
	Timeout    time.Duration         `json:"timeout_ns,omitempty"`
	Unattended permission.Unattended `json:"unattended,omitempty"`
}

// Principal returns the name under which rules address the routine.
func (r Routine) Principal() string { return principalPrefix + r.ID }

const principalPrefix = "routine:"

// Schedule says when a routine fires.
type Schedule struct {
	Kind    string            `json:"kind"` // "cron", "interval", "calendar", "manual" or "event".
	When    scheduler.When    `json:"when"`
	CatchUp scheduler.CatchUp `json:"catchup,omitempty"`
	On      string            `json:"on,omitempty"`     // The type of event.
	Filter  json.RawMessage   `json:"filter,omitempty"` // What the event's data must contain.
}

// String describes s in a few words.
func (s Schedule) String() string {
	if s.On != "" {
		return "on " + s.On
	}
	return s.When.String()
}

// Target is what a routine does. Exactly one of Tool, Workflow, Action and Agent is set.
type Target struct {
	Tool     string          `json:"tool,omitempty"`
	Workflow *WorkflowRef    `json:"workflow,omitempty"`
	Action   string          `json:"action,omitempty"`
	Agent    *Agent          `json:"agent,omitempty"`
	Inputs   json.RawMessage `json:"inputs,omitempty"` // An object, whose strings may hold ${{ references }}.
}

// String names the target.
func (t Target) String() string {
	switch {
	case t.Workflow != nil:
		return "workflow " + cmp.Or(t.Workflow.File, t.Workflow.ID, "(inline)")
	case t.Action != "":
		return "action " + t.Action
	case t.Agent != nil:
		return "agent"
	}
	return "tool " + t.Tool
}

// WorkflowRef names a workflow in one of three ways.
type WorkflowRef struct {
	ID     string          `json:"id,omitempty"`
	File   string          `json:"file,omitempty"` // Relative to the routine's folder, or absolute.
	Inline json.RawMessage `json:"inline,omitempty"`
}

// Agent is a prompt that runs as a one-off task, with no grants.
type Agent struct {
	Prompt string   `json:"prompt"`
	Dir    string   `json:"cwd,omitempty"`   // Within the workspace.
	Model  []string `json:"model,omitempty"` // As in a task. Empty means the host's.
	// Flags holds the other keys as "key=value". They reach the host's own agent
	// loop as context flags.
	Flags []string `json:"flags,omitempty"`
}

// OnFailure says what follows once a fire's attempts are spent.
type OnFailure struct {
	Notify         []string `json:"notify,omitempty"`
	CreateWorkItem bool     `json:"create_work_item,omitempty"`
	FireEvent      string   `json:"fire_event,omitempty"`
}

// The outcomes at which the names in FiresEvents that end so are emitted.
const (
	triggered = "triggered"
	completed = "completed"
	failed    = "failed"
)

// eventNames returns the names that an outcome emits, each once.
func (r Routine) eventNames(outcome string) (names []string) {
	seen := map[string]bool{"": true}
	add := func(name string) {
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	for _, name := range r.FiresEvents {
		if strings.HasSuffix(name, outcome) {
			add(name)
		}
	}
	if outcome == failed {
		add(r.OnFailure.FireEvent)
	}
	return names
}
