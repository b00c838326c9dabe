package workflow_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine/workflow"
)

func TestRunThatLostItsLeaseAsksForNothing(t *testing.T) {
	h := newHost(t)
	h.cfg.Policy = func(ctx context.Context, _ string, _ workflow.Call) (bool, error) {
		runs, err := h.ListRuns(ctx, workflow.RunQuery{})
		require.NoError(t, err)
		// To a rival whose clock is ahead, the lease has lapsed.
		rival := work.ClaimRequest{Unit: runs.Items[0].ID, Term: work.Term{Now: h.clock.Now().Add(time.Hour), TTL: time.Hour}}
		claims, err := h.stores.Workflow.Work.Claim(ctx, rival)
		require.Len(t, claims, 1)
		return true, err
	}
	_, err := h.restart().run("steps: [<a, approval: 'policy:p'}]", `{}`)
	require.ErrorIs(t, err, work.ErrLeaseLost)
	page, err := h.cfg.Guard.ListApprovals(t.Context(), permission.ApprovalQuery{})
	require.NoError(t, err)
	assert.Empty(t, page.Items)
}
