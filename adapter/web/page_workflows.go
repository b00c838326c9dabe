package web

import (
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/routine/workflow"
)

// shownSteps bounds a page, since a run may store hundreds of thousands.
const shownSteps = 500

func workflowLink(id string) string { return "workflow?id=" + url.QueryEscape(id) }

func (h *Handler) workflowsPage(r *http.Request) (any, error) {
	page, err := h.listWorkflowRuns(r, none{})
	return struct {
		Runs           []workflow.Run
		Statuses       []workflow.Status
		Status         workflow.Status
		Workflow, Next string
	}{page.Items, workflowStatuses, workflow.Status(r.FormValue("status")), r.FormValue("workflow_id"), nextPage(r, page.Next)}, err
}

type workflowView struct {
	workflow.Run
	Steps     []workflow.Step
	Earlier   int // Steps that are not shown.
	Approvals []permission.Approval
	Awaited   []string // The events that steps wait for.
}

func (h *Handler) workflowPage(r *http.Request) (any, error) {
	ctx := r.Context()
	run, err := h.s.Workflows.GetRun(ctx, r.FormValue("id"))
	if err != nil {
		return nil, err
	}
	steps, err := h.s.Workflows.Steps(ctx, run.ID)
	view := workflowView{Run: run, Earlier: max(0, len(steps)-shownSteps)}
	if view.Steps = steps[view.Earlier:]; run.Status.Ended() {
		return view, err
	}
	for _, s := range steps {
		if s.Status == workflow.Waiting {
			view.Awaited = append(view.Awaited, s.Events...)
		}
	}
	view.Awaited = slices.Compact(slices.Sorted(slices.Values(view.Awaited)))
	// Those of its agent steps have other runs' ids, and the same unit.
	pending, listErr := h.approvals(r, permission.ApprovalQuery{Status: permission.ApprovalPending, Paging: store.Paging{Limit: maxLimit}})
	view.Approvals = slices.DeleteFunc(pending.Items, func(a permission.Approval) bool { return a.Unit != run.Checkpoint.Unit })
	return view, errors.Join(err, listErr)
}

func (h *Handler) submitWorkflow(_ http.ResponseWriter, r *http.Request) (_ string, err error) {
	id := r.PostForm.Get("id")
	switch r.PostForm.Get("do") {
	case "cancel":
		_, err = h.s.Workflows.RequestCancel(r.Context(), id)
	case "signal":
		err = h.s.Workflows.Signal(r.Context(), id, r.PostForm.Get("event"), []byte(r.PostForm.Get("payload")))
	default:
		err = invalid.Field("do", "must be cancel or signal")
	}
	return workflowLink(id), err
}
