package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/ledger"
	"github.com/steward/steward/task/template"
)

// action handles a posted form, and returns the page to show next, or "" if it has responded.
type action func(w http.ResponseWriter, r *http.Request) (next string, err error)

func (h *Handler) mountForms() {
	for name, act := range map[string]action{
		"sign-in": h.signIn, "sign-out": h.signOut, "task": h.submitRun, "answer": h.submitAnswer, "cancel": h.submitCancel,
		"schedules": h.submitSchedule, "memory": h.submitForget, "ledger": h.submitStatus, "workflow": h.submitWorkflow, "link": h.submitLink,
	} {
		h.route("POST /"+name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := r.ParseForm(); err != nil {
				h.fail(w, r, badBody(err))
			} else if next, err := act(w, r); err != nil {
				h.fail(w, r, err)
			} else if next != "" {
				w.Header().Set("Location", next) // http.Redirect would resolve it without the prefix.
				w.WriteHeader(http.StatusSeeOther)
			}
		}))
	}
}

func runLink(id string) string { return "run?id=" + url.QueryEscape(id) }

// samePage is the page that a form without an action was posted from.
func samePage(r *http.Request) string { return "." + r.URL.Path + "?" + r.URL.Query().Encode() }

func (h *Handler) submitAnswer(_ http.ResponseWriter, r *http.Request) (string, error) {
	choice := r.PostForm.Get("answer")
	if choice != "allow" && choice != "always" && choice != "deny" {
		return "", invalid.Field("answer", "must be allow, always or deny")
	}
	answer := permission.Answer{Allow: choice != "deny", Always: choice == "always", Note: r.PostForm.Get("note")}
	a, err := h.answerAs(r, r.PostForm.Get("id"), answer)
	switch from, parseErr := url.Parse(r.Referer()); {
	case parseErr != nil:
	case strings.HasSuffix(from.Path, "/run"):
		return runLink(a.RunID), err
	case strings.HasSuffix(from.Path, "/workflow"):
		return workflowLink(from.Query().Get("id")), err
	}
	return "./", err
}

func (h *Handler) submitCancel(_ http.ResponseWriter, r *http.Request) (string, error) {
	run, err := h.s.Tasks.Cancel(r.Context(), r.PostForm.Get("id"))
	return runLink(run.ID), err
}

func (h *Handler) submitSchedule(_ http.ResponseWriter, r *http.Request) (_ string, err error) {
	switch id := r.PostForm.Get("id"); r.PostForm.Get("do") {
	case "pause":
		_, err = h.s.Scheduler.Pause(r.Context(), id)
	case "resume":
		_, err = h.s.Scheduler.Resume(r.Context(), id)
	case "trigger":
		_, err = h.s.Scheduler.Trigger(r.Context(), scheduler.Trigger{ScheduleID: id})
	default:
		err = invalid.Field("do", "must be pause, resume or trigger")
	}
	return samePage(r), err
}

func (h *Handler) submitForget(_ http.ResponseWriter, r *http.Request) (string, error) {
	return samePage(r), h.s.Memory.Forget(r.Context(), r.PostForm.Get("scope"), r.PostForm.Get("id"))
}

func (h *Handler) submitStatus(_ http.ResponseWriter, r *http.Request) (string, error) {
	_, err := h.s.Ledger.SetStatus(r.Context(), r.PostForm.Get("id"), ledger.Status(r.PostForm.Get("status")))
	return samePage(r), err
}

// taskForm is a task with a control for each input.
type taskForm struct {
	task.Task
	Controls []control
	Problems []string // Those that belong to no control.
}

type control struct {
	template.Field
	Choices        []string
	Value, Problem string
}

func (h *Handler) taskPage(r *http.Request) (any, error) { return h.taskForm(r) }

func (h *Handler) taskForm(r *http.Request) (form taskForm, err error) {
	if form.Task, err = h.s.Tasks.Get(r.Context(), r.URL.Query().Get("id")); err != nil {
		return form, err
	}
	fields, err := form.Fields()
	for _, f := range fields {
		c := control{Field: f, Value: plain(f.Default)}
		for _, choice := range f.Enum {
			c.Choices = append(c.Choices, plain(choice))
		}
		if f.Type == "boolean" && c.Choices == nil {
			c.Choices = []string{"true", "false"}
		}
		if posted, ok := r.PostForm["input."+f.Name]; ok {
			c.Value = strings.ReplaceAll(posted[0], "\r\n", "\n")
		}
		form.Controls = append(form.Controls, c)
	}
	return form, err
}

// plain returns a JSON value as a person would type it.
func plain(raw json.RawMessage) string {
	var s string
	if json.Unmarshal(raw, &s) != nil {
		return string(raw)
	}
	return s
}

// submitRun starts a run, or shows the form again with what was typed and what is wrong with it.
func (h *Handler) submitRun(w http.ResponseWriter, r *http.Request) (string, error) {
	form, err := h.taskForm(r)
	if err != nil {
		return "", err
	}
	run, err := h.startFrom(r, form)
	bad, ok := errors.AsType[*invalid.Error](err)
	if !ok {
		return runLink(run.ID), err
	}
	for _, p := range bad.Problems {
		form.blame(p)
	}
	h.render(w, r, http.StatusBadRequest, "task", form)
	return "", nil
}

func (h *Handler) startFrom(r *http.Request, form taskForm) (task.Run, error) {
	values := map[string]string{}
	for _, c := range form.Controls {
		if c.Value != "" {
			values[c.Name] = c.Value
		}
	}
	tmpl, err := template.New(form.Template, form.Inputs)
	if err != nil {
		return task.Run{}, err
	}
	inputs, err := tmpl.ParseInputs(values)
	if err != nil {
		return task.Run{}, err
	}
	req, err := forOwner(r, task.Request{TaskID: form.ID, Inputs: inputs, Key: r.PostForm.Get("key")})
	if err != nil {
		return task.Run{}, err
	}
	return h.s.Tasks.Start(r.Context(), req)
}

func (f *taskForm) blame(p invalid.Problem) {
	for i, c := range f.Controls {
		if p.Field == "inputs."+c.Name {
			f.Controls[i].Problem = cmp.Or(c.Problem, p.Message)
			return
		}
	}
	f.Problems = append(f.Problems, p.String())
}
