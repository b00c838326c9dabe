package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/work"
)

// Errors that say how a run ended. The run comes with them.
var (
	// ErrFailed wraps the cause for which a run failed.
	ErrFailed = errors.New("run failed")
	// ErrCancelled means that a run was cancelled, or its caller's context ended.
	ErrCancelled = errors.New("run cancelled")
)

// RunStatus is where a run stands.
type RunStatus string

// The statuses of a run.
const (
	Pending   RunStatus = "pending" // It is stored, and the next free worker takes it.
	Running   RunStatus = "running"
	Waiting   RunStatus = "waiting" // It holds no worker until its approval is answered.
	Completed RunStatus = "completed"
	Failed    RunStatus = "failed"
	Cancelled RunStatus = "cancelled"
)

// Ended reports whether s is final.
func (s RunStatus) Ended() bool { return s == Completed || s == Failed || s == Cancelled }

// Run is one execution of a task.
type Run struct {
	ID        string          `json:"id"`
	TaskID    string          `json:"task_id"`
	Revision  int             `json:"revision"`  // Of the task, as it stood when the run was made.
	ThreadID  string          `json:"thread_id"` // Names the run's own conversation.
	Scope     string          `json:"scope"`     // See [Scope].
	Principal string          `json:"principal"`
	Key       string          `json:"key,omitempty"` // See [Request].
	Dir       string          `json:"dir,omitempty"`
	Inputs    json.RawMessage `json:"inputs"`             // With the schema's defaults filled in.
	Recalled  string          `json:"recalled,omitempty"` // What [Memory] put before the prompt.

	Status RunStatus       `json:"status"`
	Output string          `json:"output"`         // The final answer.
	Data   json.RawMessage `json:"data,omitempty"` // The answer as JSON, if the task has an output schema.
	Error  string          `json:"error"`          // Why it failed or was cancelled.
	Denied []Denial        `json:"denied"`         // Every call that was refused, in order.
	Usage  llm.Usage       `json:"usage"`
	Turns  int             `json:"turns"`
	Model  string          `json:"model,omitempty"` // The one that answered last.

	ApprovalID string    `json:"approval_id,omitempty"` // What a waiting run waits for.
	WaitUntil  time.Time `json:"wait_until,omitzero"`   // When that approval expires.
	// InFlight is the call that was dispatched and has no recorded result. On a
	// run that has ended, it is the one call whose effect is unknown.
	InFlight *llm.ToolCall `json:"in_flight,omitempty"`

	CreatedAt  time.Time `json:"created_at"`
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`

	Checkpoint Checkpoint `json:"checkpoint"`
}

// Checkpoint is what a worker needs, beside the transcript, to resume a run.
type Checkpoint struct {
	Unit       string             `json:"unit"`                 // The outermost unit: the run itself, or what it runs in.
	Group      string             `json:"group,omitempty"`      // Of the process that made it.
	Definition *Definition        `json:"definition,omitempty"` // Of a one-off run.
	Ceiling    *permission.Grants `json:"ceiling,omitempty"`    // What the run's creator was allowed.
	ActiveMS   int64              `json:"active_ms,omitempty"`  // Time spent at work so far.
	Recoveries int                `json:"recoveries,omitempty"` // How often it was resumed after a crash.
	Corrected  bool               `json:"corrected,omitempty"`  // Whether its one corrective retry is spent.
}

// Denial is a tool call that the guard refused.
type Denial struct {
	Tool   string          `json:"tool"`
	Input  json.RawMessage `json:"input"`
	Rule   string          `json:"rule,omitempty"`
	Reason string          `json:"reason"`
}

func (r Run) outermost() bool { return r.Checkpoint.Unit == r.ID }

// err returns what the methods that execute a run return for its state.
func (r Run) err() error {
	switch r.Status {
	case Completed:
		return nil
	case Failed:
		return fmt.Errorf("%w: %s", ErrFailed, r.Error)
	case Cancelled:
		return ErrCancelled
	case Waiting:
		return fmt.Errorf("run %s needs approval %s: %w", r.ID, r.ApprovalID, &work.Wait{Until: r.WaitUntil})
	default:
		return fmt.Errorf("run %s goes on in another worker: %w", r.ID, work.ErrLeaseLost)
	}
}

// End returns r as it stands once it has ended in the given way. Stores use it
// to carry out a [Stop].
func (r Run) End(status RunStatus, reason string, at time.Time) Run {
	r.Status, r.Error, r.FinishedAt = status, reason, at
	r.ApprovalID, r.WaitUntil = "", time.Time{}
	if r.InFlight != nil {
		r.Error += fmt.Sprintf("; call %s to %s has no result, and may have had its effect", r.InFlight.ID, r.InFlight.Name)
	}
	return r
}
