package permission_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/storage/inmem"
)

func confirmWith(t *testing.T, cfg permission.Config) (*permission.Guard, func() (permission.Answer, error)) {
	g, err := permission.New(cfg)
	require.NoError(t, err)
	s, err := g.Open(permission.Caller{RunID: "run"})
	require.NoError(t, err)
	return g, func() (permission.Answer, error) {
		return s.Confirm(t.Context(), permission.Question{ID: "q", Subject: "approval", TTL: time.Hour})
	}
}

func TestConfirmKeepsItsAnswer(t *testing.T) {
	g, confirm := confirmWith(t, permission.Config{Stores: inmem.New().Permission})
	_, err := confirm()
	var wait *permission.WaitError
	require.ErrorAs(t, err, &wait)
	want := permission.Answer{Allow: true, By: "ops", Note: "fine"}
	_, err = g.Answer(t.Context(), wait.Approval.ID, want)
	require.NoError(t, err)
	for range 2 {
		answer, err := confirm()
		require.NoError(t, err)
		assert.Equal(t, want, answer)
	}
}

func TestConfirmGivesUpOnASilentApprover(t *testing.T) {
	clock := porttest.NewClock(time.Now())
	_, confirm := confirmWith(t, permission.Config{Clock: clock, Approver: permission.ApproverFunc(func(ctx context.Context, _ permission.Approval) (permission.Answer, error) {
		clock.Advance(time.Hour)
		<-ctx.Done()
		return permission.Answer{}, ctx.Err()
	})})
	_, err := confirm()
	assert.ErrorIs(t, err, permission.ErrApprovalExpired)
}
