package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/steward/steward/port/store"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/scheduler"
)

func (h *Handler) listSchedules(r *http.Request, _ none) (store.Page[scheduler.Schedule], error) {
	p := paramsOf(r)
	return list(r, p, h.s.Scheduler.List, scheduler.Query{Owner: p.owner(), Paging: p.paging()})
}

// scheduleRequest names a task, and not a job: a job's payload is trusted.
type scheduleRequest struct {
	TaskID      string            `json:"task_id"`
	Inputs      json.RawMessage   `json:"inputs,omitempty"`
	Owner       string            `json:"owner,omitempty"`
	When        scheduler.When    `json:"when"`
	Description string            `json:"description,omitempty"`
	CatchUp     scheduler.CatchUp `json:"catchup,omitempty"`
	Overlap     scheduler.Overlap `json:"overlap,omitempty"`
	Retry       scheduler.Retry   `json:"retry,omitzero"`
	PauseAfter  int               `json:"pause_after,omitempty"`
}

func (h *Handler) putSchedule(r *http.Request, in scheduleRequest) (sc scheduler.Schedule, _ error) {
	if err := h.checkTaskSchedule(r); err != nil && !errors.Is(err, store.ErrNotFound) {
		return sc, err
	}
	req, err := runRequest{TaskID: in.TaskID, Inputs: in.Inputs, Owner: in.Owner}.request(r)
	if err != nil {
		return sc, err
	}
	job, err := h.s.Tasks.Job(r.Context(), req)
	if err != nil {
		return sc, err
	}
	return h.s.Scheduler.Put(r.Context(), scheduler.Definition{
		ID: r.PathValue("id"), Description: in.Description, Job: job, When: in.When,
		CatchUp: in.CatchUp, Overlap: in.Overlap, Retry: in.Retry, PauseAfter: in.PauseAfter,
	})
}

func (h *Handler) deleteSchedule(r *http.Request, _ none) (none, error) {
	if err := h.checkTaskSchedule(r); err != nil {
		return none{}, err
	}
	return none{}, h.s.Scheduler.Delete(r.Context(), r.PathValue("id"))
}

// checkTaskSchedule refuses a schedule that a routine's file or the host defines.
func (h *Handler) checkTaskSchedule(r *http.Request) error {
	sc, err := h.s.Scheduler.Get(r.Context(), r.PathValue("id"))
	if err == nil && !h.s.Tasks.Manages(sc.Job) {
		return fmt.Errorf("schedule %q belongs to a routine, the host or another workspace: %w", sc.ID, store.ErrConflict)
	}
	return err
}

func (h *Handler) trigger(r *http.Request, _ none) (scheduler.Fire, error) {
	return h.s.Scheduler.Trigger(r.Context(), scheduler.Trigger{ScheduleID: r.PathValue("id"), Key: r.Header.Get(keyHeader)})
}

func (h *Handler) listFires(r *http.Request, _ none) (store.Page[scheduler.Fire], error) {
	p := paramsOf(r)
	paging := p.paging()
	if err := p.problems.Err(); err != nil {
		return store.Page[scheduler.Fire]{}, err
	}
	ownerOf := func(f scheduler.Fire) string { return f.Job.Owner }
	return mine(r, paging, ownerOf, func(ctx context.Context, paging store.Paging) (store.Page[scheduler.Fire], error) {
		return h.s.Scheduler.ListFires(ctx, scheduler.FireQuery{ScheduleID: p.Get("schedule_id"), Paging: paging})
	})
}

func (h *Handler) listRoutines(r *http.Request, _ none) (store.Page[routine.Status], error) {
	return whole(h.s.Routines.List(r.Context()))
}

func (h *Handler) reloadRoutines(r *http.Request, _ none) (routine.Report, error) {
	return h.s.Routines.Reload(r.Context())
}
