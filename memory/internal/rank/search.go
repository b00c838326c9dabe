package rank

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/steward/steward/memory/index"
)

// minCandidates is how many chunks reach the second pass, at least.
const minCandidates = 128

// Match is a chunk that may answer a query.
type Match struct {
	Seq   uint32
	Score float64
	Fit   Fit
	// Direct says that the chunk itself is about the query, or answers a turn
	// that is. Others only stand near one.
	Direct bool
	Own    bool // It has a word of the query's topic itself.

	signals signals
}

// Result is the outcome of a search.
type Result struct {
	Matches []Match            // Best first; among equals, newest first.
	Dated   bool               // The query names a date.
	More    bool               // A search that wants more may find more.
	Terms   map[string]float64 // What each of the query's terms is worth.
}

// Search ranks the chunks of a scope. It returns more than want matches if it
// has them. Dates such as "yesterday" count from now, which is in the asker's zone.
func Search(ctx context.Context, r index.Reader, scope, text string, want int, now time.Time) (Result, error) {
	q := parse(text, now)
	if len(q.terms) == 0 {
		return Result{}, nil
	}
	if err := q.load(ctx, r, scope); err != nil {
		return Result{}, err
	}
	most := max(minCandidates, 3*want)
	candidates := q.sweep(most)
	if len(candidates) == 0 {
		return Result{}, nil
	}

	var numbers []uint32
	for _, seq := range candidates {
		numbers = append(numbers, (seq-min(seq, reach))/index.PageSize, (seq+reach)/index.PageSize)
	}
	slices.Sort(numbers)
	pages, err := r.Traits(ctx, scope, slices.Compact(numbers))
	if err != nil {
		return Result{}, err
	}
	res := Result{Matches: make([]Match, 0, len(candidates)), Terms: map[string]float64{}}
	res.Dated = q.aboutDay || q.period.days > 0 && !q.period.doubtful
	res.More = len(candidates) == most
	for _, seq := range candidates {
		w := surroundings(pages, seq)
		if m, ok := q.score(&w); ok {
			res.Matches = append(res.Matches, m)
		}
	}
	slices.SortFunc(res.Matches, func(a, b Match) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.Seq, a.Seq)) })
	for _, t := range q.terms {
		res.Terms[t.text] = t.weight
		for _, stem := range t.stems {
			res.Terms[stem] = t.weight
		}
	}
	return res, nil
}
