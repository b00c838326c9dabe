// Package reminder lets a model, or an MCP client, schedule things for whoever it
// speaks for: a message, a stored task, or a prompt.
//
// Its tools are schedule_add, schedule_list and schedule_cancel. They pass the guard
// like any other, and reach only the schedules of the caller's owner. A message
// costs no model call when it is due. A run gets at most its maker's rights.
package reminder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/steward/steward/notify"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/task"
)

// The names of the tools.
const (
	AddTool    = "schedule_add"
	ListTool   = "schedule_list"
	CancelTool = "schedule_cancel"
)

// Config configures a [Service]. The root package fills in all that is required.
type Config struct {
	Scheduler *scheduler.Scheduler // Required. It, or another process's, needs [Handlers].
	Tasks     *task.Service        // Required.
	Guard     *permission.Guard    // Required.
	Notify    *notify.Service      // Required.

	// Zone returns the IANA zone of an owner, for a call that names none, or "" if it is not known.
	Zone func(owner string) string

	MaxSchedules int           // That an owner may have at once, and may make in an hour; zero means 100.
	MinInterval  time.Duration // Between a schedule's times; zero means 15 minutes.

	Clock clock.Clock // Nil means the wall clock.
}

// Service offers the tools. It is safe for concurrent use.
type Service struct {
	cfg    Config
	adding sync.Mutex // Held from the count of an owner's schedules until the new one is stored.
}

// New checks cfg and returns a service. It starts nothing.
func New(cfg Config) (*Service, error) {
	var bad invalid.Error
	if cfg.Scheduler == nil || cfg.Tasks == nil || cfg.Guard == nil || cfg.Notify == nil {
		bad.Add("", "Scheduler, Tasks, Guard and Notify are required")
	}
	if cfg.MaxSchedules < 0 || cfg.MinInterval < 0 {
		bad.Add("", "MaxSchedules and MinInterval must not be negative")
	}
	if err := bad.Err(); err != nil {
		return nil, err
	}

	cfg.MaxSchedules = cmp.Or(cfg.MaxSchedules, 100)
	cfg.MinInterval = cmp.Or(cfg.MinInterval, 15*time.Minute)
	cfg.Clock = clock.OrSystem(cfg.Clock)
	return &Service{cfg: cfg}, nil
}

// Tools returns the three tools. A host's own of the same names win.
func (s *Service) Tools() []tool.Tool {
	return []tool.Tool{
		tool.Func(tool.Spec{
			Name: AddTool, Risk: tool.Medium, Idempotent: true, Yields: true,
			Description: "Schedule a reminder, a stored task or a prompt, once or repeatedly. Give one of at, in and cron, and one of message, task and prompt.",
		}, s.add),
		tool.Func(tool.Spec{
			Name: ListTool, Risk: tool.Low, Idempotent: true, ReadOnly: true, Yields: true,
			Description: "List the user's schedules that have yet to fire.",
		}, s.list),
		tool.Func(tool.Spec{
			Name: CancelTool, Risk: tool.Medium, Idempotent: true, Yields: true,
			Description: "Cancel one of the user's schedules.",
		}, s.cancel),
	}
}

const jobKind = "reminder"

type payload struct {
	Text    string   `json:"text"`
	Deliver []string `json:"deliver,omitempty"`
}

func (p payload) notice(owner string) notify.Notice {
	m := notify.Message{Type: notify.Reminder, Title: "Reminder", Text: p.Text, Owner: owner}
	return notify.Notice{Message: m, To: p.Deliver, Alert: len(p.Deliver) == 0}
}

// Handlers returns the scheduler's handlers for reminders, by kind. A service with no channels
// has none, and so leaves them to another process.
func Handlers(outbox *notify.Service) map[string]scheduler.Handler {
	if !outbox.Active() {
		return nil
	}
	return map[string]scheduler.Handler{jobKind: {Resumes: true, Run: func(ctx context.Context, a scheduler.Attempt) (json.RawMessage, error) {
		var p payload
		if err := json.Unmarshal(a.Job.Payload, &p); err != nil {
			return nil, scheduler.Permanent(fmt.Errorf("read the job's payload: %w", err))
		}

		n := p.notice(a.Job.Owner)
		n.ScheduleID, n.FireID = a.ScheduleID, a.ID
		n.TaskID, _ = task.IDOf(a.Job.Scope)
		n.Time = a.ScheduledAt
		err := outbox.Post(ctx, a.Parent, n)
		if errors.Is(err, notify.ErrNoChannel) {
			err = scheduler.Permanent(err)
		}
		return nil, err
	}}}
}
