package memory_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/tool"
)

func saidAt(id, text string, at time.Time) memory.Item {
	item := said(id, id, text)
	item.CreatedAt = at
	return item
}

func TestARepeatHasItsLatestDate(t *testing.T) {
	const one, two, question = "The gate code is 1111.", "The gate code is 2222.", "What is the gate code?"
	for name, c := range map[string]struct {
		ago  [3]time.Duration
		want string
	}{
		"over months":        {[3]time.Duration{120 * day, 60 * day, 2 * day}, "1111. [user, 2026-02-28] (latest)\n- " + two + " [user, 2026-01-01]\n"},
		"stored out of turn": {[3]time.Duration{2 * day, 60 * day, 120 * day}, "1111. [user, 2026-02-28] (latest)\n- " + two + " [user, 2026-01-01]\n"},
		"within an hour":     {[3]time.Duration{50 * time.Minute, 30 * time.Minute, 10 * time.Minute}, "1111. [user, 2026-03-02 11:50] (latest)\n- " + two + " [user, 2026-03-02 11:30]\n"},
		"at once":            {[3]time.Duration{}, "1111. [user, 2026-03-02] (latest)\n- " + two + " [user, 2026-03-02]\n"},
	} {
		h := start(t, memory.Config{})
		h.add(saidAt("a", one, epoch.Add(-c.ago[0])), saidAt("b", two, epoch.Add(-c.ago[1])), saidAt("c", one, epoch.Add(-c.ago[2])))
		h.Equal("<supporting_recall>\n- The gate code is "+c.want+"</supporting_recall>", h.recall(question).Text, name)
		h.Len(h.search("gate code"), 2, name)
	}
}

func TestAFactThatIsSavedAgainIsCurrentAgain(t *testing.T) {
	h := start(t, memory.Config{})
	for _, code := range []string{"1111", "2222", "1111"} {
		h.clock.Advance(day)
		input := `{"kind": "decision", "subject": "gate code", "statement": "It is ` + code + `"}`
		_, err := h.Tools().Dispatch(h.ctx, tool.Call{Scope: scope, Name: "memory_save", Input: json.RawMessage(input)})
		h.NoError(err)
		_, err = h.Add(h.ctx, scope, memory.Item{Content: "The door number is " + code})
		h.NoError(err)
	}
	h.Contains(h.recall("What is the gate code?").Text, "1111 [2026-03-05] (latest)")
	h.Contains(h.recall("What is the door number?").Text, "1111 [2026-03-05] (latest)")
}

func TestADailyRepeatHidesNothing(t *testing.T) {
	h := start(t, memory.Config{})
	h.add(saidAt("once", "Somebody tripped over the cable during the backup and it stopped.", epoch.Add(-500*day)))
	for i := range 400 {
		h.add(saidAt(fmt.Sprint(i), "Backup done.", epoch.Add(time.Duration(i-400)*day)))
	}
	h.ElementsMatch([]string{"399", "once"}, h.search("backup"))
	h.Equal([]string{"397"}, ids(h.recall("What happened 3 days ago?").Bullets))
}

func TestDaysAreTheSpeakersAndYesterdayIsTheAskers(t *testing.T) {
	west, east := time.FixedZone("", -8*3600), time.FixedZone("", 14*3600)
	h := start(t, memory.Config{}) // It is noon of 2 March in UTC, and 3 March in the far east.
	h.add(
		saidAt("evening", "Restarted the relay.", time.Date(2026, 3, 1, 21, 30, 0, 0, west)),
		saidAt("no zone", "Oiled the chain.", time.Date(2026, 3, 2, 3, 0, 0, 0, time.UTC)),
	)
	for zone, want := range map[*time.Location][]string{time.UTC: {"evening"}, west: {"evening", "no zone"}, east: {"no zone"}} {
		r, err := h.In(zone).Recall(h.ctx, scope, "What happened yesterday?")
		h.NoError(err)
		h.ElementsMatch(want, ids(r.Bullets))

		r, err = h.In(zone).Recall(h.ctx, scope, "Remember the relay?")
		h.NoError(err)
		h.Contains(r.Text, "[user, 2026-03-01]")
	}
}

func TestAQuestionAboutADayRecallsThatDay(t *testing.T) {
	h := start(t, memory.Config{})
	h.add(saidAt("9", "Oiled the chain.", epoch.Add(-9*day)), saidAt("4", "Collected the passport.", epoch.Add(-4*day)), saidAt("3", "Baked.", epoch.Add(-3*day)))
	for _, question := range []string{
		"what did I do 4 days ago", "What happened on Thursday?", "What did we discuss last Thursday?", "What did I work on four days ago?", "February 26?",
		"Was ist vor vier Tagen passiert?", "¿Qué pasó el jueves?", "Qu'est-ce que j'ai fait il y a 4 jours ?", "Cosa è successo giovedì scorso?",
		"O que aconteceu há 4 dias?", "Wat is er donderdag gebeurd?", "Что было в четверг?", "Dört gün önce ne oldu?", "4天前发生了什么",
	} {
		h.Equal([]string{"4"}, ids(h.recall(question).Bullets), question)
		h.Equal("4", h.search(question)[0], question)
	}
	for _, message := range []string{"Book a table for Thursday", "Who won the match 4 days ago?", "What happened yesterday?", "What is on next Thursday?"} {
		h.Empty(h.recall(message).Text, message)
	}
}

func TestADayMayBeWhatAMessageIsAbout(t *testing.T) {
	h := start(t, memory.Config{})
	h.add(fact("dentist", "The dentist is on Friday"), fact("old", "The wifi password is hunter2"))
	h.add(fact("new", "We changed the wifi password to swordfish, since the neighbours got in"))
	h.Equal([]string{"dentist"}, ids(h.recall("What do I have on Friday?").Bullets))
	h.Empty(h.recall("What should I do today?").Text)
	h.Len(h.recall("What did we do today?").Bullets, 3)
	h.Contains(h.recall("What is the wifi password?").Text, "got in [2026-03-02] (latest)")
}
