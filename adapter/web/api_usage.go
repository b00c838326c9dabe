package web

import (
	"net/http"

	"github.com/steward/steward/port/store"
	"github.com/steward/steward/spend"
)

func (h *Handler) usage(r *http.Request, _ none) (store.Page[spend.Total], error) {
	p := paramsOf(r)
	q := spend.Query{Since: p.time("since"), Until: p.time("until"), By: spend.By(p.Get("by")), Task: p.Get("task_id"), Owner: p.owner()}
	if err := p.problems.Err(); err != nil {
		return store.Page[spend.Total]{}, err
	}
	if h.s.Spend == nil {
		return store.Page[spend.Total]{}, refusal{http.StatusNotFound, "this host records no spending"}
	}
	return whole(h.s.Spend.Usage(r.Context(), q))
}
