package permission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/work"
)

const maxNote = 4096

// Types of the events that are stored in the log.
const (
	// EventApprovalRequested is stored with a new approval. Its data is an [ApprovalEvent].
	EventApprovalRequested = "approval_requested"
	// EventApprovalChanged is stored with each later status. Its data is an [ApprovalEvent].
	EventApprovalChanged = "approval_changed"
)

// NoticeDecided goes to the sink only. It carries a [Record].
const NoticeDecided = "permission_decided"

// ApprovalEvent is the data of an approval's events. It leaves out the input,
// which may hold secrets.
type ApprovalEvent struct {
	ID         string         `json:"id"`
	Status     ApprovalStatus `json:"status"`
	RunID      string         `json:"run_id,omitempty"`
	Principal  string         `json:"principal,omitempty"`
	Tool       string         `json:"tool"`
	ExpiresAt  time.Time      `json:"expires_at"`
	AnsweredBy string         `json:"answered_by,omitempty"`
}

// ApprovalStatus is where an approval stands.
type ApprovalStatus string

// The statuses of an approval. Only a pending one can be answered.
const (
	ApprovalPending   ApprovalStatus = "pending"
	ApprovalAllowed   ApprovalStatus = "allowed" // And not yet used.
	ApprovalUsed      ApprovalStatus = "used"
	ApprovalDenied    ApprovalStatus = "denied"
	ApprovalExpired   ApprovalStatus = "expired"
	ApprovalWithdrawn ApprovalStatus = "withdrawn" // The call no longer needs it.
)

// Approval is the question whether one exact call may be made, once.
type Approval struct {
	ID        string          `json:"id"` // Empty if it is put to an [Approver], and not stored.
	Status    ApprovalStatus  `json:"status"`
	RunID     string          `json:"run_id"`
	CallID    string          `json:"call_id,omitempty"`
	Principal string          `json:"principal,omitempty"`
	Owner     string          `json:"owner,omitempty"`
	Scope     string          `json:"scope,omitempty"`
	Tool      string          `json:"tool"`
	Input     json.RawMessage `json:"input"` // Exact, but for a mark in the place of a password input or a vault's secret.
	Dir       string          `json:"dir"`
	Decision  Decision        `json:"why"`
	// Always holds the narrow rules that would allow the call from now on. It is
	// empty if there are none, and for a task's call.
	Always []Rule `json:"always,omitempty"`
	// Approvers names those of whom any one may answer. Empty means anybody.
	Approvers []string  `json:"approvers,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Answer    *Answered `json:"answer,omitempty"`

	Key   string     `json:"key,omitempty"`  // The same for each approval of the same call.
	Unit  string     `json:"unit,omitempty"` // The unit of work that an answer wakes.
	Lease work.Lease `json:"-"`              // Under which it is written; it is not stored.
}

// Admits reports whether somebody may answer a. A name may have "user:" before it.
func (a Approval) Admits(name string) bool {
	return len(a.Approvers) == 0 || name != "" && (slices.Contains(a.Approvers, name) || slices.Contains(a.Approvers, strings.TrimPrefix(name, "user:")))
}

// Answer is what a person says to an approval.
type Answer struct {
	Allow bool
	// Always also saves the approval's Always rules in the rule store.
	Always bool
	By     string // Who answers.
	Note   string // It reaches the caller with a denial.
}

// Answered records who answered an approval.
type Answered struct {
	By   string    `json:"by,omitempty"`
	Note string    `json:"note,omitempty"`
	At   time.Time `json:"at"`
}

// Approver puts a question to somebody who is present.
type Approver interface {
	// Approve blocks until there is an answer or ctx ends. It returns
	// [ErrUnattended] if nobody is there. It may be called concurrently.
	Approve(ctx context.Context, a Approval) (Answer, error)
}

// ApproverFunc makes an [Approver] of a function.
type ApproverFunc func(ctx context.Context, a Approval) (Answer, error)

// Approve calls f.
func (f ApproverFunc) Approve(ctx context.Context, a Approval) (Answer, error) { return f(ctx, a) }

// ErrUnattended is how an [Approver] says that nobody is there. The caller's
// [Unattended] then decides.
var ErrUnattended = errors.New("nobody is there to ask")

// Unattended says what becomes of a call that must be asked about when nobody
// is there. Empty means [UnattendedDeny].
type Unattended string

// The choices for an unattended caller.
const (
	UnattendedDeny Unattended = "deny" // Refuse the call.
	UnattendedWait Unattended = "wait" // Store an approval, and return a [*WaitError].
)

// Validate returns an [*invalid.Error] unless u is one of the choices, or empty.
func (u Unattended) Validate() error {
	if u != "" && u != UnattendedDeny && u != UnattendedWait {
		return invalid.Field("", `is %q: write "deny" or "wait"`, string(u))
	}
	return nil
}

// at returns a as it stands at a time, whether or not its expiry is stored yet.
func (a Approval) at(now time.Time) Approval {
	if a.Status == ApprovalPending && !now.Before(a.ExpiresAt) {
		a.Status = ApprovalExpired
	}
	return a
}

func (a *Approval) event(typ string, now time.Time) event.Event {
	data := ApprovalEvent{ID: a.ID, Status: a.Status, RunID: a.RunID, Principal: a.Principal, Tool: a.Tool, ExpiresAt: a.ExpiresAt}
	if a.Answer != nil {
		data.AnsweredBy = a.Answer.By
	}
	return event.New(typ, a.ID, now, data).For(a.Owner)
}

func (a *Approval) expired() error {
	return fmt.Errorf("%w: nobody answered %s for %s by %s", ErrApprovalExpired, a.ID, a.Tool, a.ExpiresAt.Format(time.RFC3339))
}
