package memory_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/work"
)

const idle = 30 * time.Second

func (h *harness) tickAfter(d time.Duration) error {
	h.clock.Advance(d)
	return h.Tick(h.ctx)
}

func asked(m *porttest.Model, i int) string { return m.Requests()[i].Messages[0].Text() }

func stopped(stop llm.Stop) llm.ModelFunc {
	return func(context.Context, llm.Request) (llm.Response, error) {
		return llm.Response{Message: llm.Assistant("{}"), Stop: stop}, nil
	}
}

func TestReducesAfterIdleness(t *testing.T) {
	model := porttest.NewModel(porttest.Say("Here it is:\n```json\n"+`{
		"timeContexts": [{"action": "create", "summary": "In Oslo", "activeFrom": 1772409600000, "activeUntil": "2026-03-06"}],
		"openLoops": [{"action": "create", "summary": "Book the ferry", "dueAt": "2026-03-03T12:00:00+01:00"}],
		"archiveObservations": [{"content": "Gets seasick", "role": "user"}],
		"archiveEpisodes": [{"title": "Norway", "summary": "Planned a fjord tour"}]}`+"\n```"), porttest.Say("{}"))
	h := start(t, memory.Config{Model: model})
	h.add(said("c", "1", "first turn"))
	h.NoError(h.tickAfter(idle - time.Second))
	h.add(said("c", "2", "second turn"))
	h.NoError(h.tickAfter(idle - time.Second))
	h.Empty(model.Requests())

	h.NoError(h.tickAfter(time.Second))
	h.Regexp(`Monday 2026-03-02T12:00:59Z.*first turn.*second turn`, asked(model, 0))
	h.Empty(h.dirty())
	h.Contains(h.brief(""), "- In Oslo (until Fri 2026-03-06 23:59 UTC)\n\n### Open Loops\n- Book the ferry (due in 23 hours)")
	h.Len(h.search("seasick norway"), 2)
	h.Equal("c", h.items()[3].ConversationID)

	h.add(said("c", "3", "third turn"))
	h.NoError(h.tickAfter(idle))
	h.Regexp(`fjord tour.*`+h.notes()[1].ID+`.*third turn`, asked(model, 1))
	h.NotContains(asked(model, 1), "second turn")
	h.Empty(h.dirty())
}

func TestBadOperationsAreDroppedAlone(t *testing.T) {
	h := start(t, memory.Config{Model: porttest.Say(`{
		"timeContexts": [7, {"action": "create", "summary": "backwards", "activeFrom": "2026-04-02", "activeUntil": "2026-04-01"},
			{"action": "create", "summary": "unbounded"}, {"action": "update", "id": "trip", "activeUntil": "2020-01-01"},
			{"action": "update", "id": "trip", "summary": "longer trip"}, {"action": "resolve", "id": "freeze"}],
		"openLoops": [{"action": "resolve", "id": "foreign"}, {"action": "update", "id": "foreign", "summary": "taken over"},
			{"action": "create", "summary": "bad date", "dueAt": "soon"}, {"action": "delete", "id": "kept"}, null,
			{"action": "resolve", "id": "kept", "status": "open"}, {"action": "create", "summary": "KEPT"},
			{"action": "resolve", "id": "done", "status": "expired"}, {"action": "create", "id": "foreign", "scope": "other", "summary": "new"}],
		"archiveObservations": [{"role": "user"}], "archiveEpisodes": "none"}`)})
	h.note(during("trip", 0, day))
	h.note(during("freeze", 0, day))
	h.note(memory.Note{ID: "kept", Kind: memory.OpenLoop, Summary: "kept"})
	h.note(memory.Note{ID: "done", Kind: memory.OpenLoop, Summary: "done"})
	_, err := h.AddNote(h.ctx, "other", memory.Note{ID: "foreign", Kind: memory.OpenLoop, Summary: "theirs"})
	h.NoError(err)
	h.add(said("c", "1", "text"))
	h.NoError(h.tickAfter(idle))

	var summaries []string
	for _, n := range h.notes() {
		summaries = append(summaries, n.Summary)
	}
	h.Equal([]string{"longer trip", "kept", "new"}, summaries)
	h.Equal(epoch.Add(day), h.notes()[0].ActiveUntil)
	h.Len(h.items(), 1)
	theirs, err := h.Notes(h.ctx, "other")
	h.NoError(err)
	h.Len(theirs, 1)
	h.Equal("theirs", theirs[0].Summary)
}

func TestAFailingModelLosesNothing(t *testing.T) {
	failures := []llm.ModelFunc{
		porttest.Fail(errors.New("down")), porttest.Say("Sorry."), porttest.Say(`[{}]`), porttest.Say("null"), porttest.Say(`{"error": "busy"}`),
		porttest.Say("{\"openLoops\": [\n{}"), stopped(llm.StopRefusal), stopped(llm.StopLength),
		func(context.Context, llm.Request) (llm.Response, error) { panic("bug") },
	}
	absent := start(t, memory.Config{})
	absent.add(said("c", "1", "text"))
	absent.NoError(absent.tickAfter(day))

	model := porttest.NewModel(append(failures, porttest.Say("Nothing to keep: {}"))...)
	h := start(t, memory.Config{Stores: absent.cfg.Stores, Model: model})
	for i := range failures {
		h.Error(h.tickAfter(time.Hour))
		h.NoError(h.tickAfter(time.Second))
		h.Len(model.Requests(), i+1, "a failure is followed by a wait")
		h.Equal([]string{"c"}, h.dirty())
	}
	h.off = true
	h.NoError(h.tickAfter(time.Hour))
	h.Len(model.Requests(), len(failures))
	h.off = false
	h.NoError(h.tickAfter(idle))
	h.Empty(h.dirty())
}

func TestLongConversationsGoInPieces(t *testing.T) {
	var calls, turns int
	h := start(t, memory.Config{Model: llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Response, error) {
		text := req.Messages[0].Text()
		if calls++; calls == 1 || len(text) > 45_000 {
			return stopped(llm.StopLength)(ctx, req)
		}
		turns += strings.Count(text, `"content"`)
		return porttest.Say("{}")(ctx, req)
	})})
	h.add(said("c", "huge", strings.Repeat("word ", 100_000)))
	for i := range 300 {
		h.add(said("c", fmt.Sprint(i), strings.Repeat("word ", 100)))
	}
	n, err := h.Reduce(h.ctx, scope)
	h.NoError(err)
	h.Equal(301, n)
	h.Equal(301, turns)
	h.Less(calls, 10)
}

func TestChangesDuringTheCall(t *testing.T) {
	var h *harness
	while := func(change func()) llm.ModelFunc {
		return func(ctx context.Context, req llm.Request) (llm.Response, error) {
			change()
			return porttest.Say(`{"archiveObservations": [{"content": "the secret"}]}`)(ctx, req)
		}
	}
	model := porttest.NewModel(
		while(func() { h.NoError(h.Forget(h.ctx, scope, "secret")) }),
		func(ctx context.Context, req llm.Request) (llm.Response, error) {
			h.add(said("c", "late", "late turn"))
			return porttest.Say("{}")(ctx, req)
		},
		while(func() {
			_, err := h.ForgetScope(h.ctx, scope)
			h.NoError(err)
		}))
	h = start(t, memory.Config{Model: model})
	h.add(said("c", "1", "text"), said("c", "secret", "a secret"))
	h.NoError(h.tickAfter(idle))
	h.NoError(h.tickAfter(idle))
	h.Len(model.Requests(), 2)
	h.Empty(h.search("secret"))
	h.Equal([]string{"c"}, h.dirty())

	h.NoError(h.tickAfter(idle))
	h.Contains(asked(model, 2), "late turn")
	h.Empty(h.items())
}

func TestADeadWorkersConversationIsTakenOver(t *testing.T) {
	h := start(t, memory.Config{Model: porttest.Say("{}")})
	_, err := h.Add(h.ctx, "a/b%", said("c/d", "1", "text"))
	h.NoError(err)
	claims, err := h.cfg.Stores.Work.Claim(h.ctx, work.ClaimRequest{Kinds: []string{memory.ReduceKind}, Term: work.Term{Now: epoch.Add(idle), TTL: time.Minute}})
	h.NoError(err)
	h.Len(claims, 1)
	h.NoError(h.tickAfter(idle + time.Minute))
	dirty, err := h.cfg.Stores.Reductions.Dirty(h.ctx, "a/b%")
	h.NoError(err)
	h.Empty(dirty)
}

func TestSwitch(t *testing.T) {
	var h *harness
	slow := func(ctx context.Context, req llm.Request) (llm.Response, error) {
		h.clock.Advance(5 * time.Second)
		return porttest.Hang()(ctx, req)
	}
	h = start(t, memory.Config{Model: porttest.NewModel(porttest.Say("{}"), slow, porttest.Say("{}"))})
	h.add(said("old", "1", "one"), said("left", "2", "two"), said("new", "3", "three"))
	h.NoError(h.Switch(h.ctx, scope, "new"))
	h.Equal([]string{"new", "old"}, h.dirty())

	h.NoError(h.Switch(h.ctx, scope, "new"))
	h.Equal([]string{"new", "old"}, h.dirty())
	h.NoError(h.tickAfter(0))
	h.Equal([]string{"new"}, h.dirty(), "what the switch gave up on is ready at once")
}

func TestRunHandsOverWhenStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	model := porttest.NewModel(func(call context.Context, req llm.Request) (llm.Response, error) {
		stop()
		return porttest.Hang()(call, req)
	}, porttest.Say("{}"))
	h := start(t, memory.Config{Model: model})
	h.add(said("c", "1", "text"))
	h.clock.Advance(idle)
	h.NoError(h.Run(ctx))
	h.Equal([]string{"c"}, h.dirty())
	h.NoError(h.Tick(h.ctx))
	h.Empty(h.dirty())
}
