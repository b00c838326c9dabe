package permission

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/steward/steward/internal/paging"
	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
)

// GetApproval returns a stored approval, or [store.ErrNotFound].
func (g *Guard) GetApproval(ctx context.Context, id string) (Approval, error) {
	if g.stores.Approvals == nil {
		return Approval{}, fmt.Errorf("approval %q: %w", id, store.ErrNotFound)
	}
	a, err := g.stores.Approvals.Get(ctx, id)
	return a.at(g.now()), err
}

// ListApprovals lists stored approvals, newest first. One that is past its deadline
// does not count as pending.
func (g *Guard) ListApprovals(ctx context.Context, q ApprovalQuery) (store.Page[Approval], error) {
	if g.stores.Approvals == nil {
		return store.Page[Approval]{}, nil
	}
	now := g.now()
	if q.Status == ApprovalPending && q.ExpiresAfter.Before(now) {
		q.ExpiresAfter = now
	}
	owned := func(a Approval) bool { return q.Owner == "" || a.Owner == q.Owner }
	page, err := paging.Where(ctx, q.Paging, owned, func(ctx context.Context, p store.Paging) (store.Page[Approval], error) {
		q.Paging = p
		return g.stores.Approvals.List(ctx, q)
	})
	for i, a := range page.Items {
		page.Items[i] = a.at(now)
	}
	return page, err
}

// Answer settles a pending approval and wakes the work that waits for it. It
// returns [ErrApprovalExpired] after the deadline, and [store.ErrConflict] if
// the approval has been settled already. It returns a [*DeniedError] to a guarded
// tool call, and to anybody whom the approval does not admit.
func (g *Guard) Answer(ctx context.Context, id string, answer Answer) (Approval, error) {
	if ctx.Value(permitKey{}) != nil {
		return Approval{}, &DeniedError{Decision{Verdict: Deny, Reason: "a tool call cannot answer an approval"}}
	}
	a, err := g.GetApproval(ctx, id)
	switch {
	case err != nil:
		return Approval{}, err
	case a.Status == ApprovalExpired:
		return Approval{}, a.expired()
	case a.Status != ApprovalPending:
		return Approval{}, fmt.Errorf("approval %s is %s already: %w", id, a.Status, store.ErrConflict)
	case !a.Admits(answer.By):
		reason := fmt.Sprintf("only %s may answer approval %s, and not %q", strings.Join(a.Approvers, " or "), id, runes.Clip(answer.By, maxShown))
		return Approval{}, &DeniedError{Decision{Verdict: Deny, Reason: reason}}
	case len(answer.Note) > maxNote || len(answer.By) > maxNote:
		return Approval{}, invalid.Field("note", "the note or the name is longer than the limit of %d bytes", maxNote)
	case answer.Always && (!answer.Allow || len(a.Always) == 0):
		return Approval{}, invalid.Field("always", "no rule can be saved for this call: it is denied, a task's, high risk or not plain enough")
	}
	to := ApprovalDenied
	if answer.Allow {
		to = ApprovalAllowed
	}
	if err := g.change(ctx, &a, to, &Answered{By: answer.By, Note: answer.Note, At: g.now()}); err != nil {
		return Approval{}, err
	}
	if answer.Always {
		if _, err := g.SaveRules(ctx, answer.By, a.Always...); err != nil {
			return a, fmt.Errorf("approval %s is allowed, but only once: %w", id, err)
		}
	}
	return a, nil
}

// request stores a pending approval.
func (g *Guard) request(ctx context.Context, a Approval) error {
	e := a.event(EventApprovalRequested, a.CreatedAt)
	err := write(ctx, a.Lease, func(ctx context.Context, again bool) error {
		err := g.stores.Approvals.Create(ctx, a, e)
		if again && errors.Is(err, store.ErrConflict) {
			return nil // The try before committed.
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("store approval: %w", err)
	}
	event.Emit(ctx, g.sink, e)
	return nil
}

// change moves a from the status that it was read with.
func (g *Guard) change(ctx context.Context, a *Approval, to ApprovalStatus, answer *Answered) error {
	next := *a
	next.Status = to
	if answer != nil {
		next.Answer = answer
	}
	e := next.event(EventApprovalChanged, g.now())
	c := ApprovalChange{ID: a.ID, From: a.Status, To: to, Answer: answer, Events: []event.Event{e}, Lease: a.Lease}
	err := write(ctx, a.Lease, func(ctx context.Context, again bool) error {
		err := g.stores.Approvals.Change(ctx, c)
		if !again || !errors.Is(err, store.ErrConflict) {
			return err
		}
		// The try before may have committed. If so, an answer must not be lost as spent.
		stored, readErr := g.stores.Approvals.Get(ctx, a.ID)
		if readErr != nil || stored.Status == to {
			return readErr
		}
		return err
	})
	if err != nil {
		return err
	}
	*a = next
	event.Emit(ctx, g.sink, e)
	return nil
}

// Withdraw ends the approvals that a run has left unanswered or unused. Call it
// when the run ends. A repeat does nothing.
func (g *Guard) Withdraw(ctx context.Context, runID string) error {
	if g.stores.Approvals == nil || runID == "" {
		return nil
	}
	for a, err := range store.All(ctx, func(ctx context.Context, p store.Paging) (store.Page[Approval], error) {
		return g.stores.Approvals.List(ctx, ApprovalQuery{RunID: runID, Paging: p})
	}) {
		if err == nil {
			err = g.withdraw(ctx, a)
		}
		if err != nil {
			return fmt.Errorf("withdraw approvals of run %s: %w", runID, err)
		}
	}
	return nil
}

func (g *Guard) withdraw(ctx context.Context, a Approval) error {
	for a.Status == ApprovalPending || a.Status == ApprovalAllowed {
		err := g.change(ctx, &a, ApprovalWithdrawn, nil)
		if errors.Is(err, store.ErrConflict) { // It has just been answered.
			a, err = g.stores.Approvals.Get(ctx, a.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
