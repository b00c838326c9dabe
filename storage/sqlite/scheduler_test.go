package sqlite_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/scheduler"
)

func TestDamagedRowsStopNothingElse(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "s.db")
	clock := porttest.NewClock(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	var logged bytes.Buffer
	var ran []string
	s, err := scheduler.New(scheduler.Config{
		Stores: open(t, path).Stores().Scheduler, Clock: clock, Concurrency: 1, Logger: slog.New(slog.NewTextHandler(&logged, nil)),
		Handlers: map[string]scheduler.Handler{"job": {Run: func(_ context.Context, a scheduler.Attempt) (json.RawMessage, error) {
			ran = append(ran, a.ScheduleID)
			return nil, nil
		}}},
	})
	require.NoError(t, err)
	var defs []scheduler.Definition
	for _, id := range []string{"garbled", "bad-zone", "sound"} {
		defs = append(defs, scheduler.Definition{ID: id, Job: scheduler.Job{Kind: "job"}, When: scheduler.When{Cron: "@hourly", Zone: "Etc/UTC"}, Overlap: scheduler.OverlapQueue})
	}
	_, err = s.PutAll(ctx, defs)
	require.NoError(t, err)
	_, err = s.TriggerAll(ctx, []scheduler.Trigger{{ScheduleID: "sound"}, {ScheduleID: "sound"}})
	require.NoError(t, err)
	_, err = hostDB(t, path).ExecContext(ctx, `
		UPDATE steward_schedules SET body = '{"when": 7' WHERE id = 'garbled';
		UPDATE steward_schedules SET body = replace(body, 'Etc/UTC', 'Mars/Olympus') WHERE id = 'bad-zone';
		UPDATE steward_fires SET body = ''`)
	require.NoError(t, err)

	clock.Advance(time.Hour)
	require.NoError(t, s.Tick(ctx))
	assert.Equal(t, []string{"sound"}, ran)
	assert.Contains(t, logged.String(), "schedule=garbled")
	assert.Contains(t, logged.String(), "Mars/Olympus")
	failed, err := s.ListFires(ctx, scheduler.FireQuery{Statuses: []scheduler.Status{scheduler.Failed}})
	require.NoError(t, err)
	require.Len(t, failed.Items, 2)
	assert.Contains(t, failed.Items[0].Error, "damaged")
	listed, err := s.List(ctx, scheduler.Query{})
	require.NoError(t, err)
	assert.Contains(t, listed.Items[2].Error, "damaged")

	_, err = s.PutAll(ctx, defs)
	require.NoError(t, err)
	clock.Advance(time.Hour)
	require.NoError(t, s.Tick(ctx))
	assert.ElementsMatch(t, []string{"sound", "sound", "garbled", "bad-zone"}, ran, "putting them again mends them")
}
