package routine_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/js"
	"github.com/steward/steward/internal/fixture"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/task/ledger"
)

// The routine is installed as its own text says. Both tools are stand-ins: the
// entry's command line is only looked at.
func TestWorktreeGCNotify(t *testing.T) {
	patch, err := os.ReadFile(fixture.Shared(t, "spec/source-routines.txt"))
	require.NoError(t, err)
	s := newSite(t)
	for _, name := range []string{"ROUTINE.md", "WORKFLOW.md", "entry.mjs"} {
		m := regexp.MustCompile(`\npackage/routines/worktree-gc-notify/` + name + `\s+@@.*\n((?:\+.*\n?)+)`).FindSubmatch(patch)
		require.NotNil(t, m, name)
		text := strings.ReplaceAll(string(m[1][1:]), "\n+", "\n")
		if name == "ROUTINE.md" {
			text = regexp.MustCompile(`file: /\S+`).ReplaceAllString(text, "file: /work/.routines/worktree-gc-notify/WORKFLOW.md")
			text = strings.NewReplacer("\nenabled: false", "\nenabled: true", "<REPLACE_WITH_YOUR_TELEGRAM_CHAT_ID>", "42").Replace(text)
		}
		s.files[".routines/worktree-gc-notify/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	s.tools.Stub(tool.Spec{Name: "worktree_gc"}, `{"outcomes":[{"result":"reclaimed","branch":"fix; echo"},{"result":"held"}]}`)
	s.tools.Stub(tool.Spec{Name: "command_execute"}, `{"exitCode":0}`)
	for _, name := range []string{"worktree_gc", "command_execute"} {
		_, err = s.cfg.Guard.SaveRules(t.Context(), "ops", permission.Rule{Effect: permission.Allow, Tool: name, Principal: "routine:worktree-gc-notify"})
		require.NoError(t, err)
	}
	s.cfg.Workflows, err = workflow.New(workflow.Config{Stores: s.stores.Workflow, Guard: s.cfg.Guard, Clock: s.clock, Entries: js.Loader{Clock: s.clock}})
	require.NoError(t, err)
	require.Equal(t, []string{"worktree-gc-notify"}, s.restart().reload().Registered)

	s.pass(4 * time.Hour)
	require.Equal(t, scheduler.Completed, s.fires()[0].Status, s.fires()[0].Error)
	var sent struct {
		Args  []string
		Stdin string
	}
	require.NoError(t, json.Unmarshal(s.tools.Calls()[1].Input, &sent))
	assert.Equal(t, "-c", sent.Args[0])
	assert.Contains(t, sent.Stdin, `"address":"42"`)
	assert.Contains(t, sent.Stdin, `(2026-03-02 04:00 UTC) — 1 reclaimed, 1 held\nreaped: fix; echo`)
	assert.Len(t, s.logged("worktree.gc-notify.completed"), 1)

	s.tools.Handle(tool.Spec{Name: "worktree_gc"}, func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, errors.New("broken") })
	s.pass(24 * time.Hour)
	assert.Contains(t, s.fires()[0].Error, "broken")
	assert.Len(t, s.logged("worktree.gc-notify.failed"), 1)
	items, err := s.cfg.Ledger.List(t.Context(), ledger.Query{Tag: "gc"})
	require.NoError(t, err)
	assert.Len(t, items.Entries, 1)

	s.withWorkflows().pass(24 * time.Hour)
	assert.Contains(t, s.fires()[0].Error, "does not allow entry modules")
	assert.Len(t, s.tools.Calls(), 3)
}
