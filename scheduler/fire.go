package scheduler

import (
	"encoding/json"
	"slices"
	"sync/atomic"
	"time"

	"github.com/steward/steward/port/event"
)

// Status is where a fire stands.
type Status string

// The statuses of a fire.
const (
	Queued    Status = "queued"  // Behind another fire of its schedule.
	Pending   Status = "pending" // A worker takes it at ReadyAt.
	Running   Status = "running"
	Waiting   Status = "waiting" // It holds no worker until it is woken, or until ReadyAt.
	Completed Status = "completed"
	Failed    Status = "failed"  // Its attempts are spent.
	Skipped   Status = "skipped" // Another fire of its schedule was unfinished, or the schedule was resting.
	Missed    Status = "missed"  // No scheduler was running.
)

// Ended reports whether s is final.
func (s Status) Ended() bool { return s == Completed || s == Failed || s == Skipped || s == Missed }

// Fire is one occurrence of a schedule.
type Fire struct {
	ID          string    `json:"id"`
	ScheduleID  string    `json:"schedule_id"`
	ScheduledAt time.Time `json:"scheduled_at"` // The time that it stands for, or when it was triggered.
	Triggered   bool      `json:"triggered,omitempty"`
	Key         string    `json:"key,omitempty"` // Unique within its schedule, if it has one.
	Job         Job       `json:"job"`           // As it stood when the fire was made.
	// Data is what a [Trigger] handed to this fire alone.
	Data json.RawMessage `json:"data,omitempty"`
	// Carried is the trace in which it was triggered. See [work.Carrier].
	Carried map[string]string `json:"carried,omitempty"`

	Status   Status          `json:"status"`
	Attempts int             `json:"attempts"` // How many have started.
	Output   json.RawMessage `json:"output,omitempty"`
	Error    string          `json:"error,omitempty"` // Of the latest attempt that failed, or why it did not fire.
	// Span is set on a missed or skipped fire that stands for several.
	Span *Span `json:"span,omitempty"`
	// Cancelled says that it failed because somebody stopped its work; see [Cancelled].
	Cancelled bool `json:"cancelled,omitempty"`

	ReadyAt    time.Time `json:"ready_at,omitzero"` // After jitter, a backoff or a wait.
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`

	Resume     bool `json:"resume,omitempty"`     // Whether the latest attempt is to go on, rather than another to start.
	Recoveries int  `json:"recoveries,omitempty"` // How often it was resumed after a crash.
}

// Span is the times, from a fire's ScheduledAt on, that did not fire.
type Span struct {
	Until time.Time `json:"until"` // The last of them.
	Count int       `json:"count"`
	More  bool      `json:"more,omitempty"` // Whether counting stopped at Count.
}

// Types of the events that are stored in the log. The first five carry a
// [ScheduleEvent], and the others a [FireEvent].
const (
	EventSaved       = "schedule_saved"
	EventPaused      = "schedule_paused"
	EventResumed     = "schedule_resumed"
	EventResting     = "schedule_resting" // See [Blocked] and [Excused].
	EventDeleted     = "schedule_deleted"
	EventFireWaiting = "schedule_fire_waiting"
	EventFireRetry   = "schedule_fire_retry" // An attempt failed, and another will follow.
	EventFireEnded   = "schedule_fire_ended" // However it ended, skipped and missed included.
)

// NoticeFireStarted goes to the sink only, as an attempt starts or resumes. It
// carries a [FireEvent].
const NoticeFireStarted = "schedule_fire_started"

// ScheduleEvent is the data of an event about a schedule.
type ScheduleEvent struct {
	ScheduleID string `json:"schedule_id"`
	Failures   int    `json:"failures,omitempty"`
}

// FireEvent is the data of an event about a fire, whose id is the event's subject.
type FireEvent struct {
	ScheduleID string `json:"schedule_id"`
	Status     Status `json:"status"`
	Attempts   int    `json:"attempts"`
	Error      string `json:"error,omitempty"`
	Cancelled  bool   `json:"cancelled,omitempty"`
}

func scheduleEvent(typ string, s Schedule, at time.Time) event.Event {
	return event.New(typ, s.ID, at, ScheduleEvent{ScheduleID: s.ID, Failures: s.Failures}).For(s.Job.Owner)
}

func fireEvent(typ string, f *Fire, at time.Time) event.Event {
	return event.New(typ, f.ID, at, dataOf(f)).For(f.Job.Owner)
}

func dataOf(f *Fire) FireEvent {
	return FireEvent{ScheduleID: f.ScheduleID, Status: f.Status, Attempts: f.Attempts, Error: f.Error, Cancelled: f.Cancelled}
}

// lastEvent is [fireEvent] for concurrent attempts. Those of a burst mostly have
// the same to tell, and it is then encoded once.
type lastEvent struct{ atomic.Pointer[encodedEvent] }

type encodedEvent struct {
	data FireEvent
	raw  json.RawMessage
}

func (l *lastEvent) next(typ string, f *Fire, at time.Time) event.Event {
	last := l.Load()
	if data := dataOf(f); last == nil || last.data != data {
		last = &encodedEvent{data, fireEvent(typ, f, at).Data}
		l.Store(last)
	}
	return event.Event{Type: typ, Subject: f.ID, Owner: f.Job.Owner, Time: at.UTC(), Data: slices.Clone(last.raw)}
}
