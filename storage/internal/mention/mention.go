// Package mention takes an erased owner's name out of other people's records.
package mention

import (
	"strings"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/storage"
)

// Name is an owner's. Each method changes a record, and reports whether it did.
type Name string

func (n Name) in(by *string) bool {
	if *by != string(n) {
		return false
	}
	*by = storage.Nameless
	return true
}

// InApproval covers who answered.
func (n Name) InApproval(a *permission.Approval) bool { return a.Answer != nil && n.in(&a.Answer.By) }

// InApprovalEvent covers who answered.
func (n Name) InApprovalEvent(e *permission.ApprovalEvent) bool { return n.in(&e.AnsweredBy) }

// InRule covers who saved it.
func (n Name) InRule(r *permission.SavedRule) bool { return n.in(&r.SavedBy) }

// InDecision covers who answered, in the reason too.
func (n Name) InDecision(r *permission.Record) bool {
	if !n.in(&r.AnsweredBy) {
		return false
	}
	r.Reason = strings.Replace(r.Reason, " by "+string(n), " by "+storage.Nameless, 1)
	return true
}
