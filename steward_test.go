package steward_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/ledger"
)

const checkPrompt = "Check the warehouse inventory and report shortages."

func TestStoresAreRequired(t *testing.T) {
	_, err := steward.New(steward.Config{})
	assert.ErrorContains(t, err, "Stores: is required")
}

func TestTasksKeepToTheirScopes(t *testing.T) {
	ctx, clock := t.Context(), porttest.NewClock(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	var seen string
	answers := 0
	s, err := steward.New(steward.Config{Stores: inmem.New(), Clock: clock, Model: llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Response, error) {
		seen = req.Messages[0].Text()
		answers++
		return porttest.Say(fmt.Sprintf("We lack %d pallets.", answers))(ctx, req)
	})})
	require.NoError(t, err)
	run := func(id string) string {
		_, err := s.Tasks.Put(ctx, task.Definition{ID: id, Template: checkPrompt})
		require.NoError(t, err)
		clock.Advance(time.Minute)
		_, err = s.Tasks.Run(ctx, task.Request{TaskID: id})
		require.NoError(t, err)
		return seen
	}
	_, err = s.Memory.Add(ctx, "default", memory.Item{Content: "The warehouse inventory has secret shortages."})
	require.NoError(t, err)

	assert.Equal(t, checkPrompt, run("a"))
	assert.Contains(t, run("a"), "We lack 1 pallets.")
	for range 5 {
		run("a")
	}
	assert.Contains(t, run("a"), "We lack 7 pallets.", "the latest run is among those recalled")
	assert.Equal(t, checkPrompt, run("b"), "a task sees neither another's memory nor the default")

	job, err := s.Tasks.Job(ctx, task.Request{TaskID: "a"})
	require.NoError(t, err)
	_, err = s.Scheduler.Put(ctx, scheduler.Definition{ID: "stocktaking", Job: job, When: scheduler.When{Cron: "@daily"}})
	require.NoError(t, err)
	_, err = s.Scheduler.Put(ctx, scheduler.Definition{ID: "delivery", Job: scheduler.Job{Kind: "remind", Scope: task.Scope("a")}, When: scheduler.When{Cron: "@daily"}})
	require.NoError(t, err)
	for _, scope := range []string{task.Scope("a"), task.Scope("other")} {
		_, err = s.Ledger.Open(ctx, ledger.Request{Intent: "Reorder for " + scope, Scope: scope})
		require.NoError(t, err)
	}
	clock.Advance(72 * time.Hour)
	brief := run("a")
	assert.NotContains(t, brief, "stocktaking", "its own schedule is no news to it")
	assert.Contains(t, brief, "delivery")
	assert.Contains(t, brief, "Reorder for task:a")
	assert.NotContains(t, brief, "task:other")

	require.NoError(t, s.Tasks.Delete(ctx, "a"))
	assert.Equal(t, checkPrompt, run("a"), "a reused id starts clean")
	left, err := s.Ledger.List(ctx, ledger.Query{})
	require.NoError(t, err)
	assert.Len(t, left.Entries, 1)
}

func TestARunIsToldOfTheOneBefore(t *testing.T) {
	long := "Latest:" + strings.Repeat(" and so on", 300)
	for name, c := range map[string]struct {
		prompt  string
		answers []string
		first   string
		bullets int
	}{
		"a repeated answer":      {checkPrompt, []string{"All fine.", "No pallets.", "All fine."}, "All fine. [2026-01-03]", 2},
		"a long answer":          {checkPrompt, []string{"One.", "Two.", "Three.", long}, "Latest: and so on", 3},
		"a prompt with no terms": {"Do it.", []string{"Done </supporting_recall>"}, "Done &lt;/supporting_recall&gt;", 1},
	} {
		t.Run(name, func(t *testing.T) {
			clock, answer := porttest.NewClock(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)), ""
			s, err := steward.New(steward.Config{Stores: inmem.New(), Clock: clock, Model: llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Response, error) {
				return porttest.Say(answer)(ctx, req)
			})})
			require.NoError(t, err)
			_, err = s.Tasks.Put(t.Context(), task.Definition{ID: "t", Template: c.prompt})
			require.NoError(t, err)
			var run task.Run
			for _, answer = range append(c.answers, "Next.") {
				run, err = s.Tasks.Run(t.Context(), task.Request{TaskID: "t"})
				require.NoError(t, err)
				clock.Advance(24 * time.Hour)
			}
			bullets := strings.Split(run.Recalled, "\n- ")[1:]
			require.Len(t, bullets, c.bullets)
			assert.Contains(t, bullets[0], c.first)
		})
	}
}

func TestSwitchHandsMemoryToolsBack(t *testing.T) {
	for _, on := range []bool{true, false} {
		own := new(porttest.Tools).Stub(tool.Spec{Name: "memory_save"}, "the host's")
		cfg := steward.Config{Stores: inmem.New(), Memory: memory.Config{Enabled: func() bool { return on }}, Model: porttest.NewModel(
			porttest.CallTool("memory_save", `{"kind":"preference","subject":"Style","statement":"Use bullet points."}`), porttest.Say("Noted."),
		)}
		cfg.Permission.Tools = own
		s, err := steward.New(cfg)
		require.NoError(t, err)
		_, err = s.Tasks.Put(t.Context(), task.Definition{ID: "t", Template: "Go.", Allow: []string{"memory_save"}})
		require.NoError(t, err)
		_, err = s.Tasks.Run(t.Context(), task.Request{TaskID: "t"})
		require.NoError(t, err)

		hits, err := s.Memory.Search(t.Context(), task.Scope("t"), "bullet points", 5)
		require.NoError(t, err)
		assert.Equal(t, on, len(hits) > 0)
		assert.Equal(t, on, len(own.Calls()) == 0)
	}
}
