package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/port/store"
	"github.com/steward/steward/task"
)

// runRow is a run with its task's title.
type runRow struct {
	task.Run
	Title string
}

// State is the run's status, except that a completed one which was refused a call is no plain success.
func (r runRow) State() string {
	switch {
	case r.Status == task.Completed && len(r.Denied) > 0:
		return "refused"
	case r.Quiet:
		return "quiet"
	}
	return string(r.Status)
}

// Result is what came of the run.
func (r runRow) Result() string {
	if r.State() == "refused" {
		return "It was refused " + r.Summary().Refusal
	}
	return cmp.Or(r.Error, r.Output, r.Reason)
}

// titles remembers those of tasks, for one request.
type titles map[string]string

func (h *Handler) runRows(ctx context.Context, known titles, runs []task.Run) ([]runRow, error) {
	rows := make([]runRow, len(runs))
	for i, run := range runs {
		if d := run.Checkpoint.Definition; d != nil {
			rows[i] = runRow{run, cmp.Or(d.Title, run.Principal)}
			continue
		}
		if known[run.TaskID] == "" {
			t, err := h.s.Tasks.Get(ctx, run.TaskID)
			if unlessGone(err) != nil {
				return nil, err
			}
			known[run.TaskID] = cmp.Or(t.Title, run.TaskID, run.Principal)
		}
		rows[i] = runRow{run, known[run.TaskID]}
	}
	return rows, nil
}

type runsView struct {
	Runs                       []runRow
	Statuses                   []task.RunStatus
	Status                     task.RunStatus
	Task, Text, From, To, Zone string
	Problem                    string // With the dates.
	Next                       string
}

func (h *Handler) runsPage(r *http.Request) (any, error) {
	p := paramsOf(r)
	view := runsView{
		Statuses: runStatuses, Status: status(p, runStatuses...), Task: p.Get("task_id"),
		Text: strings.TrimSpace(p.Get("q")), From: p.Get("from"), To: p.Get("to"), Zone: p.Get("zone"),
	}
	q := task.RunQuery{TaskID: view.Task, Status: view.Status, Owner: p.owner(), Paging: p.paging()}
	if err := p.problems.Err(); err != nil {
		return nil, err
	}
	q.Since, q.Until, view.Problem = days(view.From, view.To, view.Zone)
	if view.Problem != "" {
		return view, nil
	}

	found, err := h.searchRuns(r.Context(), q, view.Text)
	view.Runs, view.Next = found.Items, nextPage(r, found.Next)
	return view, err
}

// days returns the time from the start of one day to the end of another. Either may be left out.
func days(from, to, zone string) (since, until time.Time, problem string) {
	place, err := time.LoadLocation(zone)
	if err != nil {
		return since, until, "This server does not know the time zone " + brief(zone) + "."
	}
	if from != "" {
		since, err = time.ParseInLocation(time.DateOnly, from, place)
	}
	if to != "" && err == nil {
		until, err = time.ParseInLocation(time.DateOnly, to, place)
		until = until.AddDate(0, 0, 1)
	}

	if err != nil {
		problem = "Write a date as in 2026-03-01."
	} else if !until.IsZero() && !since.Before(until) {
		problem = "The first day is after the last."
	}
	return since, until, problem
}

// maxSearched is how many runs one page of a search reads. The next goes on from there.
const maxSearched = 10_000

// searchRuns lists the runs that have every word of a text in their title, id, inputs or result.
func (h *Handler) searchRuns(ctx context.Context, q task.RunQuery, text string) (found store.Page[runRow], _ error) {
	words := strings.Fields(strings.ToLower(text))
	want, known := q.Size(), titles{}
	if len(words) > 0 {
		q.Limit = 100
	}
	for read := 0; read < maxSearched && len(found.Items) < want; read += q.Size() {
		page, err := h.s.Tasks.ListRuns(ctx, q)
		if err != nil {
			return found, err
		}
		rows, err := h.runRows(ctx, known, page.Items)
		if err != nil {
			return found, err
		}
		found.Items = append(found.Items, slices.DeleteFunc(rows, func(row runRow) bool { return !row.has(words) })...)
		found.Next, q.Cursor = page.Next, page.Next
		if page.Next == "" {
			break
		}
	}
	return found, nil
}

func (r runRow) has(words []string) bool {
	if len(words) == 0 {
		return true
	}
	texts := []string{r.Title, r.TaskID, r.ID, r.Output, r.Result()}
	for _, v := range inputsOf(r.Inputs) {
		texts = append(texts, v.Text)
	}
	all := strings.ToLower(strings.Join(texts, "\n"))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
}
