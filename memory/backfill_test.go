package memory_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/steward/steward/memory"
)

type legacy struct {
	tables map[memory.LegacyTable][]memory.LegacyRow
	reads  []string
	failAt int // The read that fails, counted from 1.
}

func (*legacy) Name() string { return "old.db" }

func (l *legacy) Rows(_ context.Context, q memory.LegacyQuery) ([]memory.LegacyRow, error) {
	if l.reads = append(l.reads, q.After); len(l.reads) == l.failAt {
		return nil, errors.New("disk error")
	}
	rows := slices.DeleteFunc(slices.Clone(l.tables[q.Table]), func(r memory.LegacyRow) bool { return r.ID <= q.After })
	return rows[:min(q.Limit, len(rows))], nil
}

func TestBackfillContinuesByItself(t *testing.T) {
	then := epoch.Add(-400 * day)
	old := &legacy{tables: map[memory.LegacyTable][]memory.LegacyRow{}, failAt: 2}
	for i := range 450 {
		old.tables[memory.LegacySegments] = append(old.tables[memory.LegacySegments],
			memory.LegacyRow{ID: fmt.Sprintf("%03d", i), ConversationID: "c", MessageID: "m", Role: "user", Text: fmt.Sprint("segment ", i), CreatedAt: then})
	}
	h := start(t, memory.Config{Legacy: old})
	h.off = true
	h.NoError(h.Tick(h.ctx))
	h.Empty(old.reads)

	h.off = false
	h.ErrorContains(h.tickAfter(time.Minute), "disk error")
	h.Len(h.items(), 200)
	h.NoError(h.tickAfter(time.Minute))
	h.NoError(h.tickAfter(time.Minute))
	h.Equal([]string{"", "199", "199", "399", "", ""}, old.reads)
	h.Equal(memory.Item{
		ID: "backfill:segment:449", Scope: scope, Kind: memory.Observation, ConversationID: "c", MessageID: "m",
		Source: "backfill:segment", Role: "user", Content: "segment 449", CreatedAt: then,
	}, h.items()[449])
	h.Empty(h.dirty())
}

func TestBackfillMapsRows(t *testing.T) {
	then, ahead := epoch.Add(-9*day), epoch.Add(2*day)
	item := func(id string, change func(*memory.LegacyRow)) memory.LegacyRow {
		r := memory.LegacyRow{ID: id, Kind: "project", Subject: id, Text: "text", Status: "active", Confidence: 0.5, CreatedAt: then}
		change(&r)
		return r
	}
	h := start(t, memory.Config{Legacy: &legacy{tables: map[memory.LegacyTable][]memory.LegacyRow{
		memory.LegacySegments: {{ID: "1", Err: errors.New("unreadable")}, {ID: "2", Scope: "other", Text: "elsewhere"}},
		memory.LegacySummaries: {
			{ID: "1", SummaryScope: "conversation", SummaryKey: "c", Text: "A summary", StartAt: then, EndAt: then.Add(day)},
			{ID: "2", SummaryScope: "global", SummaryKey: "2026-W09", Text: "A week"},
		},
		memory.LegacyItems: {
			item("a", func(r *memory.LegacyRow) { r.ValidFrom, r.InvalidAt = then, ahead }),
			item("b", func(r *memory.LegacyRow) { r.Kind, r.LastSeenAt = "event", ahead }),
			item("c", func(r *memory.LegacyRow) { r.Confidence = 0.49 }),
			item("d", func(r *memory.LegacyRow) { r.Status = "superseded" }),
			item("e", func(r *memory.LegacyRow) { r.InvalidAt = then }),
		},
	}}})
	for _, force := range []bool{false, false, true} {
		c, err := h.Backfill(h.ctx, memory.BackfillOptions{Force: force})
		h.NoError(err)
		h.Equal([]int{4, 4, 1}, []int{c.Copied, c.Skipped, c.Failed})
		h.Equal([]string{`memory_segments "1": unreadable`}, c.Problems)
		h.Len(h.items(), 3)
		h.Equal("A summary", h.items()[0].Title)
		h.Equal(then.Add(day), h.items()[0].CreatedAt)
		h.Equal("[project] a: text", h.items()[1].Content)
		h.Len(h.notes(), 2)
		h.Contains(h.brief(""), "- a: text (until Wed 2026-03-04 12:00 UTC)\n\n### Open Loops\n- b: text (due in 2 days)")
	}
}
