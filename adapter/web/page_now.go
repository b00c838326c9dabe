package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/steward/steward/notify"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/spend"
	"github.com/steward/steward/task"
)

const (
	lookBack   = 7 * 24 * time.Hour
	recentRuns = 8
	maxRows    = 50 // Of one section, which then says how many more there are.
)

// nowView is what needs somebody, and what has happened lately.
type nowView struct {
	Approvals     []approvalCard
	MoreApprovals int
	Budgets       []spend.Balance // Those that are spent.
	Routines      []routine.Status
	Schedules     []scheduleRow
	MoreSchedules int
	Missed        []missed
	Deliveries    []notify.Delivery
	Undelivered   int // How many there are of those.
	Failures      int
	Causes        []*cause
	OtherFailures int // Those whose causes are not shown.
	Day           map[string]int
	Recent        []runRow
	Cut           bool // Whether the week had more records of some kind than were read.

	since    time.Time
	setbacks []setback
}

// Calm reports whether nothing needs anybody.
func (v *nowView) Calm() bool {
	return len(v.Approvals)+len(v.Budgets)+len(v.Routines)+len(v.Schedules)+len(v.Missed)+v.Undelivered+v.Failures == 0
}

func (h *Handler) nowPage(r *http.Request) (any, error) {
	view := &nowView{since: h.clock.Now().Add(-lookBack), Day: map[string]int{}}
	var err error
	view.Approvals, view.MoreApprovals, err = h.pendingApprovals(r, func(permission.Approval) bool { return true })
	if err != nil {
		return nil, err
	}

	// Fires come after the work that they start, since they are left out where that has told their failure.
	for _, add := range []func(*http.Request, *nowView) error{
		h.addBudgets, h.addSchedules, h.addDeliveries, h.addRuns, h.addWorkflows, h.addPlans, h.addFires,
	} {
		if err := add(r, view); err != nil {
			return nil, err
		}
	}
	view.gather()
	return view, nil
}

// lately returns the records of a listing that are of the last week. It reads
// on while a page ends in one, up to maxLimit.
func lately[T any](ctx context.Context, view *nowView, timeOf func(T) time.Time, list lister[T]) (found []T, _ error) {
	p := store.Paging{Limit: 100}
	for read := 0; read < maxLimit; read += p.Limit {
		page, err := list(ctx, p)
		if err != nil {
			return nil, err
		}
		recent := false
		for _, item := range page.Items {
			recent = !timeOf(item).Before(view.since)
			if recent {
				found = append(found, item)
			}
		}
		if page.Next == "" || !recent {
			return found, nil
		}
		p.Cursor = page.Next
	}
	view.Cut = true
	return found, nil
}

func (h *Handler) addBudgets(r *http.Request, view *nowView) error {
	if h.s.Spend == nil {
		return nil
	}
	balances, err := h.s.Spend.Balances(r.Context(), member(r))
	view.Budgets = slices.DeleteFunc(balances, func(b spend.Balance) bool { return b.Spent < b.Limit })
	return err
}

func (h *Handler) addSchedules(r *http.Request, view *nowView) error {
	var held []scheduler.Schedule
	for sc, err := range store.All(r.Context(), func(ctx context.Context, p store.Paging) (store.Page[scheduler.Schedule], error) {
		return h.s.Scheduler.List(ctx, scheduler.Query{Owner: member(r), Paging: p})
	}) {
		if err != nil {
			return err
		}
		// One whose file was removed a while ago is no longer news. If its file is invalid, that is told below.
		stale := sc.Suspended != "" && sc.SuspendedAt.Before(view.since)
		if state := h.describe(sc).State; state != "" && state != "disabled" && !stale {
			held = append(held, sc)
		}
	}
	view.MoreSchedules = max(0, len(held)-maxRows)
	rows, err := h.scheduleRows(r.Context(), held[:len(held)-view.MoreSchedules])
	if err != nil {
		return err
	}
	view.Schedules = rows

	routines, err := h.routines(r)
	view.Routines = slices.DeleteFunc(routines, func(s routine.Status) bool { return len(s.Errors) == 0 })
	return err
}

// addDeliveries adds those that have failed for good, and those that are being tried again.
func (h *Handler) addDeliveries(r *http.Request, view *nowView) error {
	timeOf := func(d notify.Delivery) time.Time { return cmp.Or(d.FinishedAt, h.clock.Now()) }
	for _, status := range []notify.Status{notify.Failed, notify.Pending} {
		found, err := lately(r.Context(), view, timeOf, func(ctx context.Context, p store.Paging) (store.Page[notify.Delivery], error) {
			return h.s.Notify.List(ctx, notify.Query{Status: status, Owner: member(r), Paging: p})
		})
		if err != nil {
			return err
		}
		view.Deliveries = append(view.Deliveries, slices.DeleteFunc(found, func(d notify.Delivery) bool { return d.Error == "" })...)
	}
	view.Undelivered = len(view.Deliveries)
	view.Deliveries = view.Deliveries[:min(view.Undelivered, recentRuns)]
	return nil
}

func (h *Handler) addRuns(r *http.Request, view *nowView) error {
	ctx, known := r.Context(), titles{}
	recent, err := h.s.Tasks.ListRuns(ctx, task.RunQuery{Owner: member(r), Paging: store.Paging{Limit: recentRuns}})
	if err != nil {
		return err
	}
	view.Recent, err = h.runRows(ctx, known, recent.Items)
	if err != nil {
		return err
	}

	dayAgo := h.clock.Now().Add(-24 * time.Hour)
	for _, status := range []task.RunStatus{task.Failed, task.Completed} {
		runs, err := lately(ctx, view, func(run task.Run) time.Time { return run.FinishedAt }, func(ctx context.Context, p store.Paging) (store.Page[task.Run], error) {
			return h.s.Tasks.ListRuns(ctx, task.RunQuery{Status: status, Owner: member(r), Paging: p})
		})
		if err != nil {
			return err
		}
		rows, err := h.runRows(ctx, known, runs)
		if err != nil {
			return err
		}
		for _, run := range rows {
			state := run.State()
			if run.FinishedAt.After(dayAgo) {
				view.Day[state]++
			}
			if state == "failed" || state == "refused" {
				view.add(setback{run.ID, run.Checkpoint.Unit, run.Title, state, run.Result(), run.FinishedAt})
			}
		}
	}
	return nil
}
