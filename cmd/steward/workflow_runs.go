package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/steward/steward/port/store"
	"github.com/steward/steward/routine/workflow"
)

type workflowRecord struct {
	workflow.Run
	Steps []workflow.Step `json:"steps"`
}

// outcomeText is a failure if there is one, and otherwise an output.
func outcomeText(failure *workflow.Failure, output []byte) string {
	if failure != nil {
		return failure.Error()
	}
	return string(output)
}

type workflowListCmd struct {
	listFlags
	Workflow string          `placeholder:"ID" help:"Only the runs of this workflow."`
	Status   workflow.Status `help:"Only runs that are pending, running, waiting, completed, failed or cancelled."`
}

func (c workflowListCmd) Run(ctx context.Context, a *app) error {
	e, err := a.openWorkflows(ctx, existing)
	if err != nil {
		return err
	}
	list := func(ctx context.Context, p store.Paging) (store.Page[workflow.Run], error) {
		return e.ListRuns(ctx, workflow.RunQuery{WorkflowID: c.Workflow, Status: c.Status, Paging: p})
	}
	return printPaged(ctx, a, c.listFlags, list, "No runs of workflows.", []string{"ID", "WORKFLOW", "STATUS", "CREATED", "RESULT"}, func(r workflow.Run) []string {
		return []string{r.ID, r.WorkflowID, string(r.Status), when(r.CreatedAt), brief(outcomeText(r.Failure, r.Result), 50)}
	})
}

type workflowShowCmd struct {
	ID string `arg:"" help:"The run."`
}

func (c workflowShowCmd) Run(ctx context.Context, a *app) error {
	e, err := a.openWorkflows(ctx, existing)
	if err != nil {
		return err
	}
	r, err := e.GetRun(ctx, c.ID)
	if err != nil {
		return err
	}
	steps, err := e.Steps(ctx, c.ID)
	if err != nil {
		return err
	}
	return a.print(workflowRecord{r, steps}, func() {
		fields("Run", r.ID, "Workflow", r.WorkflowID+" "+r.Version, "Status", string(r.Status), "Workspace", r.Checkpoint.Group,
			"Principal", r.Principal, "Created", when(r.CreatedAt), "Finished", when(r.FinishedAt),
			"Inputs", brief(string(r.Inputs), 200), "Result", brief(string(r.Result), 200), "Error", outcomeText(r.Failure, nil))
		rows := [][]string{{"STEP", "KIND", "STATUS", "OUTPUT"}}
		for _, s := range steps {
			text := outcomeText(s.Failure, s.Output)
			if awaited := cmp.Or(s.ApprovalID, strings.Join(s.Events, " or ")); s.Status == workflow.Waiting && awaited != "" {
				text = "(for " + awaited + ")"
			}
			rows = append(rows, []string{s.Key, s.Kind, string(s.Status), brief(text, 80)})
		}
		say("")
		table(rows)
	})
}

type workflowResumeCmd struct {
	ID string `arg:"" help:"The run."`
}

func (c workflowResumeCmd) Run(ctx context.Context, a *app) error {
	e, err := a.openWorkflows(ctx, model|attended)
	if err != nil {
		return err
	}
	run, err := e.resume(ctx, c.ID)
	return e.printOutcome(ctx, a, run, err)
}

// resume is Resume, which first says so if it can only watch.
func (e workflows) resume(ctx context.Context, runID string) (workflow.Run, error) {
	if run, err := e.GetRun(ctx, runID); err == nil && run.Status == workflow.Running && run.Checkpoint.Unit != run.ID {
		noteInnerRun(run.ID, run.Checkpoint.Unit)
	}
	return e.Resume(ctx, runID)
}

type workflowSignalCmd struct {
	ID      string `arg:"" help:"The run."`
	Event   string `arg:"" help:"An event that one of its suspend steps names."`
	Payload string `placeholder:"JSON" help:"An object, which becomes the step's output."`
}

func (c workflowSignalCmd) Run(ctx context.Context, a *app) error {
	e, err := a.openWorkflows(ctx, model|attended)
	if err != nil {
		return err
	}
	if err := e.Signal(ctx, c.ID, c.Event, []byte(c.Payload)); err != nil {
		return err
	}
	if !a.JSON { // What follows may still show the step as waiting, and a second signal would count too.
		note("Run %s has been sent %s.", c.ID, c.Event)
	}
	run, err := e.resume(ctx, c.ID)
	if a.refusedAsForeign(err, run.ID, run.Checkpoint.Group) == nil {
		return e.printOutcome(ctx, a, run, err)
	}
	steps, err := e.Steps(ctx, run.ID)
	if err != nil {
		return err
	}
	return a.print(workflowRecord{run, steps}, func() { say("It goes on under %s.", daemonOf(run.Checkpoint.Group)) })
}

type workflowCancelCmd struct {
	ID string `arg:"" help:"The run."`
}

func (c workflowCancelCmd) Run(ctx context.Context, a *app) error {
	e, err := a.openWorkflows(ctx, model|attended)
	if err != nil {
		return err
	}
	run, err := e.Cancel(ctx, c.ID)
	if err != nil {
		return err
	}
	return a.print(run, func() {
		if run.Status == workflow.Cancelled {
			say("Run %s is cancelled: %s.", run.ID, run.Failure)
		} else {
			say("Run %s has been told to stop, and ends once it has cleaned up.", run.ID)
			if a.foreign(run.Checkpoint.Group) {
				note("That is left to %s.", daemonOf(run.Checkpoint.Group))
			}
		}
	})
}
