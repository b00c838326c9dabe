package web

import (
	"net/http"

	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/port/store"
)

// No route starts a plan, since its checks and its worker are any commands.

func (h *Handler) listPlans(r *http.Request, _ none) (store.Page[record.Execution], error) {
	p := paramsOf(r)
	return list(r, p, h.s.Plans.List, p.paging())
}
