package memory_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/storage/inmem"
)

// scribe is a reducer whose next reply the test sets.
type scribe struct {
	reply  string
	during func()
	asked  []string
}

func (s *scribe) Generate(ctx context.Context, req llm.Request) (llm.Response, error) {
	s.asked = append(s.asked, req.Messages[0].Text())
	reply := s.reply
	s.reply = "{}"
	if f := s.during; f != nil {
		s.during = nil
		f()
	}
	return porttest.Say(reply)(ctx, req)
}

func (h *harness) reduceWith(s *scribe, reply string, turns ...memory.Item) {
	h.clock.Advance(time.Hour)
	h.add(turns...)
	s.reply = reply
	_, err := h.Reduce(h.ctx, scope)
	h.NoError(err)
}

func (h *harness) export() string {
	var lines strings.Builder
	h.NoError(h.Export(h.ctx, scope, &lines))
	return lines.String()
}

func TestForgettingATurnRemovesWhatWasDrawnFromIt(t *testing.T) {
	for name, hasUpkeep := range map[string]bool{"with upkeep": true, "in a store without": false} {
		t.Run(name, func(t *testing.T) {
			model, stores := &scribe{}, inmem.New().Memory
			if !hasUpkeep {
				stores.Upkeep = nil
			}
			h := start(t, memory.Config{Model: model, Stores: stores})
			h.reduceWith(model, `{"archiveObservations": [{"content": "Lives in Oslo."}]}`, said("c", "0", "I moved to Oslo."))
			h.reduceWith(model, `{
				"archiveObservations": [{"content": "Has diabetes."}],
				"archiveEpisodes": [{"title": "Health", "summary": "The locker word is marmot."}],
				"openLoops": [{"action": "create", "summary": "Change the word marmot"}]}`,
				said("c", "1", "My sugar is high, and my locker word is marmot."), said("c", "2", "Also, I row on Sundays."))
			// The reducer sees its last summary, and may quote that.
			h.reduceWith(model, `{"archiveObservations": [{"content": "Prefers tea."}], "archiveEpisodes": [{"summary": "After marmot, drinks."}]}`,
				said("c", "3", "I prefer tea."))
			h.add(memory.Item{ID: "compacted", Kind: memory.Episode, ConversationID: "c", Content: "So far: marmot and Oslo."})

			n, err := h.ForgetIDs(h.ctx, scope, "1")
			h.NoError(err)
			h.Equal(6, n)
			h.NotRegexp("marmot|diabetes|sugar", h.export())
			h.Regexp(`(?s)Lives in Oslo.*I row on Sundays.*Prefers tea`, h.export())
			h.Empty(h.search("marmot"))
			if !hasUpkeep {
				return
			}

			h.NoError(h.tickAfter(time.Minute))
			again := model.asked[len(model.asked)-1]
			h.Contains(again, "I row on Sundays", "what the other turns gave is drawn again")
			h.NotRegexp("marmot|I moved", again)
		})
	}
}

func TestForgettingAConversationReachesANoteThatItChanged(t *testing.T) {
	model := &scribe{}
	h := start(t, memory.Config{Model: model})
	h.reduceWith(model, `{"openLoops": [{"action": "create", "summary": "Call the bank"}]}`, said("a", "1", "I must call the bank."))
	h.reduceWith(model, `{"openLoops": [{"action": "update", "id": "`+h.notes()[0].ID+`", "summary": "Call the bank about the debt"}]}`, said("b", "2", "It is about my debt."))

	_, err := h.ForgetConversation(h.ctx, scope, "b")
	h.NoError(err)
	h.NotContains(h.export(), "debt")
	h.Equal([]string{"a"}, h.dirty())
}

func TestForgettingFindsRecordsThatListNoTurns(t *testing.T) {
	h := start(t, memory.Config{})
	drawn := func(id, text string) memory.Item {
		return memory.Item{ID: id, Kind: memory.Observation, Source: "reducer", ConversationID: "c", MessageID: "2", Content: text}
	}
	h.add(said("c", "1", "The locker word is marmot."), said("c", "2", "I row."), said("d", "3", "A marmot has a word for its locker."))
	h.add(drawn("quotes", "Their locker word: marmot"), drawn("other", "Rows on the river"))
	h.note(memory.Note{Kind: memory.OpenLoop, Source: "reducer", ConversationID: "c", Summary: "Change the locker word"})

	h.NoError(h.Forget(h.ctx, scope, "1"))
	h.Len(h.items(), 3)
	h.Equal("other", h.items()[2].ID)
	h.Empty(h.notes())
}

func TestUpdateForgetsTheOldText(t *testing.T) {
	model := &scribe{}
	h := start(t, memory.Config{Model: model})
	h.reduceWith(model, `{"archiveObservations": [{"content": "The word is marmot."}]}`, said("c", "1", "It is marmot."))
	item, err := h.Update(h.ctx, scope, "1", "It is a secret.")
	h.NoError(err)
	h.False(item.Reduced)
	h.NotContains(h.export(), "marmot")
}

func TestAReplyThatMayQuoteTheForgottenIsDropped(t *testing.T) {
	model := &scribe{}
	h := start(t, memory.Config{Model: model})
	h.reduceWith(model, `{"openLoops": [{"action": "create", "summary": "Change the word marmot"}]}`, said("a", "1", "It is marmot."))
	model.during = func() { h.NoError(h.Forget(h.ctx, scope, "1")) }
	h.reduceWith(model, `{"archiveObservations": [{"content": "Still marmot."}]}`, said("b", "2", "Hello again."))
	h.NotContains(h.export(), "marmot")
	h.Empty(h.dirty())
}

func TestForgettingRedactsCopiesAndCanBeRepeated(t *testing.T) {
	var copied string
	failure := errors.New("the disk is full")
	h := start(t, memory.Config{OnForget: func(_ context.Context, _ string, redact func(string) string) error {
		if failure == nil {
			copied = redact(copied)
		}
		return failure
	}})
	secret := memory.Item{ID: "1", Kind: memory.Episode, Title: "The <vault>", ConversationTitle: "Keys", Speaker: "Ana"}
	secret.Content = strings.Repeat("Nothing. ", 40) + "The vault\nword is [marmot]." + strings.Repeat(" Nothing.", 40)
	h.add(secret, fact("2", "The vault is green"))
	h.note(memory.Note{ID: "n", Kind: memory.OpenLoop, Summary: "Change marmot", DueAt: epoch.Add(day)})
	m, err := h.Inject(h.ctx, memory.Prompt{Scope: scope, Message: llm.User("Remember the vault word?\n- Change marmot")})
	h.NoError(err)
	copied = m.Text()
	h.Equal(3, strings.Count(copied, "marmot"))

	_, err = h.ForgetIDs(h.ctx, scope, "1", "n")
	h.ErrorIs(err, failure)
	failure = nil
	_, err = h.ForgetIDs(h.ctx, scope, "1", "n", "unknown")
	h.ErrorIs(err, store.ErrNotFound)
	n, err := h.ForgetIDs(h.ctx, scope, "1", "n")
	h.NoError(err)
	h.Equal(2, n)
	h.Equal(2, strings.Count(copied, "- (forgotten)\n"))
	h.Equal(1, strings.Count(copied, "marmot"), "only memory's own blocks are changed")
	h.Contains(copied, "The vault is green")
}

func TestExportKeepsWhatWasReducedAndDrawn(t *testing.T) {
	model := &scribe{}
	from, to := start(t, memory.Config{Model: model}), start(t, memory.Config{})
	evening := said("a", "1", "It is marmot.")
	evening.CreatedAt = time.Date(2026, 3, 1, 21, 30, 0, 0, time.FixedZone("", -8*3600))
	from.reduceWith(model, `{"archiveObservations": [{"content": "A rodent."}], "openLoops": [{"summary": "One"}, {"summary": "Two"}]}`, evening)
	from.NoError(from.Resolve(from.ctx, scope, from.notes()[0].ID))
	from.add(said("b", "2", "Unread."))

	_, err := to.load(from.export())
	to.NoError(err)
	to.Equal(from.export(), to.export())
	to.Contains(to.export(), "21:30:00-08:00")
	to.Equal([]string{"b"}, to.dirty())
	to.NoError(to.Forget(to.ctx, scope, "1"))
	to.Equal(1, strings.Count(to.export(), "\n"))
}
