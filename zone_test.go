package steward_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

func TestASchedulesRunIsToldTheDateInItsZone(t *testing.T) {
	now := porttest.NewClock(time.Date(2026, 12, 31, 16, 59, 0, 0, time.UTC))
	model := porttest.NewModel(porttest.Say("Dear diary."))
	s, err := steward.New(steward.Config{Stores: inmem.New(), Model: model, Clock: now})
	require.NoError(t, err)

	_, err = s.Tasks.Put(t.Context(), task.Definition{ID: "diary", Template: "Write today's diary entry."})
	require.NoError(t, err)
	job, err := s.Tasks.Job(t.Context(), task.Request{TaskID: "diary"})
	require.NoError(t, err)
	_, err = s.Scheduler.Put(t.Context(), scheduler.Definition{ID: "diary", Job: job, When: scheduler.When{Cron: "0 7 1 1 *", Zone: "Pacific/Kiritimati"}})
	require.NoError(t, err)

	now.Advance(time.Minute)
	require.NoError(t, s.Scheduler.Tick(t.Context()))
	require.Len(t, model.Requests(), 1)
	assert.Contains(t, model.Requests()[0].System, "2027-01-01 at 07:00, time zone Pacific/Kiritimati")
}
