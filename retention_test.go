package steward_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

func TestPruneSparesRecentAndUnfinishedRuns(t *testing.T) {
	ctx, clock := t.Context(), porttest.NewClock(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	stores := inmem.New()
	s, err := steward.New(steward.Config{Stores: stores, Clock: clock, Model: porttest.Say("Done.")})
	require.NoError(t, err)
	req := task.Request{Definition: &task.Definition{Template: "Report."}}
	_, err = s.Tasks.Run(ctx, req)
	require.NoError(t, err)
	queued, err := s.Tasks.Start(ctx, req)
	require.NoError(t, err)
	require.NoError(t, stores.Permission.Decisions.Append(ctx, permission.Record{Time: clock.Now(), Tool: "read_file"}))
	clock.Advance(2 * time.Hour)
	recent, err := s.Tasks.Run(ctx, req)
	require.NoError(t, err)

	pruned, err := s.Prune(ctx, store.Retention{Before: clock.Now().Add(-time.Hour)})
	require.NoError(t, err)
	assert.Equal(t, steward.Pruned{Runs: 1, Decisions: 1, Events: 3}, pruned)
	for _, run := range []task.Run{queued, recent} {
		_, err = s.Tasks.GetRun(ctx, run.ID)
		assert.NoError(t, err)
	}
}

func TestRetainPrunesInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := steward.New(steward.Config{Stores: inmem.New(), Model: porttest.Say("Done."), Retain: 90 * time.Minute})
		require.NoError(t, err)
		run, err := s.Tasks.Run(t.Context(), task.Request{Definition: &task.Definition{Template: "Report."}})
		require.NoError(t, err)
		defer durable.Background(t.Context(), func(ctx context.Context) { assert.NoError(t, s.Run(ctx)) })()

		time.Sleep(61 * time.Minute)
		_, err = s.Tasks.GetRun(t.Context(), run.ID)
		require.NoError(t, err)
		time.Sleep(time.Hour)
		_, err = s.Tasks.GetRun(t.Context(), run.ID)
		assert.ErrorIs(t, err, store.ErrNotFound)
	})
}
