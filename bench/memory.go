package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/storage/sqlite"
)

// dialogue is one LoCoMo conversation.
type dialogue struct {
	name      string
	turns     []memory.Item
	questions []question
}

type question struct {
	Question string
	Evidence []string
}

// dialogues reads the conversations, and reports it if there are none.
func (b *bench) dialogues() (dialogues []dialogue) {
	dir := filepath.Join(b.shared, "data", "memory")
	for _, file := range must(filepath.Glob(filepath.Join(dir, "*.turns.jsonl"))) {
		base := strings.TrimSuffix(file, ".turns.jsonl")
		dialogues = append(dialogues, dialogue{filepath.Base(base), jsonLines[memory.Item](file), jsonLines[question](base + ".questions.jsonl")})
	}
	if len(dialogues) == 0 {
		b.report("Conversations", "none in "+dir+"; pass -shared", "", false)
	}
	return dialogues
}

func benchMemory(b *bench) {
	dialogues := b.dialogues()
	if len(dialogues) == 0 {
		return
	}
	if !b.haveFTS() {
		b.report("The FTS5 peer", "not built in; run `go run -tags sqlite_fts5 . memory`", "", false)
	}
	unrelated := strings.Split(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(b.shared, "data", "memory", "unrelated-prompts.txt"))))), "\n")
	b.memoryQuality(dialogues, unrelated)
	b.memoryLanguages(dialogues[0])
	b.memorySpeed(dialogues)
}

func jsonLines[T any](path string) (values []T) {
	for line := range bytes.Lines(must(os.ReadFile(path))) {
		var v T
		check(json.Unmarshal(line, &v))
		values = append(values, v)
	}
	return values
}

// archive is a memory on SQLite.
type archive struct {
	*memory.Service
	db *sqlite.DB
}

func (b *bench) openArchive(file string) archive {
	db := must(sqlite.Open(b.ctx, b.path(file)))
	return archive{must(memory.New(memory.Config{Stores: db.Stores().Memory})), db}
}

// tally sums recall@10 and hit@3 over questions.
type tally struct{ recall, hits float64 }

func (t *tally) add(ranked, evidence []string) {
	hit := 0.0
	for i, id := range ranked {
		if slices.Contains(evidence, id) {
			if t.recall += 1 / float64(len(evidence)); i < 3 {
				hit = 1
			}
		}
	}
	t.hits += hit
}

func percent(part, whole float64) string { return fmt.Sprintf("%.1f%%", 100*part/whole) }

func (b *bench) reportQuality(ours tally, questions float64) {
	b.report(fmt.Sprintf("Recall@10 on %.0f questions", questions), percent(ours.recall, questions), "≥ 82%", ours.recall >= 0.82*questions)
	b.report("Hit@3", percent(ours.hits, questions), "≥ 77%", ours.hits >= 0.77*questions)
}

func idsOf(hits []memory.Hit) (ids []string) {
	for _, h := range hits {
		ids = append(ids, h.ID)
	}
	return ids
}

func (b *bench) memoryQuality(dialogues []dialogue, unrelated []string) {
	m := b.openArchive("quality.db")
	defer m.db.Close()
	var ours, bullets, theirs tally
	var questions, injected, prompts, intruded float64
	for _, d := range dialogues {
		must(m.Add(b.ctx, d.name, d.turns...))
		for _, q := range d.questions {
			questions++
			ours.add(idsOf(must(m.Search(b.ctx, d.name, q.Question, 10))), q.Evidence)
			recall := must(m.Recall(b.ctx, d.name, q.Question))
			if bullets.add(idsOf(recall.Bullets), q.Evidence); recall.Text != "" {
				injected++
			}
		}
		for _, prompt := range unrelated {
			if prompts++; must(m.Recall(b.ctx, d.name, prompt)).Text != "" {
				intruded++
			}
		}
		if b.haveFTS() {
			peer := b.openFTS(d.name + ".fts")
			peer.add(d.turns)
			for _, q := range d.questions {
				theirs.add(peer.search(q.Question), q.Evidence)
			}
			check(peer.db.Close())
		}
	}

	b.reportQuality(ours, questions)
	if b.haveFTS() {
		b.report("FTS5's recall@10 and hit@3", percent(theirs.recall, questions)+", "+percent(theirs.hits, questions), "", false)
	}
	b.report("Questions for which the gate injects", percent(injected, questions), "≥ 90%", injected >= 0.9*questions)
	b.report("Questions with evidence among the injected bullets", percent(bullets.hits, questions), "", false)
	b.report("Unrelated prompts for which it injects", percent(intruded, prompts), "< 2%", intruded < 0.02*prompts)
}
