package workflow_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/routine/workflow"
)

const restricted = `steps: [{id: ok, kind: approval, prompt: Go?, approvers: [{role: legal}, {userId: ada}]}, <a}]`

func TestOnlyApproversAnswer(t *testing.T) {
	for _, approver := range []string{"ada", "user:ada", "grace"} {
		h := newHost(t)
		h.cfg.Roles = map[string][]string{"legal": {"grace"}, "sales": {"ops"}}
		run := h.restart().waiting(restricted)
		steps, err := h.Steps(t.Context(), run.ID)
		require.NoError(t, err)
		for _, answer := range []permission.Answer{{Allow: true, By: "ops"}, {Allow: true}, {Allow: true, By: "legal"}, {Allow: true, By: "ada (token)"}, {By: "ops"}} {
			_, err = h.cfg.Guard.Answer(t.Context(), steps[0].ApprovalID, answer)
			assert.ErrorContains(t, err, "only ada or grace may answer", answer)
		}
		assert.Equal(t, workflow.Waiting, h.tick(run).Status)

		_, err = h.cfg.Guard.Answer(t.Context(), steps[0].ApprovalID, permission.Answer{Allow: true, By: approver})
		require.NoError(t, err)
		assert.Equal(t, workflow.Completed, h.tick(run).Status)
	}
}

func TestWhoeverIsPresentMayBeNoApprover(t *testing.T) {
	for present, want := range map[string]workflow.Status{"ops": workflow.Waiting, "grace": workflow.Completed} {
		h := newHost(t)
		policy, err := permission.NewPolicy(permission.Rule{Effect: permission.Allow, Tool: "a"})
		require.NoError(t, err)
		h.cfg.Roles = map[string][]string{"legal": {"grace"}}
		h.cfg.Guard, err = permission.New(permission.Config{
			Tools: h.tools, Policy: policy, Stores: h.stores.Permission, Clock: h.clock,
			Approver: permission.ApproverFunc(func(context.Context, permission.Approval) (permission.Answer, error) {
				return permission.Answer{Allow: true, By: present}, nil
			}),
		})
		require.NoError(t, err)
		run, _ := h.restart().run(restricted, "{}")
		assert.Equal(t, want, run.Status, present)
	}
}

func TestApproversAreNeverDropped(t *testing.T) {
	const entry = "entry: e.mjs\nsteps: [{id: ok, kind: approval, approvers: [{userId: ada}]}]"
	for yaml, want := range map[string]string{
		restricted: `the role "legal"`,
		entry:      `lacks the approvers that the manifest gives step "ok"`,
		`steps: [<a, approval: always, approvers: [{userId: ada}]}]`:                 "only an approval step",
		`steps: [{id: ok, kind: approval, prompt: P, approver: [{userId: ada}]}]`:    `did you mean "approvers"`,
		`steps: [{id: ok, kind: approval, prompt: P, approvers: [ada]}]`:             "must be an object",
		`steps: [{id: ok, kind: approval, prompt: P, approvers: ada}]`:               "approvers",
		`steps: [{id: ok, kind: approval, prompt: P, approvers: [{}]}]`:              "either role or userId",
		`steps: [{id: ok, kind: approval, prompt: P, approvers: [{userId: ""}]}]`:    "userId",
		`steps: [{id: ok, kind: approval, prompt: P, approvers: [{role: a, n: 2}]}]`: "approvers[0].n",
	} {
		h := newHost(t)
		h.file(".workflows/main/e.mjs", `export default {id: "main", steps: [{id: "ok", kind: "approval", prompt: "P"}]}`)
		run, err := h.run(yaml, "{}")
		assert.ErrorAs(t, err, new(*invalid.Error), yaml)
		assert.ErrorContains(t, err, want, yaml)
		assert.Empty(t, run.ID, yaml)
	}
}
