package nesting

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/task"
)

// trial is one job on empty stores, with the faults that its injector holds.
type trial struct {
	*require.Assertions
	job
	ctx     context.Context
	stores  storage.Stores
	in      *injector
	git     *fakeGit
	healthy *steward.Steward // Through which the test looks and answers. It does no work.
	label   string

	mu   sync.Mutex
	made []string // The effects, in order.
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// try sees a job through its faults, and checks what must hold afterwards.
func try(t *testing.T, j job, stores storage.Stores, in *injector) {
	tr := &trial{Assertions: require.New(t), job: j, ctx: t.Context(), stores: stores, in: in, git: new(fakeGit)}
	tr.label = fmt.Sprintf("%v with faults %+v", j, in.faults)
	tr.healthy = tr.process(stores)
	tr.define()

	p := tr.process(in.wrap(stores))
	for round := 0; !tr.settled(); round++ {
		tr.Less(round, 20+5*len(in.faults), "it hangs: %s", tr.label)
		if in.dead {
			in.dead = false
			p = tr.process(in.wrap(stores))
		}
		// Errors are the faults' doing. What counts is what they leave behind.
		if _, started := tr.top(); started {
			_ = p.Tick(tr.ctx)
		} else {
			_ = tr.submit(p)
		}
		tr.approve()
		must(stores.Work.Renew(tr.ctx, in.leases, work.Term{Now: time.Now(), TTL: -time.Second}))
		time.Sleep(time.Millisecond) // The pause before a second attempt.
		if in.hadOutage {
			in.retries = 0
			time.Sleep(time.Second) // Work that could not be started is handed back for a moment.
		}
	}
	tr.checkEffects()
	tr.checkCompensations()
}

// process returns a host as it starts up.
func (tr *trial) process(stores storage.Stores) (s *steward.Steward) {
	rules := []permission.Rule{{Effect: permission.Allow, Tool: "*"}}
	if tr.approval {
		rules = append(rules, permission.Rule{Effect: permission.Ask, Tool: "write_file", Pattern: "leaf"})
	}
	write := tool.Tool{Spec: tool.Spec{Name: "write_file", Touches: tool.Touches{Writes: []string{"path"}}}, Handler: tr.write}
	files := tr.files()
	runWorkflow := tool.Tool{Spec: tool.Spec{Name: "run_workflow", Resumes: true}, Handler: func(ctx context.Context, c tool.Call) (tool.Result, error) {
		_, err := s.Workflows.Run(ctx, workflow.Request{
			Source: workflow.Source{FS: files, ID: field(c.Input, "id")}, Unattended: permission.UnattendedWait, Parent: c.Parent,
		})
		return tool.Result{Content: "ran"}, err
	}}

	return must(steward.New(steward.Config{
		Stores: stores, Model: tr.job, Tools: []tool.Tool{write, runWorkflow}, Policy: must(permission.NewPolicy(rules...)),
		Permission: permission.Config{Dir: "/work"},
		Routine:    routine.Config{Workspaces: []routine.Workspace{{Dir: "/work", FS: files}}},
		Plans: execute.Config{
			Git: tr.git, Dir: "/trees", Unattended: permission.UnattendedWait,
			Permission: permission.Config{Tools: must(tool.NewRegistry(write))},
		},
	}))
}

func (tr *trial) write(_ context.Context, c tool.Call) (tool.Result, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	name := field(c.Input, "path")
	tr.made = append(tr.made, name)
	if tr.fails && name == "leaf" {
		return tool.Result{}, errors.New("the leaf failed")
	}
	return tool.Result{Content: "written"}, nil
}

func (tr *trial) define() {
	for level, kind := range tr.chain {
		if id := fmt.Sprint("level", level); kind == "task" {
			must(tr.healthy.Tasks.Put(tr.ctx, task.Definition{ID: id, Template: id, RequiredTools: []string{"*"}, Unattended: permission.UnattendedWait}))
		}
	}
}

func (tr *trial) submit(s *steward.Steward) (err error) {
	switch tr.chain[0] {
	case "task":
		_, err = s.Tasks.Run(tr.ctx, task.Request{TaskID: "level0"})
	case "workflow":
		_, err = s.Workflows.Run(tr.ctx, workflow.Request{Source: workflow.Source{FS: tr.files(), ID: "level0"}, Unattended: permission.UnattendedWait})
	case "routine":
		_, err = s.Routines.Trigger(tr.ctx, "", "top")
	case "plan":
		_, err = s.Plans.Run(tr.ctx, execute.Request{Plan: must(compiler.ParsePlan("plan.yaml", []byte(tr.plan())))})
	default:
		_, err = s.Scheduler.Put(tr.ctx, scheduler.Definition{
			ID: "top", Job: must(s.Tasks.Job(tr.ctx, task.Request{TaskID: "level1"})), When: scheduler.When{OnDemand: true},
			Retry: scheduler.Retry{Attempts: tr.attempts(), Initial: time.Millisecond},
		})
		if err == nil {
			_, err = s.Scheduler.Trigger(tr.ctx, scheduler.Trigger{ScheduleID: "top"})
		}
	}
	return err
}

func (tr *trial) approve() {
	for _, a := range tr.pendingApprovals() {
		must(tr.healthy.Guard.Answer(tr.ctx, a.ID, permission.Answer{Allow: true}))
	}
}

func (tr *trial) pendingApprovals() []permission.Approval {
	return must(tr.healthy.Guard.ListApprovals(tr.ctx, permission.ApprovalQuery{Status: permission.ApprovalPending})).Items
}

// unit is how a run, workflow, fire or plan stands.
type unit struct{ id, status, reason string }

func (u unit) ended() bool {
	return slices.Contains([]string{"completed", "failed", "cancelled"}, u.status)
}

// units returns all that are stored, by kind, the oldest last.
func (tr *trial) units() map[string][]unit {
	all := map[string][]unit{}
	for _, r := range must(tr.healthy.Tasks.ListRuns(tr.ctx, task.RunQuery{})).Items {
		all["task"] = append(all["task"], unit{r.ID, string(r.Status), r.Error})
	}
	for _, r := range must(tr.healthy.Workflows.ListRuns(tr.ctx, workflow.RunQuery{})).Items {
		all["workflow"] = append(all["workflow"], unit{r.ID, string(r.Status), fmt.Sprint(r.Failure)})
	}
	for _, f := range must(tr.healthy.Scheduler.ListFires(tr.ctx, scheduler.FireQuery{})).Items {
		all[tr.chain[0]] = append(all[tr.chain[0]], unit{f.ID, string(f.Status), f.Error})
	}
	if tr.chain[0] != "plan" {
		return all
	}
	for _, e := range must(tr.stores.Events.Read(tr.ctx, event.Query{Limit: 1000})) {
		if e.Type == "plan.started" {
			p := must(tr.healthy.Plans.Get(tr.ctx, e.Subject))
			all["plan"] = append(all["plan"], unit{p.ID, string(p.Status), p.Nodes[0].Error})
		}
	}
	return all
}

// top returns the outermost unit, if it has been stored.
func (tr *trial) top() (unit, bool) {
	units := tr.units()[tr.chain[0]]
	if len(units) == 0 {
		return unit{}, false
	}
	return units[len(units)-1], true
}

// settled reports whether everything has ended, and nothing is left in the queue or asked for.
func (tr *trial) settled() bool {
	top, started := tr.top()
	if !started || !top.ended() {
		return false
	}
	for _, units := range tr.units() {
		if slices.ContainsFunc(units, func(u unit) bool { return !u.ended() }) {
			return false
		}
	}
	// A claim with no term finds a unit that is still queued, and leaves it ready.
	tr.NoError(tr.stores.Work.Wake(tr.ctx, top.id))
	queued := must(tr.stores.Work.Claim(tr.ctx, work.ClaimRequest{Unit: top.id, Term: work.Term{Now: time.Now(), TTL: -time.Second}}))
	return len(queued) == 0 && len(tr.pendingApprovals()) == 0
}

func (tr *trial) checkEffects() {
	top, _ := tr.top()
	about := fmt.Sprintf("%s ended %+v, after %v", tr.label, top, tr.made)
	sorted := slices.Sorted(slices.Values(tr.made))
	tr.Len(slices.Compact(sorted), len(tr.made), "an effect was repeated: %s", about)

	// Only a crash or an outage can leave a call without its result, and that must then be said.
	crashed := false
	for _, f := range tr.in.faults {
		crashed = crashed || f.crash || f.outage
	}
	if crashed && top.status == "failed" && strings.Contains(top.reason, "interrupted") {
		return
	}
	tr.ElementsMatch(tr.effects(), tr.made, about)
	tr.Equal(tr.fails, top.status == "failed", about)
	tr.Equal(!tr.fails, top.status == "completed", about)
}

// checkCompensations holds each workflow that did not complete to undoing its finished steps.
func (tr *trial) checkCompensations() {
	for _, run := range tr.units()["workflow"] {
		steps := must(tr.healthy.Workflows.Steps(tr.ctx, run.id))
		for _, step := range steps {
			if run.status == "completed" || step.Status != workflow.Completed || !strings.HasSuffix(step.Key, "before") {
				continue
			}
			i := slices.IndexFunc(steps, func(s workflow.Step) bool { return s.Key == step.Key+"!undo" })
			tr.GreaterOrEqual(i, 0, "%s was not compensated: %s", step.Key, tr.label)
			if undo := steps[i]; undo.Status != workflow.Completed {
				tr.Equal("interrupted", undo.Failure.Class, tr.label)
				tr.Contains(run.reason, "cleaning up failed", tr.label)
			}
		}
	}
}
