package steward_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/memory"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/storage/sqlite"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/ledger"
)

const (
	ann = "user:annabel@example.com"
	bob = "user:bob"
)

// shared is a host whose tasks serve several people.
type shared struct {
	*steward.Steward
	t      *testing.T
	undone atomic.Int32
}

func newShared(t *testing.T, stores storage.Stores) *shared {
	h := &shared{t: t}
	ok := func(context.Context, map[string]string) (string, error) { return "ok", nil }
	undo := func(context.Context, map[string]string) (string, error) { h.undone.Add(1); return "ok", nil }
	policy := must(permission.NewPolicy(permission.Rule{Effect: permission.Allow, Tool: "book"}, permission.Rule{Effect: permission.Allow, Tool: "unbook"}))
	h.Steward = must(steward.New(steward.Config{
		Stores: stores, Policy: policy, Task: task.Config{Model: llm.ModelFunc(briefer)},
		Tools: []tool.Tool{tool.Func(tool.Spec{Name: "publish"}, ok), tool.Func(tool.Spec{Name: "book"}, ok), tool.Func(tool.Spec{Name: "unbook"}, undo)},
	}))
	topic := json.RawMessage(`{"type":"object","properties":{"topic":{"type":"string"}}}`)
	for _, d := range []task.Definition{
		{ID: "brief", Template: "Brief me on {{topic}}.", Inputs: topic},
		{ID: "announce", Template: "Publish {{topic}}.", Inputs: topic, RequiredTools: []string{"publish"}, Unattended: permission.UnattendedWait},
		{ID: "delegate", Template: "Delegate.", Allow: []string{"run_task(brief)"}},
	} {
		must(h.Tasks.Put(t.Context(), d))
	}
	return h
}

// briefer acts on the prompt, which is the last part of the first message.
func briefer(ctx context.Context, req llm.Request) (llm.Response, error) {
	text := req.Messages[0].Text()
	prompt := text[strings.LastIndex(text, "\n")+1:]
	switch {
	case len(req.Messages) > 1:
	case strings.HasPrefix(prompt, "Publish"):
		return porttest.CallTool("publish", `{"text":"`+prompt+`"}`)(ctx, req)
	case strings.HasPrefix(prompt, "Delegate"):
		return porttest.CallTool("run_task", `{"task":"brief","inputs":{"topic":"errands"}}`)(ctx, req)
	}
	return porttest.Say("About: "+prompt)(ctx, req)
}

func on(taskID, topic, principal string) task.Request {
	return task.Request{TaskID: taskID, Inputs: map[string]string{"topic": topic}, Principal: principal}
}

func (h *shared) run(req task.Request) task.Run { return must(h.Tasks.Run(h.t.Context(), req)) }

func (h *shared) runs(q task.RunQuery) []task.Run {
	return must(h.Tasks.ListRuns(h.t.Context(), q)).Items
}

func (h *shared) schedule(id string, req task.Request) (scheduler.Schedule, error) {
	job := must(h.Tasks.Job(h.t.Context(), req))
	return h.Scheduler.Put(h.t.Context(), scheduler.Definition{ID: id, Job: job, When: scheduler.When{OnDemand: true}})
}

// book starts a workflow that books, and then waits.
func (h *shared) book(principal, what string) workflow.Run {
	files := fstest.MapFS{"WORKFLOW.md": {Data: []byte(`---
name: Book
id: book
description: Book, and wait for word.
version: 1.0.0
inputs: {type: object, properties: {what: {type: string}}}
outputs: {}
steps:
  - {id: book, kind: tool, tool: book, inputs: {what: $input.what}, compensation: unbook}
  - {id: wait, kind: suspend, resume: {on: [confirmed]}}
  - {id: unbook, kind: tool, tool: unbook, inputs: {}}
---
`)}}
	run, err := h.Workflows.Run(h.t.Context(), workflow.Request{
		Source: workflow.Source{FS: files, Path: "WORKFLOW.md"}, Principal: principal, Inputs: map[string]string{"what": what},
	})
	require.ErrorAs(h.t, err, new(*work.Wait))
	return run
}

func TestOwnersShareATaskAndNothingElse(t *testing.T) {
	h := newShared(t, inmem.New())
	must(h.Ledger.Open(t.Context(), ledger.Request{Intent: "Call the oncologist", Scope: task.Scope("brief"), Owner: ann}))
	first := h.run(on("brief", "biopsy results", ann))
	assert.Equal(t, ann, first.Owner)
	assert.Contains(t, first.Recalled, "oncologist")

	for _, other := range []string{bob, "", "routine:nightly"} {
		run := h.run(on("brief", "biopsy results and football", other))
		assert.NotContains(t, run.Recalled, "on biopsy results.", other)
		assert.NotContains(t, run.Recalled, "oncologist", other)
	}
	assert.Contains(t, h.run(on("brief", "biopsy results again", ann)).Recalled, "on biopsy results.")
	assert.Len(t, h.runs(task.RunQuery{Ownerless: true}), 2, "Steward's own principals own nothing")
}

func TestEachOwnerHasTheirOwnKeys(t *testing.T) {
	h := newShared(t, inmem.New())
	ids := map[string]bool{}
	for range 2 {
		for _, principal := range []string{"", ann, bob} {
			req := on("brief", "today", principal)
			req.Key = "monday"
			ids[h.run(req).ID] = true
		}
	}
	assert.Len(t, ids, 3)
}

func TestAnOwnerHoldsThroughChildrenAndTheQueue(t *testing.T) {
	h := newShared(t, inmem.New())
	must(h.Tasks.Start(t.Context(), task.Request{TaskID: "delegate", Principal: bob, Owner: "acme"}))
	must(h.schedule("theirs", task.Request{TaskID: "delegate", Owner: "acme"}))
	must(h.Scheduler.Trigger(t.Context(), scheduler.Trigger{ScheduleID: "theirs"}))
	require.NoError(t, h.Tick(t.Context()))

	assert.Len(t, h.runs(task.RunQuery{Owner: "acme", Status: task.Completed}), 4)
	assert.Equal(t, task.OwnerScope("brief", "acme"), h.runs(task.RunQuery{TaskID: "brief"})[0].Scope)
	for _, e := range must(h.Events.Read(t.Context(), event.Query{})) {
		if e.Type != task.EventSaved {
			assert.Equal(t, "acme", e.Owner, e.Type)
		}
	}
	_, err := h.schedule("theirs", task.Request{TaskID: "delegate", Owner: "rival"})
	assert.ErrorIs(t, err, store.ErrConflict)
}

func TestDeletingATaskTakesEveryOwnersPart(t *testing.T) {
	h := newShared(t, inmem.New())
	h.run(on("brief", "biopsy results", ann))
	must(h.Ledger.Open(t.Context(), ledger.Request{Intent: "Call", Scope: task.OwnerScope("brief", ann), Owner: ann}))
	require.NoError(t, h.Tasks.Delete(t.Context(), "brief"))
	assert.Empty(t, must(h.Memory.Scopes(t.Context())))
	assert.Empty(t, must(h.Ledger.List(t.Context(), ledger.Query{})).Entries)
}

func TestADeletedRunIsNotRecalled(t *testing.T) {
	h := newShared(t, inmem.New())
	run := h.run(on("brief", "biopsy results", ann))
	later := h.run(on("brief", "the biopsy", ann))
	require.Contains(t, later.Recalled, "biopsy results")

	require.NoError(t, h.Tasks.DeleteRun(t.Context(), run.ID))
	assert.NotContains(t, must(h.Tasks.GetRun(t.Context(), later.ID)).Recalled, "biopsy results")
	assert.ErrorIs(t, h.Tasks.DeleteRun(t.Context(), run.ID), store.ErrNotFound)
	queued := must(h.Tasks.Start(t.Context(), on("brief", "x", ann)))
	assert.ErrorContains(t, h.Tasks.DeleteRun(t.Context(), queued.ID), "cancel it first")
}

func TestRetentionTakesATasksEpisodes(t *testing.T) {
	h := newShared(t, inmem.New())
	h.run(on("brief", "biopsy results", ann))
	h.run(on("brief", "football", ""))
	must(h.Memory.Add(t.Context(), task.Scope("brief"), memory.Item{ID: "kept", Kind: memory.Episode, Content: "The host's own."}))

	assert.Zero(t, must(h.Prune(t.Context(), store.Retention{Before: time.Now().Add(-time.Hour)})).Episodes)
	assert.Equal(t, 2, must(h.Prune(t.Context(), store.Retention{Before: time.Now().Add(time.Hour)})).Episodes)
	assert.NotContains(t, h.run(on("brief", "the biopsy", ann)).Recalled, "results")
	must(h.Memory.Get(t.Context(), task.Scope("brief"), "kept"))
}

// fill gives somebody one of everything, with a word of theirs in each.
func (h *shared) fill(who, word string) {
	ctx := h.t.Context()
	for range 20 {
		h.run(on("brief", word, who))
	}
	_, err := h.Tasks.Run(ctx, on("announce", word, who))
	require.ErrorAs(h.t, err, new(*work.Wait))
	must(h.schedule("brief@"+who, on("brief", word, who)))
	must(h.Scheduler.Await(ctx, must(h.Scheduler.Trigger(ctx, scheduler.Trigger{ScheduleID: "brief@" + who})).ID))
	h.book(who, word)
	must(h.Ledger.Open(ctx, ledger.Request{Intent: word, Owner: who}))
	must(h.Memory.Add(ctx, who, memory.Item{Kind: memory.Observation, Content: word}))
	must(h.Guard.SaveRules(ctx, who, permission.Rule{Effect: permission.Deny, Tool: "shell", Principal: who}))
	must(h.Tasks.Start(ctx, on("brief", word, who)))
}

func TestErasingLeavesNoByte(t *testing.T) {
	dir := t.TempDir()
	db := must(sqlite.Open(t.Context(), filepath.Join(dir, "steward.db")))
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	onDisk := func() (all string) {
		for _, name := range must(filepath.Glob(filepath.Join(dir, "*"))) {
			all += string(must(os.ReadFile(name)))
		}
		return all
	}
	h := newShared(t, db.Stores())
	h.fill(ann, "xylophonoma")
	h.fill(bob, "football")
	theirs := must(h.Guard.ListApprovals(t.Context(), permission.ApprovalQuery{Owner: bob})).Items[0]
	must(h.Guard.Answer(t.Context(), theirs.ID, permission.Answer{Allow: true, By: ann}))
	require.Contains(t, onDisk(), "xylophonoma")

	n := must(h.EraseOwner(t.Context(), ann))
	assert.Positive(t, n.Events)
	n.Events = 0
	assert.Equal(t, storage.Erased{Runs: 23, WorkflowRuns: 1, Schedules: 1, Approvals: 1, Decisions: 3, Rules: 1, LedgerEntries: 1, Memories: 22}, n)
	assert.EqualValues(t, 1, h.undone.Load(), "their workflow was compensated")
	for _, trace := range []string{"annabel", "xylophon", task.OwnerScope("brief", ann)} {
		assert.Zero(t, strings.Count(onDisk(), trace), trace)
	}

	require.NoError(t, h.Tick(t.Context()))
	assert.Len(t, h.runs(task.RunQuery{Status: task.Completed}), 23)
	assert.Contains(t, h.run(on("brief", "football", bob)).Recalled, "football")
}

// failsOnce is a store whose first erasure is cut short.
type failsOnce struct {
	storage.Owners
	failed atomic.Bool
}

func (s *failsOnce) Erase(ctx context.Context, name string) (storage.Erased, error) {
	if !s.failed.Swap(true) {
		return storage.Erased{}, errors.New("disk full")
	}
	return s.Owners.Erase(ctx, name)
}

func TestAnErasureThatWasCutShortIsFinished(t *testing.T) {
	stores := inmem.New()
	stores.Owners = &failsOnce{Owners: stores.Owners}
	h := newShared(t, stores)
	h.fill(ann, "biopsy")
	_, err := h.EraseOwner(t.Context(), ann)
	require.ErrorContains(t, err, "disk full")

	require.NoError(t, newShared(t, stores).Tick(t.Context()))
	assert.Empty(t, h.runs(task.RunQuery{}))
	assert.Empty(t, must(stores.Owners.Begun(t.Context())))
}

func TestOnlyAnOwnerCanBeErased(t *testing.T) {
	h := newShared(t, inmem.New())
	for _, name := range []string{"", "task:brief", "mcp", " ann", "a\nb"} {
		_, err := h.EraseOwner(t.Context(), name)
		assert.ErrorContains(t, err, "owner: ", name)
	}
	must(h.Ledger.Open(t.Context(), ledger.Request{Intent: "Everybody's"}))
	assert.Zero(t, must(h.EraseOwner(t.Context(), ledger.DefaultScope)))
}

func TestATaskMayDoWithoutMemory(t *testing.T) {
	h := newShared(t, inmem.New())
	h.run(on("brief", "biopsy results", ""))
	d := must(h.Tasks.Get(t.Context(), "brief")).Definition
	d.Memory = new(false)
	must(h.Tasks.Put(t.Context(), d))

	run := h.run(on("brief", "biopsy results", ""))
	assert.Empty(t, run.Recalled)
	_, err := h.Memory.Get(t.Context(), run.Scope, run.ID)
	assert.ErrorIs(t, err, store.ErrNotFound)
}
