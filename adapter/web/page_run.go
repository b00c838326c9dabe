package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/task"
)

type runView struct {
	runRow
	Given     task.Given
	Turned    []turn
	Draft     string // The reply that is under way.
	Why       string // It is pending.
	Parent    string // The id of the work that started it.
	Attempts  []workItem
	Decisions []permission.Record
	Approvals []approvalCard
}

// turn is a message, and the summaries that were written just before it.
type turn struct {
	llm.Message
	Summaries []string
}

func (h *Handler) runPage(r *http.Request) (any, error) {
	ctx := r.Context()
	run, err := h.s.Tasks.GetRun(ctx, r.FormValue("id"))
	if err != nil {
		return nil, err
	}
	rows, err := h.runRows(ctx, titles{}, []task.Run{run})
	if err != nil {
		return nil, err
	}
	view := runView{runRow: rows[0], Why: h.whyPending(ctx, run)}
	if err := h.addConversation(ctx, &view); err != nil {
		return nil, err
	}
	if err := h.addParent(ctx, &view); err != nil {
		return nil, err
	}

	decisions, err := h.s.Guard.ListDecisions(ctx, permission.DecisionQuery{RunID: run.ID, Paging: store.Paging{Limit: maxLimit}})
	if err != nil {
		return nil, err
	}
	view.Decisions = decisions.Items
	slices.Reverse(view.Decisions)

	if !run.Status.Ended() {
		// What it waits for may be a child's call.
		view.Approvals, _, err = h.pendingApprovals(r, func(a permission.Approval) bool { return a.RunID == run.ID || a.ID == run.ApprovalID })
	}
	return view, err
}

func (h *Handler) addConversation(ctx context.Context, view *runView) error {
	messages, err := h.s.Tasks.Transcript(ctx, view.ID)
	if err != nil {
		return err
	}
	view.Draft = h.s.Tasks.Draft(view.ID)
	view.Given, err = h.s.Tasks.Given(ctx, view.ID)
	if err != nil {
		return err
	}

	view.Turned = make([]turn, len(messages)+1) // The last is for a summary that no reply has followed.
	for i, m := range messages {
		view.Turned[i].Message = m
	}
	for _, s := range view.Given.Summaries {
		at := &view.Turned[min(s.Before, len(messages))]
		at.Summaries = append(at.Summaries, s.Text)
	}
	return nil
}

// addParent finds what started a run and, if that is a fire which was retried, its other attempts.
func (h *Handler) addParent(ctx context.Context, view *runView) error {
	if view.Checkpoint.Unit == view.ID {
		return nil
	}
	view.Parent, _, _ = strings.Cut(view.Key, "/")
	fire, err := h.s.Scheduler.GetFire(ctx, view.Parent)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if fire.Attempts > 1 && fire.Job.Owner == view.Owner {
		view.Attempts, err = h.workOf(ctx, fire)
	}
	return err
}

func (h *Handler) whyPending(ctx context.Context, run task.Run) string {
	if run.Status != task.Pending {
		return ""
	}
	if run.Checkpoint.Unit != run.ID {
		return "It goes on when the work that started it does."
	}
	if err := h.s.Tasks.CanExecute(run); err != nil {
		return "It waits for another process, since " + err.Error() + "."
	}
	daemons, err := h.s.Daemons(ctx)
	if err == nil && len(daemons) == 0 {
		return "It waits for a free worker, but no daemon is serving this database."
	}
	return "It waits for a free worker."
}

func (h *Handler) submitCancel(_ http.ResponseWriter, r *http.Request) (string, error) {
	run, err := h.s.Tasks.Cancel(r.Context(), r.PostForm.Get("id"))
	return h.back(r, link("run", run.ID), "cancel"), err
}
