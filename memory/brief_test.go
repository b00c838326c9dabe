package memory_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/memory"
)

// agendas is a source with an agenda for each scope.
type agendas map[string]memory.Agenda

func (a agendas) Agenda(_ context.Context, query memory.AgendaQuery) (memory.Agenda, error) {
	if a == nil {
		return memory.Agenda{}, errors.New("down")
	}
	return a[query.Scope], nil
}

func (h *harness) brief(messageID string) string {
	text, err := h.Brief(h.ctx, scope, messageID)
	h.NoError(err)
	return text
}

func during(summary string, from, until time.Duration) memory.Note {
	return memory.Note{ID: summary, Kind: memory.TimeContext, Summary: summary, ActiveFrom: epoch.Add(from), ActiveUntil: epoch.Add(until)}
}

func TestBriefOrdersTimeEntries(t *testing.T) {
	source := agendas{"other": {Schedules: []memory.Schedule{{Name: "foreign", NextAt: epoch}}}}
	h := start(t, memory.Config{Sources: []memory.Source{agendas(nil), source}})
	h.Empty(h.brief("m"))

	source[scope] = memory.Agenda{Schedules: []memory.Schedule{
		{Name: "far", NextAt: epoch.Add(8 * day)}, {Name: "weekly", NextAt: epoch.Add(3 * day)},
		{Name: "hourly", NextAt: epoch.Add(20 * time.Minute)}, {Name: "backup", NextAt: epoch.Add(-time.Minute)},
	}}
	for _, n := range []memory.Note{during("lease", -day, 30*day), during("trip", -day, 2*day), during("freeze", -day, time.Hour), during("past", -2*day, -day), during("move", 4*day, 5*day)} {
		h.note(n)
	}
	h.Equal(`<memory_brief>
### Time-Relevant Context
- freeze (until Mon 2026-03-02 13:00 UTC)
- Scheduled: backup (overdue)
- Scheduled: hourly (in 20 minutes)
</memory_brief>`, h.brief("m"))

	h.NoError(h.Resolve(h.ctx, scope, "freeze"))
	source[scope] = memory.Agenda{Schedules: source[scope].Schedules[:2]}
	h.Regexp(`- trip .*\n- Scheduled: weekly \(in 3 days\)\n- move \(starts in 4 days\)\n<`, h.brief("m"))
}

func TestBriefOrdersLoops(t *testing.T) {
	old := epoch.Add(-9 * day)
	source := agendas{scope: {Work: []memory.WorkItem{
		{Summary: "chase", FollowUp: true, DueAt: old}, {Summary: "ship", DueAt: epoch.Add(-day)},
		{Summary: "TAXES", DueAt: old}, {Summary: "stale", UpdatedAt: old}, {Summary: "review", Urgent: true},
	}}}
	h := start(t, memory.Config{Sources: []memory.Source{source}})
	for summary, due := range map[string]time.Time{"taxes": epoch.Add(-time.Hour), "call": epoch.Add(5 * time.Hour), "book": epoch.Add(3 * day)} {
		h.note(memory.Note{Kind: memory.OpenLoop, Summary: summary, DueAt: due, CreatedAt: old})
	}
	h.note(memory.Note{Kind: memory.OpenLoop, Summary: "fresh"})
	h.note(memory.Note{Kind: memory.OpenLoop, Summary: "dormant", CreatedAt: old})
	h.Equal(`<memory_brief>
### Open Loops
- taxes (overdue)
- ship (overdue)
- chase (overdue)
- call (due in 5 hours)
- book (due in 3 days)
</memory_brief>`, h.brief("m"))
	h.Zero(h.notes()[4].SurfacedAt, "a loop that the cap hides has not surfaced")

	source[scope] = memory.Agenda{Work: source[scope].Work[3:]}
	h.Contains(h.brief("m"), "days)\n- review\n- fresh\n<")
}

func TestOneHiddenLoopResurfacesForOneTurn(t *testing.T) {
	h := start(t, memory.Config{})
	for _, summary := range []string{"a", "b", "c"} {
		h.note(memory.Note{Kind: memory.OpenLoop, Summary: summary})
	}
	h.clock.Advance(3 * day)
	h.Empty(h.brief(""))
	seen := map[string]bool{}
	for i := range 20 {
		text := h.brief(fmt.Sprint(i))
		h.Equal(1, strings.Count(text, "\n- "))
		h.Equal(text, h.brief(fmt.Sprint(i)))
		seen[text] = true
	}
	h.Len(seen, 3)
	h.Equal(epoch.Add(3*day), h.notes()[0].SurfacedAt)
	h.Equal(epoch, h.notes()[0].UpdatedAt)
}

func TestBriefKeepsToItsBudget(t *testing.T) {
	for budget, lines := range map[int]int{5: 0, 45: 1, 80: 2, 4000: 4} {
		h := start(t, memory.Config{BriefTokens: budget})
		for i := range 2 {
			summary := fmt.Sprint(i, strings.Repeat("x", 70))
			h.note(during(summary, 0, day))
			h.note(memory.Note{Kind: memory.OpenLoop, Summary: summary})
		}
		h.LessOrEqual(len(h.brief("m")), 4*budget)
		h.Equal(lines, strings.Count(h.brief("m"), "\n- "), budget)
	}
}
