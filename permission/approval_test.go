package permission_test

import (
	"context"
	"encoding/json"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
)

var (
	waiter = permission.Caller{Principal: "routine:a", RunID: "r", Lease: work.Lease{Unit: "u"}, Unattended: permission.UnattendedWait}
	deploy = tool.Call{ID: "c1", Name: "shell", Input: json.RawMessage(`{"command":"make && make deploy","n":1}`)}
	yes    = permission.Answer{Allow: true, By: "user:1"}
)

// try makes a call in a new process.
func (h *host) try(call tool.Call) error {
	_, err := h.open(waiter).Dispatch(h.t.Context(), call)
	return err
}

func (h *host) parks(call tool.Call) permission.Approval {
	h.t.Helper()
	var wait *permission.WaitError
	require.ErrorAs(h.t, h.try(call), &wait)
	return wait.Approval
}

func (h *host) answer(id string, answer permission.Answer) {
	h.t.Helper()
	_, err := h.guard().Answer(h.t.Context(), id, answer)
	require.NoError(h.t, err)
}

func (h *host) status(id string) permission.ApprovalStatus {
	a, err := h.guard().GetApproval(h.t.Context(), id)
	require.NoError(h.t, err)
	return a.Status
}

func TestAnApprovalIsOneExactCallUsedOnce(t *testing.T) {
	h := newHost(t)
	var park *work.Wait
	require.ErrorAs(t, h.try(deploy), &park)
	a := h.parks(deploy)
	assert.Equal(t, h.clock.Now().Add(24*time.Hour), park.Until)
	assert.Equal(t, "u", a.Unit)
	assert.Len(t, h.sink.Events(permission.EventApprovalRequested), 1)

	h.answer(a.ID, yes)
	_, err := h.guard().Answer(t.Context(), a.ID, permission.Answer{})
	assert.ErrorIs(t, err, store.ErrConflict)

	otherInput, otherID := deploy, deploy
	otherInput.Input, otherID.ID = json.RawMessage(`{"command":"make && make deploy","n":2}`), "c2"
	assert.NotEqual(t, a.ID, h.parks(otherInput).ID)
	assert.NotEqual(t, a.ID, h.parks(otherID).ID)
	h.Dir = "/other"
	assert.NotEqual(t, a.ID, h.parks(deploy).ID)
	h.Dir = "/repo"
	assert.Empty(t, h.tools.Calls())

	h.clock.Advance(48 * time.Hour) // It was answered in time.
	respelt := deploy
	respelt.Input = json.RawMessage(`{"n": 1, "command": "make \u0026\u0026 make deploy"}`)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { _ = h.try(respelt) })
	}
	wg.Wait()
	assert.Len(t, h.tools.Calls(), 1)
	assert.Equal(t, permission.ApprovalUsed, h.status(a.ID))
	assert.NotEqual(t, a.ID, h.parks(deploy).ID)
}

func TestADenialHolds(t *testing.T) {
	h := newHost(t)
	a := h.parks(deploy)
	h.answer(a.ID, permission.Answer{By: "user:1", Note: "not today"})
	h.Policy = policy(t, "allow shell")
	assert.Equal(t, "it was refused by user:1: not today", denial(t, h.try(deploy)).Reason)

	log, err := h.guard().ListDecisions(t.Context(), permission.DecisionQuery{})
	require.NoError(t, err)
	assert.Equal(t, []string{a.ID, "user:1"}, []string{log.Items[0].ApprovalID, log.Items[0].AnsweredBy})
}

func TestRulesThatChangeDuringTheWait(t *testing.T) {
	h := newHost(t)
	a := h.parks(deploy)
	h.answer(a.ID, yes)
	h.Policy = policy(t, "deny shell(make deploy)")
	assert.Equal(t, "shell(make deploy)", denial(t, h.try(deploy)).Rule)
	assert.Equal(t, permission.ApprovalWithdrawn, h.status(a.ID))

	h.Policy = nil
	a = h.parks(deploy)
	h.Policy = policy(t, "allow shell")
	require.NoError(t, h.try(deploy))
	assert.Equal(t, permission.ApprovalWithdrawn, h.status(a.ID))
}

func TestExpiry(t *testing.T) {
	h := newHost(t)
	h.ApprovalTTL = time.Hour
	anonymous := callOf(shellTool, "make")
	a, b := h.parks(deploy), h.parks(anonymous)
	h.clock.Advance(time.Hour)

	pending, err := h.guard().ListApprovals(t.Context(), permission.ApprovalQuery{Status: permission.ApprovalPending})
	require.NoError(t, err)
	assert.Empty(t, pending.Items)
	_, err = h.guard().Answer(t.Context(), a.ID, yes)
	assert.ErrorIs(t, err, permission.ErrApprovalExpired)
	assert.ErrorIs(t, h.try(deploy), permission.ErrApprovalExpired)
	assert.ErrorIs(t, h.try(deploy), permission.ErrApprovalExpired)
	assert.Len(t, h.sink.Events(permission.EventApprovalChanged), 1)
	assert.NotEqual(t, b.ID, h.parks(anonymous).ID, "a call with no id may ask afresh")
}

func TestWithdraw(t *testing.T) {
	h := newHost(t)
	a, b := h.parks(deploy), h.parks(callOf(shellTool, "ls"))
	h.answer(b.ID, yes)
	require.NoError(t, h.guard().Withdraw(t.Context(), "other"))
	assert.Equal(t, permission.ApprovalPending, h.status(a.ID))
	require.NoError(t, h.guard().Withdraw(t.Context(), "r"))
	assert.Equal(t, permission.ApprovalWithdrawn, h.status(a.ID))
	assert.Equal(t, permission.ApprovalWithdrawn, h.status(b.ID))
}

func TestApprover(t *testing.T) {
	h := newHost(t, "deny shell(ls)")
	var reply func() (permission.Answer, error)
	h.Approver = permission.ApproverFunc(func(context.Context, permission.Approval) (permission.Answer, error) { return reply() })
	denial(t, h.try(callOf(shellTool, "ls"))) // Nobody is asked: reply is nil.

	reply = func() (permission.Answer, error) { return permission.Answer{}, nil }
	denial(t, h.try(deploy))
	reply = func() (permission.Answer, error) { return yes, nil }
	require.NoError(t, h.try(deploy))
	reply = func() (permission.Answer, error) { return yes, permission.ErrUnattended }
	h.parks(deploy)

	reply = func() (permission.Answer, error) {
		_, err := h.guard().SaveRules(t.Context(), "user:2", rules(t, "deny shell(pwd)")...)
		return yes, err
	}
	assert.Equal(t, "shell(pwd)", denial(t, h.try(callOf(shellTool, "pwd"))).Rule, "a deny that arrives during the prompt")

	h.Stores, h.Approver = permission.Stores{}, nil
	assert.Contains(t, denial(t, h.try(deploy)).Reason, "it cannot wait, since the guard has no Config.Stores.Approvals")
	_, err := h.guard().SaveRules(t.Context(), "user:2", rules(t, "deny shell(ls)")...)
	assert.ErrorContains(t, err, "the guard has no Config.Stores.Rules")
	assert.Len(t, h.tools.Calls(), 1)
}

func TestAlwaysProposesNarrowRules(t *testing.T) {
	h := newHost(t, "allow shell(ls *)", "ask shell(make deploy)")
	proposed := func(spec tool.Spec, value string) (texts []string) {
		for _, r := range h.parks(callOf(spec, value)).Always {
			assert.Equal(t, "routine:a", r.Principal)
			texts = append(texts, r.String())
		}
		return texts
	}
	assert.Equal(t, []string{"shell(make test)", `shell(grep '*' 'it'\''s' ~/a)`, `write_file(./\[a\].log)`},
		proposed(shellTool, `ls && timeout 5 make test | grep '*' "it's" ~/a > '[a].log'; make test`))
	assert.Equal(t, []string{"shell(python3 -c '*')"}, proposed(shellTool, "python3 -c '*'"))
	assert.Equal(t, []string{"web_fetch(https://example.com)"}, proposed(fetchTool, "https://example.com/a?b"))
	assert.Equal(t, []string{`read_file(/srv/\*)`}, proposed(readTool, "/srv/*"))
	assert.Equal(t, []string{"memory_save"}, proposed(plainTool, "x"))
	for _, line := range []string{"rm -rf x", "make $x", "cat *.go", "bash", "eval x", "make deploy", "", "make TOKEN=abc"} {
		assert.Empty(t, proposed(shellTool, line), line)
	}

	always := permission.Answer{Allow: true, Always: true}
	h.answer(h.parks(callOf(shellTool, "make test")).ID, always)
	verdicts{allow: {"make test"}, ask: {"make test x", "make"}}.in(t, h.open(waiter), shellTool)
	verdicts{ask: {"make test"}}.in(t, h.open(permission.Caller{Principal: "routine:b"}), shellTool)
	_, err := h.guard().Answer(t.Context(), h.parks(callOf(shellTool, "rm -rf x")).ID, always)
	assert.Equal(t, []string{"always"}, fieldsOf(t, err))
}

func TestNothingIsSavedOnBehalfOfATask(t *testing.T) {
	h := newHost(t)
	asked := 0
	h.Approver = permission.ApproverFunc(func(context.Context, permission.Approval) (permission.Answer, error) {
		asked++
		return permission.Answer{Allow: true, Always: true}, nil
	})
	task := h.open(permission.Caller{Grants: &permission.Grants{Tools: []string{"shell"}}})
	for _, d := range []tool.Dispatcher{task, task, h.guard(), h.guard()} {
		_, err := d.Dispatch(t.Context(), deploy)
		require.NoError(t, err)
	}
	assert.Equal(t, 3, asked, "only the host's own answer lasts")
}
