package web

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/task"
)

// shownSteps bounds a page, since a run may store hundreds of thousands.
const shownSteps = 500

// workflowRow is a run, with what it has been sent and has yet to take up.
type workflowRow struct {
	workflow.Run
	signals []workflow.Signal
}

// State is the run's status, or "cancelling" from the request until it has cleaned up.
func (r workflowRow) State() string {
	if slices.ContainsFunc(r.signals, func(s workflow.Signal) bool { return s.Cancel }) {
		return "cancelling"
	}
	return string(r.Status)
}

func (h *Handler) workflowRow(ctx context.Context, run workflow.Run) (workflowRow, error) {
	if run.Status.Ended() {
		return workflowRow{Run: run}, nil
	}
	signals, err := h.s.Workflows.Signals(ctx, run.ID)
	return workflowRow{run, signals}, err
}

type workflowsView struct {
	Files          []workflowFile
	Runs           []workflowRow
	Statuses       []workflow.Status
	Status         workflow.Status
	Workflow, Next string
}

func (h *Handler) workflowsPage(r *http.Request) (any, error) {
	page, err := h.listWorkflowRuns(r, none{})
	if err != nil {
		return nil, err
	}
	view := workflowsView{
		Statuses: workflowStatuses, Status: workflow.Status(r.FormValue("status")),
		Workflow: r.FormValue("workflow_id"), Next: nextPage(r, page.Next),
	}
	for _, run := range page.Items {
		row, err := h.workflowRow(r.Context(), run)
		if err != nil {
			return nil, err
		}
		view.Runs = append(view.Runs, row)
	}
	if member(r) == "" {
		view.Files = h.workflowFiles()
	}
	return view, nil
}

type workflowView struct {
	workflowRow
	Steps     []stepRow
	Earlier   int // Steps that are not shown.
	Approvals []approvalCard
	Waits     []wait
}

type stepRow struct {
	workflow.Step
	State string
	RunID string // Of an agent step, or a task that it ran.
}

// wait is an event that a step waits for.
type wait struct{ Step, Event string }

func (h *Handler) workflowPage(r *http.Request) (any, error) {
	ctx := r.Context()
	run, err := h.s.Workflows.GetRun(ctx, r.FormValue("id"))
	if err != nil {
		return nil, err
	}
	row, err := h.workflowRow(ctx, run)
	if err != nil {
		return nil, err
	}
	steps, err := h.s.Workflows.Steps(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	view := workflowView{workflowRow: row, Earlier: max(0, len(steps)-shownSteps), Waits: row.waits(steps)}
	view.Steps, err = h.stepRows(ctx, row, steps[view.Earlier:])
	if err != nil || run.Status.Ended() {
		return view, err
	}
	view.Approvals, err = h.approvalsWithin(r, run.Checkpoint.Unit)
	return view, err
}

// waits lists what the run can be sent now.
func (r workflowRow) waits(steps []workflow.Step) (waits []wait) {
	if r.Status.Ended() || r.State() == "cancelling" {
		return nil
	}
	for _, step := range steps {
		sent := slices.ContainsFunc(r.signals, func(s workflow.Signal) bool { return s.Step == step.Key })
		if step.Status != workflow.Waiting || sent {
			continue
		}
		for _, event := range step.Events {
			waits = append(waits, wait{step.Key, event})
		}
	}
	return waits
}

func (h *Handler) stepRows(ctx context.Context, run workflowRow, steps []workflow.Step) ([]stepRow, error) {
	inner, err := h.innerRuns(ctx, run.Run, steps)
	rows := make([]stepRow, len(steps))
	for i, s := range steps {
		rows[i] = stepRow{Step: s, State: string(s.Status), RunID: inner[s.Key]}
		// The journal keeps a step as the run's end found it.
		switch {
		case s.Status == workflow.Waiting && (run.Status == workflow.Cancelled || run.State() == "cancelling"):
			rows[i].State = "cancelled"
		case !s.Status.Ended() && run.Status.Ended():
			rows[i].State = "stopped"
		}
	}
	return rows, err
}

// innerRuns returns the ids of the runs that steps have started, by the steps' keys.
func (h *Handler) innerRuns(ctx context.Context, run workflow.Run, steps []workflow.Step) (map[string]string, error) {
	ids := map[string]string{}
	for _, s := range steps {
		q := task.RunQuery{Key: run.ID + "/" + s.Key, Owner: run.Owner}
		switch {
		case s.Kind == "agent":
		case s.Tool == task.ToolName && s.Status == workflow.Completed:
			ids[s.Key] = summaryOf(s.Output).RunID
			continue
		case s.Tool == task.ToolName: // A key finds a run only together with its task, which the step does not keep.
			q = task.RunQuery{Owner: run.Owner, Since: s.StartedAt.Truncate(time.Second), Until: s.FinishedAt, Paging: store.Paging{Limit: maxLimit}}
			if !q.Until.IsZero() {
				q.Until = q.Until.Add(time.Second)
			}
		default:
			continue
		}

		page, err := h.s.Tasks.ListRuns(ctx, q)
		if err != nil {
			return nil, err
		}
		for _, inner := range page.Items {
			if key, ok := strings.CutPrefix(inner.Key, run.ID+"/"); ok {
				ids[key] = inner.ID
			}
		}
	}
	return ids, nil
}

func summaryOf(output []byte) (s task.Summary) {
	_ = json.Unmarshal(output, &s) // If it is none, there is no link.
	return s
}

func (h *Handler) submitWorkflow(_ http.ResponseWriter, r *http.Request) (_ string, err error) {
	form := r.PostForm
	id, do := form.Get("id"), form.Get("do")
	switch do {
	case "cancel":
		_, err = h.s.Workflows.RequestCancel(r.Context(), id)
	case "signal":
		err = h.s.Workflows.SignalStep(r.Context(), id, form.Get("step"), form.Get("event"), []byte(form.Get("payload")))
	default:
		err = invalid.Field("do", "must be cancel or signal")
	}
	return h.back(r, link("workflow", id), do), err
}
