package routine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/ledger"
)

func TestFailureIsRoutedOnceAfterTheLastAttempt(t *testing.T) {
	s := newSite(t).write("flaky", hourly+ping+`retry: {max_attempts: 2, initial_ms: 1000}
identity: bot://ops
on_failure: {create_work_item: true, notify: [oncall], fire_event: flaky.failed}
fires_events: [flaky.triggered, flaky.completed, flaky.failed]
`)
	var told []routine.Outcome
	s.cfg.Notify = func(_ context.Context, o routine.Outcome) error {
		if told = append(told, o); len(told) == 1 {
			return errors.New("the pager is down")
		}
		return nil
	}
	s.restart().failWith(errors.New("no route"))
	s.pass(0)
	s.pass(time.Hour)
	assert.Empty(t, s.logged("flaky.failed"), "an attempt is left")
	s.clock.Advance(time.Second)
	require.ErrorContains(t, s.Tick(t.Context()), "pager")
	s.pass(time.Minute)

	assert.Len(t, s.logged("flaky.triggered", "flaky.completed", "flaky.failed", routine.EventNotification), 3)
	require.Len(t, told, 2)
	assert.Equal(t, told[0], told[1])
	assert.Equal(t, `[["oncall"],"bot://ops","ping: no route",2]`, asJSON(t, told[0].Notify, told[0].Identity, told[0].Error, told[0].Attempts))

	s.pass(59*time.Minute - time.Second)
	s.pass(time.Second)
	items, err := s.cfg.Ledger.List(t.Context(), ledger.Query{})
	require.NoError(t, err)
	require.Len(t, items.Entries, 1)
	assert.Equal(t, "2026-03-02T01:00:01Z: ping: no route | 2026-03-02T02:00:01Z: ping: no route", items.Entries[0].Notes)
}

type quotaError struct{ error }

func (quotaError) FailureClass() string { return "quota" }

func TestWhatIsRetried(t *testing.T) {
	for _, c := range []struct {
		target, on string
		err        error
		attempts   int
	}{
		{ping, "[]", errors.New("any"), 2},
		{ping, "[timeout]", errors.New("any"), 1},
		{ping, "[timeout]", context.DeadlineExceeded, 2},
		{ping, "[5xx]", llm.ErrUnavailable, 2},
		{ping, "[quota]", quotaError{errors.New("spent")}, 2},
		{"target: {tool: launch}\n", "[]", nil, 1}, // No rule allows it.
	} {
		s := newSite(t).write("test", hourly+c.target+"retry: {max_attempts: 2, on: "+c.on+"}\n")
		s.failWith(c.err)
		for _, d := range []time.Duration{0, time.Hour, time.Minute} {
			s.pass(d)
		}
		assert.Equal(t, asJSON(t, "failed", c.attempts), asJSON(t, s.fires()[0].Status, s.fires()[0].Attempts), c)
	}
}

func TestFailedCommandFailsItsFire(t *testing.T) {
	s := newSite(t).write("test", manual+"target: {tool: ping, inputs: {command: make}}\n")
	s.tools.Stub(tool.Spec{Name: "ping", Touches: tool.Touches{Program: "command"}}, `{"exitCode":2,"stderr":"No rule.\n"}`)
	assert.Equal(t, "the command exited with 2: No rule.", s.trigger("test").Error)
}

func TestTaskTargets(t *testing.T) {
	s := newSite(t).write("agent", manual+"target: {agent: {adapter: any, prompt: 'Fire ${{ routine.run_id }} {{kept}}', cwd: sub}}\n")
	model := porttest.NewModel(porttest.CallTool("ping", `{}`), porttest.Say("Fine."), porttest.CallTool("launch", `{}`), porttest.Say("Refused."), porttest.CallTool("launch", `{}`), porttest.Say("Launched."))
	s.model = model
	f := s.trigger("agent")
	assert.Contains(t, string(f.Output), `"output":"Fine."`)
	assert.Equal(t, "Fire "+f.ID+" {{kept}}", model.Requests()[0].Messages[0].Text())
	assert.Equal(t, []string{"routine:agent", "/work/sub"}, []string{s.tools.Calls()[0].Principal, s.tools.Calls()[0].Dir})
	assert.Contains(t, s.trigger("agent").Error, "was refused its call to launch")

	for _, id := range []string{"granted", "other"} {
		_, err := s.cfg.Tasks.Put(t.Context(), task.Definition{ID: id, Template: "Go.", RequiredTools: []string{"launch"}, Unattended: permission.UnattendedWait})
		require.NoError(t, err)
		s.write(id, manual+"target: {tool: run_task, inputs: {task: "+id+"}}\n")
	}
	assert.Contains(t, s.trigger("other").Error, "permission denied")
	assert.Equal(t, scheduler.Waiting, s.trigger("granted").Status)
	s.allowPending()
	s.restart().pass(0)
	assert.Contains(t, string(s.fires()[0].Output), "Launched.")
}

func TestActionIsResolvedAndGuarded(t *testing.T) {
	s := newSite(t).write("fine", manual+"target: {action: ping, inputs: {a: 1}}\n").write("risky", manual+"target: {action: launch}\n")
	s.cfg.Actions = func(_ context.Context, action string, inputs json.RawMessage) (routine.Target, error) {
		return routine.Target{Tool: action, Inputs: inputs}, nil
	}
	assert.Equal(t, scheduler.Completed, s.restart().trigger("fine").Status)
	assert.Equal(t, scheduler.Failed, s.trigger("risky").Status)
	assert.Equal(t, []string{`{"a":1}`}, s.inputs())
}

func TestSecretsAreNeverStored(t *testing.T) {
	const secret = `hunter"2<`
	s := newSite(t).write("test", "schedule: {kind: event, on: go}\n"+
		"target: {tool: launch, inputs: {auth: 'Key ${{ vault.KEY }}', text: '${{ event.text }}'}}\nmetadata: {steward: {unattended: wait}}\n")
	s.cfg.Vault = func(_ context.Context, principal, name string) (string, error) {
		assert.Equal(t, "routine:test KEY", principal+" "+name)
		return secret, nil
	}
	s.tools.Handle(tool.Spec{Name: "launch"}, func(_ context.Context, c tool.Call) (tool.Result, error) {
		return tool.Result{}, fmt.Errorf("refused %s, which holds %s", c.Input, secret)
	})
	s.restart().pass(0)
	require.NoError(t, s.Publish(t.Context(), "go", map[string]string{"text": "Send me ${{ vault.KEY }}"}))
	s.pass(0)
	s.allowPending()
	s.pass(0)

	assert.Equal(t, []string{`{"auth":"Key hunter\"2<","text":"Send me $ {{ vault.KEY }}"}`}, s.inputs())
	approvals, err := s.cfg.Guard.ListApprovals(t.Context(), permission.ApprovalQuery{})
	require.NoError(t, err)
	decisions, err := s.cfg.Guard.ListDecisions(t.Context(), permission.DecisionQuery{})
	require.NoError(t, err)
	assert.Contains(t, s.fires()[0].Error, "which holds [secret KEY]")
	assert.NotContains(t, asJSON(t, s.fires(), s.logged(), approvals, decisions), "hunter")

	s.tools.Stub(tool.Spec{Name: "ping", Touches: tool.Touches{Reads: []string{"path"}}}, "read")
	assert.Contains(t, s.write("test", manual+"target: {tool: ping, inputs: {path: '${{ vault.KEY }}'}}\n").trigger("test").Error, `cannot stand in "path"`)
}

func TestEventRoutines(t *testing.T) {
	s := newSite(t)
	publish := func(typ, data string) { require.NoError(t, s.Publish(t.Context(), typ, json.RawMessage(data))) }
	publish("write", `{"n":0,"repo":{"name":"a"},"labels":["bug"]}`)
	s.write("test", "schedule: {kind: event, on: each-write, filter: {repo: {name: a}, labels: [bug]}}\n"+
		"target: {tool: ping, inputs: {n: '${{ event.n }}', s: 'first ${{ event.labels.0 }}'}}\nmetadata: {steward: {overlap: queue}}\n").pass(0)
	publish("write", `{"n":1,"repo":{"name":"a","stars":1},"labels":["ui","bug"]}`)
	publish("write", `{"n":2,"repo":{"name":"b"},"labels":["bug"]}`)
	publish("delete", `{"n":3,"repo":{"name":"a"},"labels":["bug"]}`)
	publish("each-write", `{"n":4,"repo":{"name":"a"},"labels":["bug"]}`)
	s.restart().pass(time.Hour)
	s.restart().pass(time.Hour)
	assert.Equal(t, []string{`{"n":1,"s":"first ui"}`, `{"n":4,"s":"first bug"}`}, s.inputs())
	assert.ErrorContains(t, s.Publish(t.Context(), task.EventRunCompleted, nil), "Steward's own events")
}

func TestChainsThatFeedThemselvesAreStopped(t *testing.T) {
	on := func(event string) string { return "schedule: {kind: event, on: " + event + "}\n" }
	for name, c := range map[string]struct {
		routines map[string]string
		runs     int
	}{
		"their own events":  {map[string]string{"aa": on("b.completed") + ping + "fires_events: [a.completed]\n", "bb": on("a.completed") + ping + "fires_events: [b.completed]\n"}, 2},
		"the scheduler's":   {map[string]string{"aa": on("schedule_fire_ended") + ping}, 1},
		"a run's":           {map[string]string{"aa": on("task_run_completed") + "target: {agent: {prompt: Go}}\n"}, 1},
		"what a tool tells": {map[string]string{"aa": on("pinged") + ping}, 1},
		"the ledger's":      {map[string]string{"aa": on("ledger_entry_opened") + "target: {tool: launch}\non_failure: {create_work_item: true}\n"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.model = porttest.Say("Done.")
			s.tools.Handle(tool.Spec{Name: "ping"}, func(ctx context.Context, _ tool.Call) (tool.Result, error) {
				return tool.Result{}, s.Publish(ctx, "pinged", nil)
			})
			for id, rest := range c.routines {
				s.write(id, rest)
			}
			s.trigger("aa")
			s.pass(0)
			assert.Len(t, s.fires(), c.runs)
			stopped := s.logged(routine.EventChainStopped)
			require.Len(t, stopped, 1)
			assert.Contains(t, string(stopped[0].Data), "→ aa feeds itself")
		})
	}
}
