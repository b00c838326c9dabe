package web

import (
	"encoding/json"
	"net/http"

	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/routine/workflow"
)

var workflowStatuses = []workflow.Status{workflow.Pending, workflow.Running, workflow.Waiting, workflow.Completed, workflow.Failed, workflow.Cancelled}

func (h *Handler) listWorkflowRuns(r *http.Request, _ none) (store.Page[workflow.Run], error) {
	p := paramsOf(r)
	return list(r, p, h.s.Workflows.ListRuns, workflow.RunQuery{
		WorkflowID: p.Get("workflow_id"), Owner: p.owner(), Status: status(p, workflowStatuses...), Paging: p.paging(),
	})
}

func (h *Handler) workflowSteps(r *http.Request, _ none) (store.Page[workflow.Step], error) {
	run, err := h.s.Workflows.GetRun(r.Context(), r.PathValue("id"))
	if err != nil {
		return store.Page[workflow.Step]{}, err
	}
	return whole(h.s.Workflows.Steps(r.Context(), run.ID))
}

type signalRequest struct {
	Event   string          `json:"event"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

func (h *Handler) signalWorkflow(r *http.Request, in signalRequest) (workflow.Run, error) {
	if in.Event == "" {
		return workflow.Run{}, invalid.Field("event", "is required")
	}
	if err := h.s.Workflows.Signal(r.Context(), r.PathValue("id"), in.Event, in.Payload); err != nil {
		return workflow.Run{}, err
	}
	return h.s.Workflows.GetRun(r.Context(), r.PathValue("id"))
}
