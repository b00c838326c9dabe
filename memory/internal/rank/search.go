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
	candidates := q.sweep(max(minCandidates, 3*want))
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
	for _, seq := range candidates {
		if m, ok := q.score(surroundings(pages, seq)); ok {
			res.Matches = append(res.Matches, m)
		}
	}
	slices.SortFunc(res.Matches, func(a, b Match) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.Seq, a.Seq)) })
	for _, t := range q.terms {
		res.Terms[t.text] = t.weight
	}
	return res, nil
}
