package storagetest

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/tool"
)

// Permission checks the ports of the permission package.
func Permission(t *testing.T, open Open) {
	t.Run("Approvals", func(t *testing.T) { approvalCases(t, open) })
	t.Run("Decisions", func(t *testing.T) { decisionCases(t, open) })
	t.Run("Rules", func(t *testing.T) { ruleCases(t, open) })
}

func approvalCases(t *testing.T, open Open) {
	answer := func(id string, to permission.ApprovalStatus) permission.ApprovalChange {
		return permission.ApprovalChange{
			ID: id, From: permission.ApprovalPending, To: to, Events: notes("answered"),
			Answer: &permission.Answered{By: "user:1", Note: awkward, At: epoch},
		}
	}
	cases(t, open, map[string]func(env){
		"one is stored whole, with its event, and once": func(e env) {
			a := e.ask("a", "r")
			got, err := e.Permission.Approvals.Get(e.ctx, "a")
			e.NoError(err)
			e.Equal(a, got)
			e.ErrorIs(e.Permission.Approvals.Create(e.ctx, a, note("again")), store.ErrConflict)
			e.Equal([]string{"asked"}, e.logged())

			_, err = e.Permission.Approvals.Get(e.ctx, "missing")
			e.ErrorIs(err, store.ErrNotFound)
			e.ErrorIs(e.Permission.Approvals.Change(e.ctx, answer("missing", permission.ApprovalDenied)), store.ErrNotFound)
		},
		"an answer is kept through later changes": func(e env) {
			want, change := e.ask("a", "r"), answer("a", permission.ApprovalAllowed)
			e.NoError(e.Permission.Approvals.Change(e.ctx, change))
			e.ErrorIs(e.Permission.Approvals.Change(e.ctx, answer("a", permission.ApprovalDenied)), store.ErrConflict)
			e.NoError(e.Permission.Approvals.Change(e.ctx, permission.ApprovalChange{
				ID: "a", From: permission.ApprovalAllowed, To: permission.ApprovalUsed, Events: notes("used"),
			}))
			got, err := e.Permission.Approvals.Get(e.ctx, "a")
			e.NoError(err)
			want.Status, want.Answer = permission.ApprovalUsed, change.Answer
			e.Equal(want, got)
			e.Equal([]string{"asked", "answered", "used"}, e.logged())
		},
		"only an answer wakes the unit": func(e env) {
			e.NoError(e.Work.Release(e.ctx, e.startRun("t", "r").Lease, epoch.Add(time.Hour)))
			e.ask("a", "r")
			e.ask("b", "r")
			e.NoError(e.Permission.Approvals.Change(e.ctx, permission.ApprovalChange{
				ID: "a", From: permission.ApprovalPending, To: permission.ApprovalWithdrawn, Events: notes("withdrawn"),
			}))
			e.Empty(e.claimRuns(0))
			e.NoError(e.Permission.Approvals.Change(e.ctx, answer("b", permission.ApprovalDenied)))
			e.Len(e.claimRuns(0), 1)
		},
		"an answer that comes before the unit has parked is not lost": func(e env) {
			lease := e.startRun("t", "r").Lease
			e.ask("a", "r")
			e.NoError(e.Permission.Approvals.Change(e.ctx, answer("a", permission.ApprovalAllowed)))
			e.NoError(e.Work.Release(e.ctx, lease, epoch.Add(time.Hour)))
			e.Len(e.claimRuns(0), 1)
		},
		"of many who change one at once, one succeeds": func(e env) {
			e.ask("a", "r")
			var won atomic.Int32
			var g errgroup.Group
			for range 16 {
				g.Go(func() error {
					err := e.Permission.Approvals.Change(e.ctx, answer("a", permission.ApprovalAllowed))
					if err == nil {
						won.Add(1)
					} else if errors.Is(err, store.ErrConflict) {
						return nil
					}
					return err
				})
			}
			e.NoError(g.Wait())
			e.EqualValues(1, won.Load())
		},
		"they are listed newest first, by any field, and forgotten by scope": func(e env) {
			e.ask("b", "r1")
			e.ask("c", "r2")
			e.ask("a", "r1")
			e.NoError(e.Permission.Approvals.Change(e.ctx, answer("b", permission.ApprovalDenied)))
			e.Equal([]string{"a", "c", "b"}, e.approvalIDs(permission.ApprovalQuery{}))
			e.Equal([]string{"a", "b"}, e.approvalIDs(permission.ApprovalQuery{RunID: "r1"}))
			e.Equal([]string{"c"}, e.approvalIDs(permission.ApprovalQuery{Key: "key-c"}))
			e.Equal([]string{"a"}, e.approvalIDs(permission.ApprovalQuery{RunID: "r1", Status: permission.ApprovalPending}))
			e.Len(e.approvalIDs(permission.ApprovalQuery{ExpiresAfter: epoch.Add(time.Hour - time.Millisecond)}), 3)
			e.Empty(e.approvalIDs(permission.ApprovalQuery{ExpiresAfter: epoch.Add(time.Hour)}))

			e.NoError(e.Permission.Approvals.Forget(e.ctx, "task:r1"))
			e.Equal([]string{"c"}, e.approvalIDs(permission.ApprovalQuery{}))
		},
	})
}

var awkwardDecision = permission.Decision{
	Verdict: permission.Ask, Rule: "shell(make *)", Source: "policy.json:2", Reason: awkward, Part: awkward, Risk: tool.High,
}

// ask stores a pending approval of a run that is its own unit.
func (e env) ask(id, runID string) permission.Approval {
	a := permission.Approval{
		ID: id, Key: "key-" + id, Status: permission.ApprovalPending, RunID: runID, Unit: runID, CallID: awkward,
		Principal: "routine:x", Scope: "task:" + runID, Tool: "shell", Dir: awkward, Decision: awkwardDecision,
		Input:     json.RawMessage(`{"n":12345678901234567890,"command":"a && b <c"}`),
		Always:    []permission.Rule{{Effect: permission.Allow, Tool: "shell", Pattern: "a"}},
		CreatedAt: epoch, ExpiresAt: epoch.Add(time.Hour),
	}
	e.NoError(e.Permission.Approvals.Create(e.ctx, a, note("asked")))
	return a
}

// inTwos reads a listing in pages of two.
func inTwos[T any](e env, list func(store.Paging) (store.Page[T], error)) (items []T) {
	for item, err := range store.All(e.ctx, func(_ context.Context, p store.Paging) (store.Page[T], error) {
		page, err := list(store.Paging{Limit: 2, Cursor: p.Cursor})
		e.LessOrEqual(len(page.Items), 2)
		return page, err
	}) {
		e.NoError(err)
		items = append(items, item)
	}
	return items
}

func (e env) approvalIDs(q permission.ApprovalQuery) (ids []string) {
	for _, a := range inTwos(e, func(p store.Paging) (store.Page[permission.Approval], error) {
		q.Paging = p
		return e.Permission.Approvals.List(e.ctx, q)
	}) {
		ids = append(ids, a.ID)
	}
	return ids
}

func decisionCases(t *testing.T, open Open) {
	fill := func(e env) (records []permission.Record) {
		for i, run := range []string{"r1", "r2", "r1", "r1"} {
			records = append(records, permission.Record{
				Time: epoch.Add(time.Duration(i) * time.Hour), RunID: run, CallID: "c", Principal: "p", Scope: "task:" + run,
				Tool: "shell", Input: awkward, Decision: awkwardDecision, ApprovalID: "a", AnsweredBy: "user:1",
			})
			e.NoError(e.Permission.Decisions.Append(e.ctx, records[i]))
		}
		return records
	}
	list := func(e env, runID string) []permission.Record {
		return inTwos(e, func(p store.Paging) (store.Page[permission.Record], error) {
			return e.Permission.Decisions.List(e.ctx, permission.DecisionQuery{RunID: runID, Paging: p})
		})
	}
	cases(t, open, map[string]func(env){
		"they are listed whole, newest first, by run": func(e env) {
			r := fill(e)
			e.Equal([]permission.Record{r[3], r[2], r[0]}, list(e, "r1"))
			e.Len(list(e, ""), 4)
		},
		"they are pruned by age and forgotten by scope": func(e env) {
			r := fill(e)
			n, err := e.Permission.Decisions.Prune(e.ctx, store.Retention{Before: epoch.Add(time.Hour)})
			e.NoError(err)
			e.Equal(1, n)
			e.NoError(e.Permission.Decisions.Forget(e.ctx, "task:r1"))
			e.Equal(r[1:2], list(e, ""))
		},
	})
}

func ruleCases(t *testing.T, open Open) {
	cases(t, open, map[string]func(env){
		"each change makes a new revision, and an id is added once": func(e env) {
			rules, seen := e.Permission.Rules, map[int64]bool{}
			holds := func(want ...permission.SavedRule) {
				got, err := rules.List(e.ctx)
				e.NoError(err)
				e.Equal(append([]permission.SavedRule{}, want...), append([]permission.SavedRule{}, got...))
				revision, err := rules.Revision(e.ctx)
				e.NoError(err)
				e.False(seen[revision], "revision %d came twice", revision)
				seen[revision] = true
			}
			b := permission.SavedRule{ID: "b", SavedBy: "user:1", SavedAt: epoch, Rule: permission.Rule{
				Effect: permission.Allow, Tool: "shell", Pattern: "make *", Priority: 7, Scope: "/repo", Principal: "p",
				ExpiresAt: epoch, Reason: awkward, AllowHighRisk: true, Match: []string{"make"}, NotMatch: []string{"ls"},
			}}
			a := permission.SavedRule{ID: "a", Rule: permission.Rule{Effect: permission.Deny, Tool: "shell"}}
			holds()
			e.NoError(rules.Add(e.ctx, b))
			holds(b)
			e.NoError(rules.Add(e.ctx, permission.SavedRule{ID: "b"}, a))
			holds(b, a)
			e.NoError(rules.Delete(e.ctx, "a"))
			holds(b)
			e.ErrorIs(rules.Delete(e.ctx, "a"), store.ErrNotFound)
		},
	})
}
