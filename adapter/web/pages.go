package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/ledger"
)

const (
	recentRuns  = 8
	recentFires = 12
)

func (h *Handler) mountPages() error {
	for view, load := range map[string]func(*http.Request) (any, error){
		"now": h.nowPage, "runs": h.runsPage, "run": h.runPage, "tasks": h.tasksPage, "task": h.taskPage,
		"schedules": h.schedulesPage, "memory": h.memoryPage, "ledger": h.ledgerPage, "workflows": h.workflowsPage, "workflow": h.workflowPage,
		"approval": h.approvalPage, "link": h.linkPage,
	} {
		pattern := "GET /" + view
		if view == "now" {
			pattern = "GET /{$}"
		}
		h.route(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if data, err := load(r); err != nil {
				h.fail(w, r, err)
			} else {
				h.render(w, r, http.StatusOK, view, data)
			}
		}))
	}
	h.mountForms()
	return h.parseViews()
}

// nextPage returns the link to the page at a cursor, or "" if there is none.
func nextPage(r *http.Request, cursor string) string {
	if cursor == "" {
		return ""
	}
	query := r.URL.Query()
	query.Set("cursor", cursor)
	return "?" + query.Encode()
}

func (h *Handler) nowPage(r *http.Request) (any, error) {
	ctx, few := r.Context(), store.Paging{Limit: recentRuns}
	approvals, err1 := h.approvals(r, permission.ApprovalQuery{Status: permission.ApprovalPending})
	failed, err2 := h.s.Tasks.ListRuns(ctx, task.RunQuery{Owner: member(r), Status: task.Failed, Paging: few})
	recent, err3 := h.s.Tasks.ListRuns(ctx, task.RunQuery{Owner: member(r), Paging: few})
	schedules, err4 := h.s.Scheduler.List(ctx, scheduler.Query{Owner: member(r), Paging: store.Paging{Limit: maxLimit}})
	failing, err5 := h.scheduleRows(r, slices.DeleteFunc(schedules.Items, func(sc scheduler.Schedule) bool { return sc.Failures == 0 && sc.Error == "" }))
	workflows, err6 := h.s.Workflows.ListRuns(ctx, workflow.RunQuery{Owner: member(r), Status: workflow.Failed, Paging: few})
	weekAgo := h.clock.Now().Add(-7 * 24 * time.Hour)
	failed.Items = slices.DeleteFunc(failed.Items, func(run task.Run) bool { return run.FinishedAt.Before(weekAgo) })
	workflows.Items = slices.DeleteFunc(workflows.Items, func(run workflow.Run) bool { return run.FinishedAt.Before(weekAgo) })
	return struct {
		Approvals      store.Page[permission.Approval]
		Failed, Recent []task.Run
		Failing        []scheduleRow
		Workflows      []workflow.Run // Those that failed.
	}{approvals, failed.Items, recent.Items, failing, workflows.Items}, errors.Join(err1, err2, err3, err4, err5, err6)
}

func (h *Handler) runsPage(r *http.Request) (any, error) {
	page, err := h.listRuns(r, none{})
	return struct {
		Runs       []task.Run
		Statuses   []task.RunStatus
		Status     task.RunStatus
		Task, Next string
	}{page.Items, runStatuses, task.RunStatus(r.FormValue("status")), r.FormValue("task_id"), nextPage(r, page.Next)}, err
}

func (h *Handler) runPage(r *http.Request) (any, error) {
	ctx := r.Context()
	run, err := h.s.Tasks.GetRun(ctx, r.FormValue("id"))
	if err != nil {
		return nil, err
	}
	messages, err1 := h.s.Tasks.Transcript(ctx, run.ID)
	decisions, err2 := h.s.Guard.ListDecisions(ctx, permission.DecisionQuery{RunID: run.ID, Paging: store.Paging{Limit: maxLimit}})
	approvals, err3 := h.approvals(r, permission.ApprovalQuery{RunID: run.ID, Status: permission.ApprovalPending})
	slices.Reverse(decisions.Items)
	return struct {
		task.Run
		Messages  []llm.Message
		Decisions []permission.Record
		Approvals []permission.Approval
	}{run, messages, decisions.Items, approvals.Items}, errors.Join(err1, err2, err3)
}

func (h *Handler) tasksPage(r *http.Request) (any, error) {
	page, err := h.listTasks(r, none{})
	page.Next = nextPage(r, page.Next)
	return page, err
}

type scheduleRow struct {
	scheduler.Schedule
	Name      string
	Fires     []scheduler.Fire // Oldest first.
	LastError string
}

func (h *Handler) scheduleRows(r *http.Request, schedules []scheduler.Schedule) (rows []scheduleRow, _ error) {
	for _, sc := range schedules {
		fires, err := h.s.Scheduler.ListFires(r.Context(), scheduler.FireQuery{ScheduleID: sc.ID, Paging: store.Paging{Limit: recentFires}})
		if err != nil {
			return nil, err
		}
		row := scheduleRow{Schedule: sc, Name: sc.ID, Fires: fires.Items, LastError: sc.Error}
		if i := slices.IndexFunc(row.Fires, func(f scheduler.Fire) bool { return f.Status == scheduler.Failed }); i >= 0 && sc.Failures > 0 {
			row.LastError = cmp.Or(row.LastError, row.Fires[i].Error)
		}
		slices.Reverse(row.Fires)
		rows = append(rows, row)
	}
	return rows, nil
}

func (h *Handler) schedulesPage(r *http.Request) (any, error) {
	page, err1 := h.listSchedules(r, none{})
	rows, err2 := h.scheduleRows(r, page.Items)
	var routines []routine.Status
	var err3 error
	if member(r) == "" {
		routines, err3 = h.s.Routines.List(r.Context())
	}
	for i := range rows {
		if j := slices.IndexFunc(routines, func(s routine.Status) bool { return s.ScheduleID == rows[i].ID }); j >= 0 {
			rows[i].Name = routines[j].ID
		}
	}
	return struct {
		Rows     []scheduleRow
		Routines []routine.Status
		Next     string
	}{rows, routines, nextPage(r, page.Next)}, errors.Join(err1, err2, err3)
}

// memoryPage shows what a search finds, or without one what the scope holds.
func (h *Handler) memoryPage(r *http.Request) (any, error) {
	var data struct {
		Scopes             []string
		Scope, Query, Next string
		Hits               []memory.Hit
	}
	var err error
	if data.Scopes, err = h.scopes(r); err != nil || len(data.Scopes) == 0 {
		return data, err
	}
	data.Scope, data.Query = r.FormValue("scope"), strings.TrimSpace(r.FormValue("q"))
	if !slices.Contains(data.Scopes, data.Scope) {
		data.Scope = data.Scopes[0]
	}
	if data.Query != "" {
		data.Hits, err = h.s.Memory.Search(r.Context(), data.Scope, data.Query, 0)
		return data, err
	}
	page, err := h.s.Memory.List(r.Context(), memory.Query{Selection: memory.Selection{Scope: data.Scope}, Paging: store.Paging{Cursor: r.FormValue("cursor")}})
	for _, item := range page.Items {
		data.Hits = append(data.Hits, memory.Hit{ID: item.ID, Text: brief(item.Content), Kind: item.Kind, CreatedAt: item.CreatedAt})
	}
	data.Next = nextPage(r, page.Next)
	return data, err
}

func (h *Handler) ledgerPage(r *http.Request) (any, error) {
	page, err := h.listLedger(r, none{})
	page.Next = nextPage(r, page.Next)
	return struct {
		Listing  ledgerPage
		Statuses []ledger.Status
		Status   ledger.Status
		Query    string
	}{page, entryStatuses, ledger.Status(r.FormValue("status")), r.FormValue("q")}, err
}
