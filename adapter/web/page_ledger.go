package web

import (
	"net/http"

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

// entryPage shows the notes as one text, since a note may itself hold the mark that parts them.
func (h *Handler) entryPage(r *http.Request) (any, error) {
	e, err := h.s.Ledger.Get(r.Context(), r.FormValue("id"))
	return struct{ Entry ledger.Entry }{e}, err
}

func (h *Handler) submitStatus(_ http.ResponseWriter, r *http.Request) (string, error) {
	status := r.PostForm.Get("status")
	_, err := h.s.Ledger.SetStatus(r.Context(), r.PostForm.Get("id"), ledger.Status(status))
	return h.back(r, "ledger", status), err
}
