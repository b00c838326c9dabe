package permission

import (
	"context"
	"time"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

// Stores are where a [Guard] keeps what outlives a call. Each may be nil.
//
// An approval, change or record whose Lease has a token is stored only while
// that lease is held. Otherwise the store returns [work.ErrLeaseLost].
type Stores struct {
	Approvals ApprovalStore // Nil means that no call can wait.
	Decisions DecisionLog   // Nil means that decisions are not stored.
	Rules     RuleStore     // Nil means that no rule is saved or loaded.
}

// ApprovalStore keeps approvals.
type ApprovalStore interface {
	// Create stores an approval and its event. It returns [store.ErrConflict]
	// if the id is taken.
	Create(ctx context.Context, a Approval, events ...event.Event) error

	// Get returns [store.ErrNotFound] for an unknown id.
	Get(ctx context.Context, id string) (Approval, error)

	// List returns the approvals that q selects, the last created first.
	List(ctx context.Context, q ApprovalQuery) (store.Page[Approval], error)

	// Change moves an approval to another status, stores the event, and wakes
	// the approval's unit if asked to. It returns [store.ErrConflict] if the
	// status is not c.From, and [store.ErrNotFound] for an unknown id.
	Change(ctx context.Context, c ApprovalChange) error

	// Forget removes the approvals of a scope, and of those that start with it and "@".
	Forget(ctx context.Context, scope string) error
}

// ApprovalQuery selects approvals. A zero field selects all.
type ApprovalQuery struct {
	RunID        string
	Owner        string
	Key          string
	Status       ApprovalStatus
	ExpiresAfter time.Time
	store.Paging
}

// ApprovalChange is one step in an approval's life.
type ApprovalChange struct {
	ID       string
	From, To ApprovalStatus
	Answer   *Answered // If set, it is stored, and the approval's unit is woken.
	Events   []event.Event
	Lease    work.Lease
}

// DecisionLog keeps a record of each decision.
type DecisionLog interface {
	// Append stores a record.
	Append(ctx context.Context, r Record) error

	// List returns the records that q selects, the last appended first.
	List(ctx context.Context, q DecisionQuery) (store.Page[Record], error)

	// Prune removes the records from before r.Before, and counts them.
	Prune(ctx context.Context, r store.Retention) (int, error)

	// Forget removes the records of a scope, and of those that start with it and "@".
	Forget(ctx context.Context, scope string) error
}

// Record is a decision as it was logged.
type Record struct {
	Time      time.Time `json:"time"`
	RunID     string    `json:"run_id,omitempty"`
	CallID    string    `json:"call_id,omitempty"`
	Principal string    `json:"principal,omitempty"`
	Owner     string    `json:"owner,omitempty"`
	Scope     string    `json:"scope,omitempty"`
	Tool      string    `json:"tool"`
	Input     string    `json:"input"` // The start of it, with secrets redacted.
	Decision
	Lease      work.Lease `json:"-"` // Under which it is written.
	ApprovalID string     `json:"approval_id,omitempty"`
	AnsweredBy string     `json:"answered_by,omitempty"`
}

// DecisionQuery selects logged decisions.
type DecisionQuery struct {
	RunID string // Empty means those of every caller.
	store.Paging
}

// RuleStore keeps the rules that people have saved. They are trusted.
type RuleStore interface {
	// Add stores all of the rules or none. One whose id is taken is left as it is.
	Add(ctx context.Context, rules ...SavedRule) error

	// Delete returns [store.ErrNotFound] for an unknown id.
	Delete(ctx context.Context, id string) error

	// List returns every rule, the first added first.
	List(ctx context.Context) ([]SavedRule, error)

	// Revision returns a number that changes whenever the rules do. It is read
	// before each decision.
	Revision(ctx context.Context) (int64, error)
}

// SavedRule is a rule in a [RuleStore].
type SavedRule struct {
	ID string `json:"id"`
	Rule
	SavedBy string    `json:"saved_by,omitempty"`
	SavedAt time.Time `json:"saved_at,omitzero"`
}
