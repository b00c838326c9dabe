package steward_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

func TestForgettingReachesWhatRunsRecalled(t *testing.T) {
	ctx, scope := t.Context(), task.Scope("open")
	var hostWasTold bool
	s, err := steward.New(steward.Config{
		Stores: inmem.New(),
		Model:  porttest.NewModel(porttest.CallTool("memory_recall", `{"query": "locker"}`), porttest.Say("Opened.")),
		Memory: memory.Config{OnForget: func(context.Context, string, func(string) string) error {
			hostWasTold = true
			return nil
		}},
	})
	require.NoError(t, err)
	_, err = s.Tasks.Put(ctx, task.Definition{ID: "open", Template: "Remember the locker?", Allow: []string{"memory_recall"}})
	require.NoError(t, err)
	_, err = s.Memory.Add(ctx, scope, memory.Item{ID: "1", Content: "The locker word is marmot."}, memory.Item{ID: "2", Content: "My locker stands upstairs, on the left."})
	require.NoError(t, err)
	run, err := s.Tasks.Run(ctx, task.Request{TaskID: "open"})
	require.NoError(t, err)
	kept := func() []string {
		run, err := s.Tasks.GetRun(ctx, run.ID)
		require.NoError(t, err)
		messages, err := s.Tasks.Transcript(ctx, run.ID)
		require.NoError(t, err)
		at := slices.IndexFunc(messages, func(m llm.Message) bool { return m.Role == llm.RoleTool })
		return []string{run.Recalled, messages[at].Results()[0].Content}
	}
	for _, text := range kept() {
		require.Contains(t, text, "marmot")
	}

	require.NoError(t, s.Memory.Forget(ctx, scope, "1"))
	for _, text := range kept() {
		assert.NotContains(t, text, "marmot")
		assert.Contains(t, text, "upstairs")
	}
	assert.True(t, hostWasTold)
}
