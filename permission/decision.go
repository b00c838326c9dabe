package permission

import (
	"errors"
	"fmt"

	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
)

// Verdict is what is to be done with a call. Only [Allow] lets it go ahead.
type Verdict string

// The verdicts, from the loosest to the strictest.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

// strictness orders the verdicts, and is zero for anything else.
func (v Verdict) strictness() int {
	switch v {
	case Allow:
		return 1
	case Ask:
		return 2
	case Deny:
		return 3
	}
	return 0
}

// Decision is a verdict and its explanation. Its text has secrets redacted.
type Decision struct {
	Verdict Verdict   `json:"decision"`
	Rule    string    `json:"rule"`             // The rule that settled it; empty if none did.
	Source  string    `json:"source,omitempty"` // Where that rule comes from, such as "policy.json:3".
	Reason  string    `json:"reason"`
	Part    string    `json:"part,omitempty"` // The command, path or URL that settled it.
	Risk    tool.Risk `json:"risk,omitempty"` // The highest of all the call's parts.
}

// String explains d in one line.
func (d Decision) String() string { return string(d.Verdict) + ": " + d.explain() }

func (d Decision) explain() string {
	if d.Part == "" {
		return d.Reason
	}
	return fmt.Sprintf("%q: %s", d.Part, d.Reason)
}

// DeniedError says that a call was refused, and was not made.
type DeniedError struct {
	Decision Decision
}

func (e *DeniedError) Error() string { return "permission denied: " + e.Decision.explain() }

// WaitError says that a call was not made, and waits for somebody to answer a
// stored approval. Making the same call again takes up the answer.
type WaitError struct {
	Approval Approval
}

func (e *WaitError) Error() string { return "waiting for approval " + e.Approval.ID }

// Unwrap returns the [*work.Wait] that parks the caller until the deadline.
func (e *WaitError) Unwrap() error { return &work.Wait{Until: e.Approval.ExpiresAt} }

// ErrApprovalExpired means that nobody answered an approval in time.
var ErrApprovalExpired = errors.New("approval expired")

// higher returns the greater of two risks. One that is not known counts as high.
func higher(a, b tool.Risk) tool.Risk {
	switch {
	case a == tool.Low && b == tool.Low:
		return tool.Low
	case (a == tool.Low || a == tool.Medium) && (b == tool.Low || b == tool.Medium):
		return tool.Medium
	}
	return tool.High
}
