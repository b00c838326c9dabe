package storagetest

import (
	"crypto/rand"
	"encoding/json"
	"math"
	"strings"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/task"
)

// Some databases refuse these bytes. In a record's text a NUL is kept and each
// invalid byte becomes U+FFFD; an event keeps both.
const (
	raw     = "a\x00b\xff\xfe\x0100"
	rawKept = "a\x00b\uFFFD\uFFFD\x0100"
)

func textCases() map[string]func(env) {
	return map[string]func(env){
		"a record keeps NUL, and marks invalid UTF-8": func(e env) {
			e.remember(turn("s", "c", "1", raw))
			e.Equal(rawKept, e.remembered(memory.Selection{Scope: "s"})[0].Content)

			e.putSchedule("a", "job", 0)
			f := newFire("a", "f", scheduler.Pending)
			f.Error, f.Data = raw, json.RawMessage("\"\xff\xfe\"")
			e.addFires(f)
			got := e.claimFires(0)[0].Fire
			e.Equal([]string{rawKept, "\"\uFFFD\uFFFD\""}, []string{got.Error, string(got.Data)})
		},
		"an event keeps any bytes": func(e env) {
			want := event.Event{Type: raw, Subject: raw, Time: epoch, Data: json.RawMessage("\"\xff\"")}
			e.NoError(e.Events.Append(e.ctx, want, want, note(rawKept)))
			got, err := e.Events.Read(e.ctx, event.Query{Types: []string{raw}})
			e.NoError(err)
			e.Len(got, 2)
			want.Seq = got[1].Seq
			e.Equal(want, got[1])
		},
		"keys that differ in a NUL differ": func(e env) {
			scopes := []string{"s", "s\x00", "s\x0100"}
			for _, scope := range scopes {
				e.Equal([]memory.Outcome{memory.Stored}, e.remember(turn(scope, scope, "1", "tea")))
			}
			got, err := e.Memory.Items.Scopes(e.ctx)
			e.NoError(err)
			e.ElementsMatch(scopes, got)
			e.Equal(1, e.forget(memory.Selection{Scope: "s\x00", ConversationID: "s\x00"}))
		},
		"a list of keys may hold what JSON escapes": func(e env) {
			for _, id := range []string{`a","b`, `a\n`, "a\n", "<é>"} {
				e.putSchedule(id, "job", 0)
				found, err := e.Scheduler.Schedules.Get(e.ctx, []string{"other", id})
				e.NoError(err)
				e.Equal(id, found[id].ID)
			}
		},
		"any bytes may be looked for": func(e env) {
			_, err := e.Task.Tasks.Get(e.ctx, raw, 0)
			e.ErrorIs(err, store.ErrNotFound)
			_, err = e.Task.Tasks.Get(e.ctx, raw, math.MaxInt)
			e.ErrorIs(err, store.ErrNotFound)
			_, err = e.Ledger.Get(e.ctx, raw)
			e.ErrorIs(err, store.ErrNotFound)
			e.Empty(e.runIDs(task.RunQuery{TaskID: raw, Key: raw}))
			e.Empty(e.fireIDs(scheduler.FireQuery{ScheduleID: raw}))
			found, err := e.Scheduler.Schedules.Get(e.ctx, []string{raw})
			e.NoError(err)
			e.Empty(found)
		},
		"long keys that differ at the end differ": func(e env) {
			var long strings.Builder
			for long.Len() < 10_000 { // Random, so that no index can compress it.
				long.WriteString(rand.Text())
			}
			c := e.startWorkflow("r", work.Lease{})
			for _, end := range []string{"a", "b", "a"} {
				e.NoError(e.Workflow.Journal.Record(e.ctx, workflow.StepChange{Lease: c.Lease, RunID: "r", Step: workflow.Step{Key: long.String() + end}}))
			}
			steps, err := e.Workflow.Journal.Steps(e.ctx, "r")
			e.NoError(err)
			e.Len(steps, 2)

			for _, end := range []string{"a", "b"} {
				e.NoError(e.Permission.Approvals.Create(e.ctx, permission.Approval{ID: end, Key: long.String() + end}, note("asked")))
			}
			page, err := e.Permission.Approvals.List(e.ctx, permission.ApprovalQuery{Key: long.String() + "a"})
			e.NoError(err)
			e.Len(page.Items, 1)
		},
	}
}
