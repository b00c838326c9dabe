package rank

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/steward/steward/memory/index"
)

// minCandidates is how many chunks reach the second pass, at least.
const minCandidates = 100

// Match is a chunk that may answer a query.
type Match struct {
	Seq   uint32
	Score float64
	Fit   Fit
	// Direct says that the chunk itself is about the query, or answers a turn
	// that is. Others only stand near one.
	Direct bool

	signals signals
}

// Result is the outcome of a search.
type Result struct {
	Matches []Match            // Best first; among equals, newest first.
	Terms   map[string]float64 // What each of the query's terms is worth.
}

// Search ranks the chunks of a scope. It returns more than want matches if it
// has them. Dates such as "yesterday" count from now.
func Search(ctx context.Context, r index.Reader, scope, text string, want int, now time.Time) (Result, error) {
	q := parse(text, now)
	if len(q.terms) == 0 {
		return Result{}, nil
	}
	if err := q.load(ctx, r, scope); err != nil {
		return Result{}, err
	}
	candidates := best(q.sweep(), max(minCandidates, 3*want))
	if len(candidates) == 0 {
		return Result{}, nil
	}

	var numbers []uint32
	for _, c := range candidates {
		numbers = append(numbers, (c.seq-min(c.seq, reach))/index.PageSize, (c.seq+reach)/index.PageSize)
	}
	slices.Sort(numbers)
	pages, err := r.Traits(ctx, scope, slices.Compact(numbers))
	if err != nil {
		return Result{}, err
	}
	res := Result{Matches: make([]Match, 0, len(candidates)), Terms: map[string]float64{}}
	for _, c := range candidates {
		if m, ok := q.score(surroundings(pages, c.seq)); ok {
			res.Matches = append(res.Matches, m)
		}
	}
	slices.SortFunc(res.Matches, func(a, b Match) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.Seq, a.Seq)) })
	for _, t := range q.terms {
		res.Terms[t.text] = t.weight
	}
	return res, nil
}

// sweep is the first pass. It returns a rough score for every chunk, taking
// those that were written one after another to be neighbours.
func (q *query) sweep() []float32 {
	lists := slices.Clone(q.origins)
	for _, t := range q.terms {
		lists = append(lists, t.postings, t.instances)
	}
	var last uint32
	for _, list := range lists {
		if len(list) > 0 {
			last = max(last, list[len(list)-1].Seq)
		}
	}
	const margin = 2
	scores := make([]float32, int(last)+1+2*margin)

	var own [256]float32
	for speaker := range own {
		own[speaker] = 1
	}
	for _, speaker := range q.speakers {
		own[speaker] = 1.5
	}
	for _, t := range q.terms {
		for _, p := range t.postings {
			s := float32(t.weight * q.saturation[p.Weight&0xff])
			around := scores[p.Seq:][:2*margin+1]
			around[0] += 0.2 * s
			around[1] += 0.2 * s
			around[2] += own[p.Weight>>8] * s
			around[3] += 0.5 * s
			around[4] += 0.3 * s
		}
		s := float32(0.6 * q.rarity(len(t.instances)))
		for _, p := range t.instances {
			scores[p.Seq+margin] += own[p.Weight>>8] * s
		}
	}
	var selected int
	for _, list := range q.origins {
		selected += len(list)
	}
	bonus := float32(q.rarity(selected))
	for _, list := range q.origins {
		for _, p := range list {
			scores[p.Seq+margin] += own[p.Weight>>8] * bonus
		}
	}
	return scores[margin:]
}

type candidate struct {
	seq   uint32
	score float32
}

// best returns the n chunks with the highest scores above zero, preferring new ones.
func best(scores []float32, n int) []candidate {
	kept := make([]candidate, 0, 2*n)
	var floor float32
	trim := func() {
		slices.SortFunc(kept, func(a, b candidate) int {
			if a.score != b.score {
				return cmp.Compare(b.score, a.score)
			}
			return cmp.Compare(b.seq, a.seq)
		})
		if len(kept) > n {
			kept, floor = kept[:n], kept[n-1].score
		}
	}
	for seq, score := range slices.Backward(scores) {
		if score > floor {
			if kept = append(kept, candidate{uint32(seq), score}); len(kept) == cap(kept) { //nolint:gosec // It came from a uint32.
				trim()
			}
		}
	}
	trim()
	return kept
}
