package web

import (
	"net/http"
	"strings"

	"github.com/steward/steward/task/ledger"
)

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

func (h *Handler) entryPage(r *http.Request) (any, error) {
	e, err := h.s.Ledger.Get(r.Context(), r.FormValue("id"))
	var notes []string
	if e.Notes != "" {
		notes = strings.Split(e.Notes, " | ")
	}
	return struct {
		Entry ledger.Entry
		Notes []string
	}{e, notes}, err
}

func (h *Handler) submitStatus(_ http.ResponseWriter, r *http.Request) (string, error) {
	status := r.PostForm.Get("status")
	_, err := h.s.Ledger.SetStatus(r.Context(), r.PostForm.Get("id"), ledger.Status(status))
	return h.back(r, "ledger", status), err
}
