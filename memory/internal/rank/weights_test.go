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

// samples returns the questions of each LoCoMo conversation.
func samples(t *testing.T) (all [][]sample) {
	files, err := filepath.Glob(filepath.Join(fixture.Shared(t, "data/memory"), "*.turns.jsonl"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		var archive table
		seqs := map[string]uint32{}
		for i, turn := range readLines[struct {
			ID, Speaker, Content string
			Thread               string    `json:"conversation_id"`
			At                   time.Time `json:"created_at"`
		}](t, file) {
			seqs[turn.ID] = uint32(i)
			archive.Add(uint32(i), Entry(Doc{Text: turn.Content, Speaker: turn.Speaker, Thread: turn.Thread, Time: turn.At}))
		}
		var group []sample
		for _, q := range readLines[struct {
			Question string
			Evidence []string
		}](t, strings.Replace(file, ".turns.", ".questions.", 1)) {
			res, err := Search(t.Context(), &archive, "", q.Question, 10, date(2026, 1, 1))
			require.NoError(t, err)
			s := sample{matches: res.Matches}
			for _, id := range q.Evidence {
				s.evidence = append(s.evidence, seqs[id])
			}
			group = append(group, s)
		}
		all = append(all, group)
	}
	return all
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
	const steps, rate, momentum, penalty = 200, 0.5, 0.9, 0.001
	prior := signals{ownTerms: 6, length: 2}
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

func TestRecallOnLoCoMo(t *testing.T) {
	all := slices.Concat(samples(t)...)
	recall, hits := measure(all, weights)
	assert.GreaterOrEqual(t, recall/float64(len(all)), 0.82)
	assert.GreaterOrEqual(t, hits/float64(len(all)), 0.77)
}

func TestFit(t *testing.T) {
	if !*refit {
		t.Skip("pass -fit")
	}
	groups := samples(t)
	all := slices.Concat(groups...)
	percent := 100 / float64(len(all))
	var recall, hits float64
	for i, out := range groups {
		r, h := measure(out, train(slices.Concat(slices.Concat(groups[:i]...), slices.Concat(groups[i+1:]...))))
		recall, hits = recall+r, hits+h
	}
	t.Logf("each conversation left out: recall@10 %.1f, hit@3 %.1f", recall*percent, hits*percent)
	assert.GreaterOrEqual(t, recall*percent, 80.0)

	w := train(all)
	recall, hits = measure(all, w)
	t.Logf("fitted on all: recall@10 %.1f, hit@3 %.1f, weights %.1f", recall*percent, hits*percent, w)
}
