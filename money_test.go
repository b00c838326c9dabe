package steward_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/capability"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/spend"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

// paying is a host whose model p/large costs a dollar a call, p/small a cent, and p/new who knows what.
type paying struct {
	*steward.Steward
	t      *testing.T
	clock  *porttest.Clock
	stores storage.Stores
}

// spender acts on the prompt's first word. p/flaky has the quota for one turn.
func spender(name string) llm.ModelFunc {
	return func(ctx context.Context, req llm.Request) (resp llm.Response, err error) {
		text := req.Messages[0].Text()
		prompt, turn := text[strings.LastIndex(text, "\n")+1:], len(req.Messages)/2
		switch {
		case name == "p/flaky" && turn > 0:
			return resp, llm.ErrQuota
		case req.NoCalls:
			resp, err = porttest.Say("The summary.")(ctx, req)
		case prompt == "Loop.", prompt == "Once." && turn == 0:
			resp, err = porttest.CallTool("look", fmt.Sprintf(`{"turn":"%d"}`, turn))(ctx, req)
		case prompt == "Delegate." && turn == 0:
			resp, err = porttest.CallTool("run_task", `{"task":"loop"}`)(ctx, req)
		default:
			resp, err = porttest.Say(fmt.Sprintf("%s after %d", name, turn))(ctx, req)
		}
		resp.Model, resp.Usage = name, llm.Usage{OutputTokens: 100}
		return resp, err
	}
}

func newPaying(t *testing.T, cfg steward.Config) *paying {
	h := &paying{t: t, clock: porttest.NewClock(time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC))}
	h.stores = inmem.New()
	cfg.Stores, cfg.Clock = h.stores, h.clock
	cfg.OpenModel = func(name string) (llm.Model, error) {
		if !strings.HasPrefix(name, "p/") {
			return nil, fmt.Errorf("set the key of %s", name)
		}
		return spender(name), nil
	}
	cfg.DefaultModels = []string{"p/large"}
	cfg.Capabilities = must(capability.New(capability.Config{}))
	require.NoError(t, cfg.Capabilities.Load(t.Context(), "models.yaml", []byte(
		"p: {large: {price: {input: 0, output: 10000}}, small: {price: {input: 0, output: 100}}, flaky: {price: {input: 0, output: 100}}}")))
	cfg.Tools = []tool.Tool{tool.Func(tool.Spec{Name: "look"}, func(context.Context, map[string]string) (string, error) {
		return strings.Repeat("word ", 150), nil
	})}
	h.Steward = must(steward.New(cfg))
	h.put(task.Definition{ID: "loop", Template: "Loop."})
	h.put(task.Definition{ID: "hello", Template: "Hello."})
	return h
}

func (h *paying) put(d task.Definition) task.Request {
	d.Allow = []string{"look", "run_task"}
	return task.Request{TaskID: must(h.Tasks.Put(h.t.Context(), d)).ID}
}

func (h *paying) usage(by spend.By) map[string]float64 {
	costs := map[string]float64{}
	for _, total := range must(h.Spend.Usage(h.t.Context(), spend.Query{By: by})) {
		costs[total.Key] = *total.Cost
	}
	return costs
}

func (h *paying) budgetsSpent() int {
	return len(must(h.Events.Read(h.t.Context(), event.Query{Types: []string{spend.EventSpent}})))
}

func TestAFallbackGoesOnWithTheConversation(t *testing.T) {
	h := newPaying(t, steward.Config{})
	run := must(h.Tasks.Run(t.Context(), h.put(task.Definition{ID: "t", Template: "Once.", Model: []string{"q/keyless", "p/flaky", "p/large"}})))
	assert.Equal(t, "p/large after 1", run.Output)
	assert.InDelta(t, 1.01, run.Usage.Cost.Dollars, 0)
	assert.Equal(t, map[string]float64{"p/flaky": 0.01, "p/large": 1}, h.usage(spend.ByModel))

	_, err := h.Tasks.Run(t.Context(), h.put(task.Definition{ID: "t", Template: "Once.", Model: []string{"q/keyless"}}))
	assert.ErrorContains(t, err, "set the key of q/keyless")
}

func TestRoutinesAndWorkflowsNameTheirModels(t *testing.T) {
	files := fstest.MapFS{
		".routines/greet/ROUTINE.md": {Data: []byte("---\nschema: routine/v1\nid: greet\ndescription: Greet.\nschedule: {kind: manual}\n" +
			"target: {agent: {prompt: Hello., model: p/small}}\n---\n")},
		"WORKFLOW.md": {Data: []byte("---\nname: Greet\nid: greet\ndescription: Greet.\nversion: 1.0.0\ninputs: {}\noutputs: {}\nsteps:\n" +
			"  - {id: a, kind: agent, prompt: Hello., model: [p/small, p/large]}\n  - {id: b, kind: agent, prompt: Hello., model: opus}\n---\n")},
	}
	dir := t.TempDir()
	h := newPaying(t, steward.Config{Permission: permission.Config{Dir: dir}, Routine: routine.Config{Workspaces: []routine.Workspace{{Dir: dir, FS: files}}}})
	must(h.Workflows.Run(t.Context(), workflow.Request{Source: workflow.Source{FS: files, Path: "WORKFLOW.md"}}))
	must(h.Routines.Reload(t.Context()))
	must(h.Routines.Trigger(t.Context(), dir, "greet"))
	require.NoError(t, h.Tick(t.Context()))
	assert.Equal(t, map[string]float64{"routine:greet": 0.01, "workflow:greet": 1.01}, h.usage(spend.ByTask))
}

func TestARunStopsAtFiveDollarsUnlessItsTaskSaysOtherwise(t *testing.T) {
	h := newPaying(t, steward.Config{})
	for limit, turns := range map[float64]int{0: 5, 7: 7} {
		run, err := h.Tasks.Run(t.Context(), h.put(task.Definition{ID: "t", Template: "Loop.", Limits: task.Limits{Cost: limit}}))
		require.ErrorContains(t, err, "limits.cost")
		assert.Equal(t, spend.Class, run.Class)
		assert.Equal(t, turns, run.Turns)
	}
	assert.Equal(t, 2, h.budgetsSpent())
}

func TestAChildSpendsItsParentsMoney(t *testing.T) {
	h := newPaying(t, steward.Config{Spend: spend.Config{Budgets: spend.Budgets{Tasks: map[string]spend.Budget{"thrifty": {Day: 2}}}}})
	run, _ := h.Tasks.Run(t.Context(), h.put(task.Definition{ID: "parent", Template: "Delegate.", Limits: task.Limits{Cost: 3}}))
	assert.Equal(t, spend.Class, run.Class)
	assert.InDelta(t, 3, run.Usage.Cost.Dollars, 0)
	assert.Equal(t, map[string]float64{"parent": 1, "loop": 2}, h.usage(spend.ByTask))

	run, _ = h.Tasks.Run(t.Context(), h.put(task.Definition{ID: "thrifty", Template: "Delegate."}))
	assert.InDelta(t, 2, run.Usage.Cost.Dollars, 0)
}

func TestAnUnknownPriceIsNeverZero(t *testing.T) {
	h := newPaying(t, steward.Config{})
	d := task.Definition{ID: "t", Template: "Hello.", Model: []string{"p/new"}}
	assert.False(t, must(h.Tasks.Run(t.Context(), h.put(d))).Usage.Cost.Known)
	assert.Nil(t, must(h.Spend.Usage(t.Context(), spend.Query{}))[0].Cost)

	d.Limits.Cost = 1
	run, err := h.Tasks.Run(t.Context(), h.put(d))
	require.ErrorIs(t, err, spend.ErrUnpriced)
	assert.Zero(t, run.Turns)
}

func TestAScheduleGoesOnWhenItsBudgetRenews(t *testing.T) {
	h := newPaying(t, steward.Config{Spend: spend.Config{Budgets: spend.Budgets{Owner: spend.Budget{Day: 2}}}})
	job := must(h.Tasks.Job(t.Context(), task.Request{TaskID: "hello", Owner: ann}))
	must(h.Scheduler.Put(t.Context(), scheduler.Definition{ID: "s", Job: job, When: scheduler.When{Cron: "0 */3 * * *"}, PauseAfter: 1, Retry: scheduler.Retry{Attempts: 3}}))
	for range 5 { // At 12, 15, 18, 21 and 0.
		h.clock.Advance(3 * time.Hour)
		require.NoError(t, h.Tick(t.Context()))
	}
	var classes []string
	for _, run := range must(h.Tasks.ListRuns(t.Context(), task.RunQuery{})).Items {
		classes = append(classes, run.Class)
	}
	assert.Equal(t, []string{"", spend.Class, spend.Class, "", ""}, classes)
	assert.Equal(t, 1, h.budgetsSpent())
	must(h.Tasks.Run(t.Context(), task.Request{TaskID: "hello", Owner: bob}))

	require.NoError(t, h.Tasks.Delete(t.Context(), "hello"))
	must(h.Prune(t.Context(), store.Retention{Before: h.clock.Now().Add(time.Hour)}))
	assert.Equal(t, map[string]float64{ann: 3, bob: 1}, h.usage(spend.ByOwner))
}

type namedModel struct {
	llm.Model
	name string
}

func (m namedModel) Name() string { return m.name }

func TestTheSmallModelWritesSummaries(t *testing.T) {
	h := newPaying(t, steward.Config{SmallModel: namedModel{spender("p/small"), "p/small"}})
	run, _ := h.Tasks.Run(t.Context(), h.put(task.Definition{ID: "t", Template: "Loop.", Limits: task.Limits{Context: 3000, Turns: 20, Cost: 100}}))
	costs := h.usage(spend.ByModel)
	assert.Positive(t, costs["p/small"])
	assert.InDelta(t, float64(run.Turns)+costs["p/small"], run.Usage.Cost.Dollars, 1e-9)
}

func TestAHostsOwnLoopIsMeteredToo(t *testing.T) {
	own := task.AgentFunc(func(ctx context.Context, s *task.Session) (string, error) {
		for {
			req, err := s.ModelRequest(ctx)
			if err != nil {
				return "", err
			}
			calls, err := s.Record(must(spender("p/large")(ctx, req)))
			if err == nil {
				err = s.DispatchAll(ctx, calls)
			}
			if err != nil {
				return "", err
			}
		}
	})
	h := newPaying(t, steward.Config{Task: task.Config{Agent: own}, Spend: spend.Config{Budgets: spend.Budgets{Budget: spend.Budget{Month: 2}}}})
	run, err := h.Tasks.Run(t.Context(), task.Request{TaskID: "loop"})
	assert.True(t, spend.Renews(err))
	assert.Equal(t, 2, run.Turns)
	assert.Equal(t, map[string]float64{"loop": 2}, h.usage(spend.ByTask))
}

func TestAHostWithNoDefaultModelTakesOnlyTasksThatNameOne(t *testing.T) {
	h := newPaying(t, steward.Config{})
	named := h.put(task.Definition{ID: "named", Template: "Hello.", Model: []string{"p/small"}})
	for _, req := range []task.Request{named, {TaskID: "hello"}} {
		must(h.Tasks.Start(t.Context(), req))
		must(h.Scheduler.Put(t.Context(), scheduler.Definition{ID: req.TaskID, Job: must(h.Tasks.Job(t.Context(), req)), When: scheduler.When{OnDemand: true}}))
		must(h.Scheduler.Trigger(t.Context(), scheduler.Trigger{ScheduleID: req.TaskID}))
	}
	calls := func() (n int) {
		for _, total := range must(h.Spend.Usage(t.Context(), spend.Query{})) {
			n += total.Calls
		}
		return n
	}

	open := func(name string) (llm.Model, error) { return spender(name), nil }
	require.NoError(t, must(steward.New(steward.Config{Stores: h.stores, Clock: h.clock, OpenModel: open})).Tick(t.Context()))
	assert.Equal(t, 2, calls())
	require.NoError(t, h.Tick(t.Context()))
	assert.Equal(t, 4, calls())
}
