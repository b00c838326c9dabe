package rank

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture"
	"github.com/steward/steward/memory/index"
)

var refit = flag.Bool("fit", false, "fit the ranking weights, and report how they do on conversations left out")

// table reads one index, whatever the scope.
type table struct{ index.Table }

func (t *table) Find(_ context.Context, _ string, l index.Lookup) (index.Found, error) {
	return t.Table.Find(l), nil
}

func (t *table) Traits(_ context.Context, _ string, pages []uint32) (map[uint32]*index.Page, error) {
	return t.Table.Traits(pages), nil
}

// sample is a question's candidates and its evidence.
type sample struct {
	matches  []Match
	evidence []uint32
}

func readLines[T any](t *testing.T, path string) (lines []T) {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		var v T
		require.NoError(t, json.Unmarshal([]byte(line), &v))
		lines = append(lines, v)
	}
	return lines
}

type turn struct {
	ID, Speaker, Content string
	Thread               string    `json:"conversation_id"`
	At                   time.Time `json:"created_at"`
}

type inquiry struct {
	Question string
	Evidence []string
}

type dialogue struct {
	turns     []turn
	questions []inquiry
}

// dialogues reads the LoCoMo conversations.
func dialogues(t *testing.T) (all []dialogue) {
	files, err := filepath.Glob(filepath.Join(fixture.Shared(t, "data/memory"), "*.turns.jsonl"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		all = append(all, dialogue{readLines[turn](t, file), readLines[inquiry](t, strings.Replace(file, ".turns.", ".questions.", 1))})
	}
	return all
}

// samples returns the questions of each conversation, as it is and roughened.
func samples(t *testing.T) (clean, rough [][]sample) {
	for _, d := range dialogues(t) {
		clean = append(clean, ask(t, d))
		rough = append(rough, ask(t, roughen(d)))
	}
	return clean, rough
}

func ask(t *testing.T, d dialogue) (group []sample) {
	var archive table
	seqs := map[string]uint32{}
	for i, turn := range d.turns {
		seqs[turn.ID] = uint32(i)
		entry, _ := Entry(Doc{Text: turn.Content, Speaker: turn.Speaker, Thread: turn.Thread, Time: turn.At})
		archive.Add(uint32(i), entry)
	}
	for _, q := range d.questions {
		res, err := Search(t.Context(), &archive, "", q.Question, 10, date(2026, 1, 1))
		require.NoError(t, err)
		s := sample{matches: res.Matches}
		for _, id := range q.Evidence {
			s.evidence = append(s.evidence, seqs[id])
		}
		group = append(group, s)
	}
	return group
}

// measure returns the sums of recall@10 and hit@3.
func measure(samples []sample, w signals) (recall, hits float64) {
	for _, s := range samples {
		ranked := slices.Clone(s.matches)
		slices.SortStableFunc(ranked, func(a, b Match) int { return cmp.Compare(b.signals.dot(&w), a.signals.dot(&w)) })
		hit := false
		for i, m := range ranked[:min(10, len(ranked))] {
			if slices.Contains(s.evidence, m.Seq) {
				recall += 1 / float64(len(s.evidence))
				hit = hit || i < 3
			}
		}
		hits += is(hit)
	}
	return recall, hits
}

// train maximizes the chance that a softmax over a question's candidates picks
// evidence. The penalty draws the weights towards plain BM25, and
// away from the short turns that real chats have more of than these.
func train(samples []sample) signals {
	const steps, rate, momentum, penalty = 100, 1.0, 0.9, 0.001
	prior := signals{ownTerms: 6, length: 0.5, substance: 1}
	w, velocity := prior, signals{}
	for range steps {
		var gradient signals
		for _, s := range samples {
			var expected, wanted signals
			var total, found, mass float64
			for i := range s.matches {
				m := &s.matches[i]
				p, relevant := math.Exp(m.signals.dot(&w)), is(slices.Contains(s.evidence, m.Seq))
				total, found, mass = total+p, found+relevant, mass+relevant*p
				for j, v := range &m.signals {
					expected[j] += p * v
					wanted[j] += relevant * p * v
				}
			}
			for j := 0; found > 0 && j < signalCount; j++ {
				gradient[j] += (expected[j]/total - wanted[j]/mass) * found / float64(len(s.evidence))
			}
		}
		for j := range w {
			velocity[j] = momentum*velocity[j] - rate*(gradient[j]/float64(len(samples))+penalty*(w[j]-prior[j]))
			w[j] += velocity[j]
		}
	}
	return w
}

// percents returns recall@10 and hit@3.
func percents(groups [][]sample, w signals) (recall, hits float64) {
	all := slices.Concat(groups...)
	recall, hits = measure(all, w)
	return 100 * recall / float64(len(all)), 100 * hits / float64(len(all))
}

// leftOut measures each conversation with weights that were fitted on both forms
// of the others. It returns recall@10 and hit@3 of the clean form, then of the rough.
func leftOut(clean, rough [][]sample) (results [4]float64) {
	percent := 100 / float64(len(slices.Concat(clean...)))
	for out := range clean {
		var others []sample
		for i := range clean {
			if i != out {
				others = slices.Concat(others, clean[i], clean[i], rough[i]) // The rough form's labels are derived, and count half.
			}
		}
		w := train(others)
		for i, group := range [][]sample{clean[out], rough[out]} {
			recall, hits := measure(group, w)
			results[2*i] += recall * percent
			results[2*i+1] += hits * percent
		}
	}
	return results
}

func TestRecallOnLoCoMo(t *testing.T) {
	clean, rough := samples(t)
	recall, hits := percents(clean, weights)
	assert.GreaterOrEqual(t, recall, 82.0)
	assert.GreaterOrEqual(t, hits, 77.0)
	recall, _ = percents(rough, weights)
	assert.GreaterOrEqual(t, recall, 75.0, "roughened")
}

func TestFit(t *testing.T) {
	if !*refit {
		t.Skip("pass -fit")
	}
	clean, rough := samples(t)
	results := leftOut(clean, rough)
	t.Logf("each conversation left out: recall@10 and hit@3 %.1f, roughened %.1f", results[:2], results[2:])
	assert.GreaterOrEqual(t, results[0], 80.0)
	t.Logf("weights fitted on all: %.1f", train(slices.Concat(slices.Concat(clean, clean, rough)...)))
}
