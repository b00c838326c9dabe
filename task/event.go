package task

import (
	"encoding/json"
	"time"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
)

// Types of the events that are stored in the log. The first two carry a
// [ChangeEvent], and the others a [RunEvent].
const (
	EventSaved        = "task_saved"
	EventDeleted      = "task_deleted"
	EventRunQueued    = "task_run_queued"
	EventRunStarted   = "task_run_started"
	EventRunWaiting   = "task_run_waiting"
	EventRunResumed   = "task_run_resumed"
	EventRunCompleted = "task_run_completed" // However the run ended.
	EventRunDeleted   = "task_run_deleted"
)

// Types of the notices that go to the sink only. The first two carry a [CallEvent].
const (
	NoticeCall      = "task_run_call"      // A call is being dispatched.
	NoticeResult    = "task_run_result"    // A call has ended, or was refused.
	NoticeDelta     = "task_run_delta"     // It carries a [DeltaEvent].
	NoticeCompacted = "task_run_compacted" // It carries a [CompactedEvent].
)

// ChangeEvent is the data of an event about a task.
type ChangeEvent struct {
	TaskID   string `json:"task_id"`
	Revision int    `json:"revision,omitempty"`
}

// RunEvent is the data of an event about a run.
type RunEvent struct {
	RunID      string    `json:"run_id"`
	TaskID     string    `json:"task_id"`
	ThreadID   string    `json:"thread_id"`
	Principal  string    `json:"principal"`
	RunStatus  RunStatus `json:"run_status"`
	Status     string    `json:"status,omitempty"` // "success" or "error", once the run has ended.
	Error      string    `json:"error,omitempty"`
	Refused    int       `json:"refused,omitempty"` // Its calls that were refused. With any, it is no plain success.
	ApprovalID string    `json:"approval_id,omitempty"`
	Deliver    []string  `json:"deliver,omitempty"` // The channels that get its answer, once it has completed.
	Inner      bool      `json:"inner,omitempty"`   // Whether it is a step of other work.
	Class      string    `json:"class,omitempty"`
	Usage      llm.Usage `json:"usage,omitzero"`
	Quiet      bool      `json:"quiet,omitempty"`
}

// CallEvent is the data of a notice about a tool call.
type CallEvent struct {
	RunID      string          `json:"run_id"`
	CallID     string          `json:"call_id"`
	DurationMS int64           `json:"duration_ms,omitempty"` // How long the tool took, once it has ended.
	Tool       string          `json:"tool"`
	Input      json.RawMessage `json:"input"`
	Error      string          `json:"error,omitempty"` // Why it failed or was refused.
}

// DeltaEvent is a piece of a model's reply that is under way.
type DeltaEvent struct {
	RunID string        `json:"run_id"`
	Kind  llm.DeltaKind `json:"kind"`
	Text  string        `json:"text,omitempty"`
}

// CompactedEvent says that a run's older turns have given way to a summary.
type CompactedEvent struct {
	RunID   string `json:"run_id"`
	Window  int    `json:"window"` // In tokens.
	Summary string `json:"summary"`
}

func runEvent(typ string, r Run, at time.Time) event.Event {
	r = r.shown()
	data := RunEvent{
		RunID: r.ID, TaskID: r.TaskID, ThreadID: r.ThreadID, Principal: r.Principal,
		RunStatus: r.Status, Error: r.Error, ApprovalID: r.ApprovalID, Quiet: r.Quiet, Refused: len(r.Denied),
		Inner: !r.outermost(), Class: r.Class, Usage: r.Usage,
	}
	if r.Status == Completed {
		data.Status, data.Deliver = "success", r.Deliver
	} else if r.Status.Ended() {
		data.Status = "error"
	}
	return event.New(typ, r.ID, at, data).For(r.Owner)
}
