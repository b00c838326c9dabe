package main

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/memory"
)

//go:embed testdata/languages.txt
var languagesText string

// language is the model-written statements and questions of one language.
type language struct {
	dialogue
	unrelated []string
}

func languages() (all []language) {
	for _, paragraph := range strings.Split(strings.TrimSpace(languagesText), "\n\n")[1:] {
		lines := strings.Split(paragraph, "\n")
		l := language{dialogue: dialogue{name: lines[0]}}
		for i, line := range lines[1:] {
			statement, asked, _ := strings.Cut(line, "| ")
			if statement == "" {
				l.unrelated = append(l.unrelated, asked)
				continue
			}
			id := fmt.Sprint(l.name, i)
			l.turns = append(l.turns, memory.Item{ID: id, Kind: memory.Observation, Content: statement})
			l.questions = append(l.questions, question{asked, []string{id}})
		}
		all = append(all, l)
	}
	return all
}

// memoryLanguages puts all the languages in one scope, with an English conversation.
func (b *bench) memoryLanguages(english dialogue) {
	const scope = "mixed"
	all, items := languages(), english.turns
	for _, l := range all {
		items = slices.Concat(items, l.turns)
	}
	m := b.openArchive("languages.db")
	defer m.db.Close()
	must(m.Add(b.ctx, scope, items...))

	var peers []fts
	if b.haveFTS() {
		for i, tokenizer := range []string{"unicode61 remove_diacritics 2", "porter unicode61 remove_diacritics 2", "trigram remove_diacritics 1"} {
			peer := b.openFTSWith(fmt.Sprint("languages", i, ".fts"), tokenizer)
			defer peer.db.Close()
			peer.add(items)
			peers = append(peers, peer)
		}
	}

	var questions, first, theirFirst, recalled, prompts, intruded int
	for _, l := range all {
		ours := firstHits(l, func(q string) []string { return idsOf(must(m.Search(b.ctx, scope, q, 10))) })
		theirs := 0
		for _, peer := range peers {
			theirs = max(theirs, firstHits(l, peer.search))
		}
		b.report(l.name+": answer first, and with FTS5's best tokenizer", fmt.Sprintf("%d and %d of %d", ours, theirs, len(l.questions)), "", false)
		questions, first, theirFirst = questions+len(l.questions), first+ours, theirFirst+theirs

		for _, q := range l.questions {
			if slices.Contains(idsOf(must(m.Recall(b.ctx, scope, q.Question)).Bullets), q.Evidence[0]) {
				recalled++
			}
		}
		for _, prompt := range l.unrelated {
			prompts++
			if must(m.Recall(b.ctx, scope, prompt)).Text != "" {
				intruded++
			}
		}
	}
	b.report("Eight languages: answer first, and with FTS5", fmt.Sprintf("%d and %d of %d", first, theirFirst, questions), "", false)
	b.report("Eight languages: answer among the injected bullets", fmt.Sprintf("%d of %d", recalled, questions), "", false)
	b.report("Eight languages: unrelated prompts for which it injects", fmt.Sprintf("%d of %d", intruded, prompts), "", false)
}

func firstHits(l language, search func(string) []string) (n int) {
	for _, q := range l.questions {
		if ids := search(q.Question); len(ids) > 0 && ids[0] == q.Evidence[0] {
			n++
		}
	}
	return n
}
