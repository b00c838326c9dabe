package steward_test

import (
	"context"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

func TestWorkStaysInItsGroup(t *testing.T) {
	source := workflow.Source{Path: "WORKFLOW.md", FS: fstest.MapFS{"WORKFLOW.md": {Data: []byte(
		"---\nname: N\nid: flow\ndescription: D\nversion: 1.0.0\ninputs: {}\noutputs: {}\nsteps: [{id: a, kind: suspend, resume: {on: [go]}}]\n---\n")}}}
	// Each leaves work ready, and returns a way to tell whether it is done.
	for name, leave := range map[string]func(*testing.T, *steward.Steward) func() bool{
		"a queued run": func(t *testing.T, s *steward.Steward) func() bool {
			run, err := s.Tasks.Start(t.Context(), task.Request{TaskID: "t"})
			require.NoError(t, err)
			return func() bool { return must(s.Tasks.GetRun(t.Context(), run.ID)).Status == task.Completed }
		},
		"a fire": func(t *testing.T, s *steward.Steward) func() bool {
			job := must(s.Tasks.Job(t.Context(), task.Request{TaskID: "t"}))
			must(s.Scheduler.Put(t.Context(), scheduler.Definition{ID: "s", Job: job, When: scheduler.When{Every: time.Hour}}))
			must(s.Scheduler.Trigger(t.Context(), scheduler.Trigger{ScheduleID: "s"}))
			return func() bool { return len(must(s.Tasks.ListRuns(t.Context(), task.RunQuery{})).Items) == 1 }
		},
		"a signalled workflow": func(t *testing.T, s *steward.Steward) func() bool {
			run, err := s.Workflows.Run(t.Context(), workflow.Request{Source: source})
			require.ErrorAs(t, err, new(*work.Wait))
			assert.Equal(t, s.Guard.Dir(), run.Dir, "no other process may take it for its own")
			require.NoError(t, s.Workflows.Signal(t.Context(), run.ID, "go", nil))
			return func() bool { return must(s.Workflows.GetRun(t.Context(), run.ID)).Status == workflow.Completed }
		},
	} {
		for groups, taken := range map[[2]string]bool{{"a", "a"}: true, {"", "a"}: true, {"a", "b"}: false, {"a", ""}: false} {
			t.Run(name+" from "+groups[0]+" to "+groups[1], func(t *testing.T) {
				nodes := groupNodes(groups[:]...)
				done := leave(t, nodes[0])
				require.NoError(t, nodes[1].Tick(t.Context()))
				assert.Equal(t, taken, done())
				require.NoError(t, nodes[0].Tick(t.Context()))
				assert.True(t, done())
			})
		}
	}

	t.Run("work of no group keeps its directory", func(t *testing.T) {
		ctx, nodes := t.Context(), groupNodes("", "b")
		job := must(nodes[0].Tasks.Job(ctx, task.Request{TaskID: "t"}))
		must(nodes[0].Scheduler.Put(ctx, scheduler.Definition{ID: "s", Job: job, When: scheduler.When{OnDemand: true}}))
		must(nodes[0].Scheduler.Trigger(ctx, scheduler.Trigger{ScheduleID: "s"}))
		require.NoError(t, nodes[1].Tick(ctx))
		assert.Equal(t, nodes[0].Guard.Dir(), must(nodes[1].Tasks.ListRuns(ctx, task.RunQuery{})).Items[0].Dir)

		flow, _ := nodes[0].Workflows.Run(ctx, workflow.Request{Source: source, Dir: "sub"})
		assert.Equal(t, filepath.Join(nodes[0].Guard.Dir(), "sub"), flow.Dir)
	})

	t.Run("resuming by hand", func(t *testing.T) {
		ctx, nodes := t.Context(), groupNodes("a", "b")
		run := must(nodes[0].Tasks.Start(ctx, task.Request{TaskID: "t"}))
		_, err := nodes[1].Tasks.Resume(ctx, run.ID)
		assert.ErrorContains(t, err, `belongs to the group "a"`)
		flow, _ := nodes[0].Workflows.Run(ctx, workflow.Request{Source: source})
		_, err = nodes[1].Workflows.Resume(ctx, flow.ID)
		assert.ErrorContains(t, err, `belongs to the group "a"`)

		assert.Equal(t, workflow.Waiting, must(nodes[1].Workflows.Cancel(ctx, flow.ID)).Status, "its own group compensates")
		require.NoError(t, nodes[0].Tick(ctx))
		assert.Equal(t, workflow.Cancelled, must(nodes[0].Workflows.GetRun(ctx, flow.ID)).Status)
	})
}

// groupNodes returns a process in each group. They share their stores, which hold the task "t".
func groupNodes(groups ...string) (nodes []*steward.Steward) {
	stores := inmem.New()
	for _, group := range groups {
		nodes = append(nodes, must(steward.New(steward.Config{
			Stores: stores, Group: group, Model: porttest.Say("Done."), Permission: permission.Config{Dir: "/srv/" + group},
		})))
	}
	must(nodes[0].Tasks.Put(context.Background(), task.Definition{ID: "t", Template: "Go."}))
	return nodes
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
