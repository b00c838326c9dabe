package memory_test

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/porttest"
)

func (h *harness) load(lines string) (memory.Imported, error) {
	return h.Import(h.ctx, scope, strings.NewReader(lines), memory.ImportOptions{Name: "f"})
}

func TestImportReportsBadLinesAndKeepsTheRest(t *testing.T) {
	model := porttest.NewModel()
	h := start(t, memory.Config{Model: model})
	const lines = `{"id": "1", "content": "tea", "extra": [1]}

{"id": "2", "content":
{"id": "3", "contnet": "milk"}
{"id": "4", "content": "x", "created_at": "01/02/2026"}
{"id": "5", "content": 5, "convrsation_id": "c"}
[1]
{"id": "1", "content": "other"}
{"id": "6", "content": ""}
{"id": 7, "conversation_id": 8, "speaker": null, "content": "milk"}`
	n, err := h.load(lines)
	h.Equal(memory.Imported{Added: 2, Bad: 5, Empty: 1, Clashed: 1, FirstClash: 8}, n)
	for _, want := range []string{
		"f:3: is not one whole JSON object", "f:4: content: is required", `f:5: created_at: "01/02/2026" could be in January or in February`,
		"f:6: content: must be a string", `f:6: convrsation_id: is not a known key; did you mean "conversation_id"?`, "f:7: is not a JSON object",
	} {
		h.ErrorContains(err, want)
	}
	h.Equal([]string{"7"}, h.search("milk"))
	n, _ = h.load(lines)
	h.Equal([2]int{0, 2}, [2]int{n.Added, n.Known})
	h.NoError(h.tickAfter(day))
	h.Empty(model.Requests())

	_, err = h.load(strings.Repeat("x\n", 25) + strings.Repeat(" ", 65<<20) + "\n" + `{"content": "after"}`)
	h.ErrorContains(err, "f: 6 more lines are bad")
	h.Len(h.items(), 3, "a line that is too long costs no other")
}

func TestImportReadsFilesAsTheyAreSaved(t *testing.T) {
	const text = "{\"id\":\"1\",\"content\":\"thé\"} \r\n\r\n{\"id\":\"2\",\"content\":\"茶\"}"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, file := range []string{text, "\ufeff" + text, wide} {
		h := start(t, memory.Config{})
		_, err := h.load(file)
		h.NoError(err)
		h.Equal("thé茶", h.items()[0].Content+h.items()[1].Content)
	}
	for _, at := range []string{`"2026-03-01T10:30:00+01:00"`, `"2026-03-01 09:30"`, `"2026-03-01 10:30:00.000 +0100"`, `"2026-03-01 09:30:00 UTC"`, "1772357400", `"1772357400000"`} {
		h := start(t, memory.Config{})
		_, err := h.load(`{"content": "x", "created_at": ` + at + `}`)
		h.NoError(err)
		h.Equal(time.Date(2026, 3, 1, 9, 30, 0, 0, time.UTC), h.items()[0].CreatedAt.UTC(), at)
	}
}

func TestExportRoundTrips(t *testing.T) {
	from, to := start(t, memory.Config{}), start(t, memory.Config{})
	from.add(said("c", "1", "a\n<b>"), memory.Item{Kind: memory.Episode, Content: "summary", Source: "compaction", StartAt: epoch.Add(-day)})
	from.note(during("trip", 0, day))
	from.note(memory.Note{Kind: memory.OpenLoop, Summary: "call"})
	var lines strings.Builder
	from.NoError(from.Export(from.ctx, scope, &lines))
	for _, want := range []memory.Imported{{Added: 4}, {Known: 4}} {
		n, err := to.load(lines.String())
		to.NoError(err)
		to.Equal(want, n)
	}
	to.Equal(from.items(), to.items())
	to.Equal(from.notes(), to.notes())
}

func TestImportWithoutIDsKeepsEveryTurnOnce(t *testing.T) {
	const lines = `{"speaker": "Ana", "content": "Do you like tea?"}
{"speaker": "Ben", "content": "Yes"}
{"speaker": "Ana", "content": "Have you fed the ferret?"}
{"speaker": "Ben", "content": "Yes"}
{"content": "At dusk", "created_at": "2026-03-01 23:30"}`
	h := start(t, memory.Config{})
	n, err := h.load(lines)
	h.NoError(err)
	h.Equal(memory.Imported{Added: 5}, n)
	h.Contains(h.search("ferret"), h.items()[3].ID)

	east := time.FixedZone("", 9*3600)
	n, err = h.In(east).Import(h.ctx, scope, strings.NewReader(lines), memory.ImportOptions{})
	h.NoError(err)
	h.Equal(memory.Imported{Known: 5}, n)
}

func TestImportKeepsConversationsThatNumberTheirMessagesAlike(t *testing.T) {
	const file = `[
{"id": "a", "messages": [{"id": 1, "content": "tea", "time": "2026-01-01"}]},
{"id": "b", "messages": [{"id": 1, "content": "milk", "time": "2026-01-01"}]},
{"id": "fork of a", "messages": [{"id": 1, "content": "tea", "time": "2026-01-01"}]}]`
	h := start(t, memory.Config{})
	for _, want := range []memory.Imported{{Added: 2, Known: 1}, {Known: 3}} {
		n, err := h.load(file)
		h.NoError(err)
		h.Equal(want, n)
	}
}
