package crashtest

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/task"
)

// dyingRuns reports the points before and after each write of a run.
type dyingRuns struct {
	task.RunStore
	at func(point string)
}

func (d dyingRuns) Save(ctx context.Context, c task.Change) error {
	what := string(c.Run.Status)
	if c.Run.InFlight != nil {
		what = "call"
	} else if c.Run.Status == task.Running && len(c.Messages) > 0 {
		what = "result"
	}
	d.at("before storing " + what)
	defer d.at("after storing " + what)
	return d.RunStore.Save(ctx, c)
}

// payer is a host whose model calls "pay" once. The words of the scenario make
// that tool idempotent or risky, and at is told of each point that it passes.
func payer(w world, scenario string, at func(string)) steward.Config {
	spec := tool.Spec{Name: "pay", Idempotent: strings.Contains(scenario, "idempotent")}
	if strings.Contains(scenario, "risky") {
		spec.Risk = tool.High
	}
	w.stores.Task.Runs = dyingRuns{w.stores.Task.Runs, at}
	return steward.Config{
		Stores: w.stores,
		Model: llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Response, error) {
			if at("in the model"); len(req.Messages) == 1 {
				return porttest.CallTool("pay", `{}`)(ctx, req)
			}
			return porttest.Say("paid")(ctx, req)
		}),
		Tools: []tool.Tool{{Spec: spec, Handler: func(_ context.Context, c tool.Call) (tool.Result, error) {
			defer at("in the tool")
			return tool.Result{}, w.effect(c.ID)
		}}},
	}
}

func allowAll(ctx context.Context, s *steward.Steward) (int, error) {
	page, err := s.Guard.ListApprovals(ctx, permission.ApprovalQuery{Status: permission.ApprovalPending})
	for _, a := range page.Items {
		if _, err := s.Guard.Answer(ctx, a.ID, permission.Answer{Allow: true, By: "test"}); err != nil {
			return 0, err
		}
	}
	return len(page.Items), err
}

func runVictim(ctx context.Context, w world, scenario string) error {
	s, err := steward.New(payer(w, scenario, func(point string) {
		if strings.HasPrefix(scenario, point) {
			die()
		}
	}))
	if err != nil {
		return err
	}
	if _, err := s.Tasks.Put(ctx, task.Definition{ID: "t", Template: "Pay.", Allow: []string{"pay"}, Unattended: permission.UnattendedWait}); err != nil {
		return err
	}
	_, _ = s.Tasks.Run(ctx, task.Request{TaskID: "t"})
	if _, err := allowAll(ctx, s); err != nil {
		return err
	}
	return s.Tick(ctx)
}

func TestKillAtEachStageOfARun(t *testing.T) {
	for scenario, want := range map[string]struct {
		status    task.RunStatus
		effects   int
		approvals int // That are asked for after the crash.
	}{
		"in the model":                  {task.Completed, 1, 0},
		"before storing call":           {task.Completed, 1, 0},
		"after storing call":            {task.Failed, 0, 0},
		"in the tool":                   {task.Failed, 1, 0},
		"in the tool, idempotent":       {task.Completed, 2, 0},
		"before storing result":         {task.Failed, 1, 0},
		"after storing result":          {task.Completed, 1, 0},
		"before storing completed":      {task.Completed, 1, 0},
		"before storing waiting, risky": {task.Completed, 1, 1},
		"after storing waiting, risky":  {task.Completed, 1, 1},
		"before storing call, risky":    {task.Completed, 1, 1}, // The approval was spent, so it asks again.
		"in the tool, risky":            {task.Failed, 1, 0},
	} {
		t.Run(scenario, func(t *testing.T) {
			w := newWorld(t)
			killed(t, w.start(t, "run", scenario))

			cfg := payer(w, scenario, func(string) {})
			cfg.Clock = porttest.NewClock(time.Now().Add(time.Minute)) // The lease has lapsed.
			s, err := steward.New(cfg)
			require.NoError(t, err)
			require.NoError(t, s.Tick(t.Context()))
			asked, err := allowAll(t.Context(), s)
			require.NoError(t, err)
			require.NoError(t, s.Tick(t.Context()))

			runs, err := s.Tasks.ListRuns(t.Context(), task.RunQuery{})
			require.NoError(t, err)
			require.Len(t, runs.Items, 1)
			run := runs.Items[0]
			assert.Equal(t, want.status, run.Status)
			assert.Equal(t, want.approvals, asked)
			assert.Len(t, w.effects(), want.effects)
			if want.status == task.Failed {
				assert.Regexp(t, `^interrupted; call \w+ to pay has no result`, run.Error)
			}
		})
	}
}
