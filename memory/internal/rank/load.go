package rank

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/steward/steward/memory/index"
	"github.com/steward/steward/memory/internal/words"
)

// request gathers the terms to read, each once.
type request struct {
	index.Lookup
	positions map[string]int
	found     index.Found
}

func (r *request) want(terms ...string) {
	for _, term := range terms {
		if _, wanted := r.positions[term]; !wanted && term != "" {
			r.positions[term] = len(r.Read)
			r.Read = append(r.Read, term)
		}
	}
}

// postings returns the chunks that have any of the terms, once the request is answered.
func (r *request) postings(terms ...string) (list []index.Posting) {
	for _, term := range terms {
		if at, wanted := r.positions[term]; wanted {
			list = union(list, r.found.Lists[at])
		}
	}
	return list
}

// union merges two lists. For a chunk that is in both it keeps the posting of a.
func union(a, b []index.Posting) []index.Posting {
	if len(a) == 0 {
		return b
	}
	if len(b) == 0 {
		return a
	}
	both := make([]index.Posting, 0, len(a)+len(b))
	for _, p := range a {
		for len(b) > 0 && b[0].Seq <= p.Seq {
			if b[0].Seq < p.Seq {
				both = append(both, b[0])
			}
			b = b[1:]
		}
		both = append(both, p)
	}
	return append(both, b...)
}

// kin returns the terms of the words that start as t does, and of the instances of the category that it names.
func (q *query) kin(t *term) (related, instances string) {
	if t.minor {
		return "", ""
	}
	if category := words.Category(t.text); category != "" && !q.foreign {
		instances = categoryMark + category
	}
	return prefix(t.text), instances
}

// load reads the query's part of the index, which for most queries takes one call.
func (q *query) load(ctx context.Context, r index.Reader, scope string) error {
	if len(q.terms) > maxTerms {
		if err := q.narrow(ctx, r, scope); err != nil {
			return err
		}
	}

	req := request{positions: map[string]int{}}
	req.want(q.period.terms()...)
	days := len(req.Read)
	stemmed := false
	for i := range q.terms {
		t := &q.terms[i]
		req.Count = append(req.Count, speakerMark+t.text)
		req.want(t.text, t.short)
		req.want(t.stems...)
		req.want(q.kin(t))
		stemmed = stemmed || len(t.stems) > 0
	}
	if stemmed && !q.foreign {
		req.Count = append(req.Count, foreignTerm)
	}
	var err error
	req.found, err = r.Find(ctx, scope, req.Lookup)
	if err != nil {
		return err
	}

	// A word that may be English keeps to its English forms, unless it has none or the archive has other languages.
	foreign := q.foreign || stemmed && req.found.Counts[len(q.terms)] > 0
	var speakers index.Lookup
	for i := range q.terms {
		t := &q.terms[i]
		t.postings = req.postings(t.text, t.short)
		t.name = req.found.Counts[i] > 0
		if t.name {
			speakers.Read = append(speakers.Read, req.Count[i])
		} else {
			if foreign || len(t.postings) == 0 {
				t.postings = union(t.postings, req.postings(t.stems...))
			}
			related, instances := q.kin(t)
			t.related, t.instances = req.postings(related), req.postings(instances)
		}
		t.chunks = len(t.postings)
	}
	if err := q.respell(ctx, r, scope); err != nil {
		return err
	}
	q.chunks, q.origins = req.found.Chunks, req.found.Lists[:days]
	q.weigh(req.found.Postings)

	if q.topic == 0 && days == 0 && len(speakers.Read) > 0 { // "What did Ana say?"
		found, err := r.Find(ctx, scope, speakers)
		q.origins = found.Lists
		return err
	}
	return nil
}

// narrow keeps the rarest terms of a long query. Those that go still count towards its topic.
func (q *query) narrow(ctx context.Context, r index.Reader, scope string) error {
	var terms []string
	for _, t := range q.terms {
		terms = append(append(terms, t.text), t.stems...)
	}
	slices.Sort(terms)
	terms = slices.Compact(terms)
	found, err := r.Find(ctx, scope, index.Lookup{Count: terms})
	if err != nil {
		return err
	}
	q.chunks = found.Chunks
	for i := range q.terms {
		t := &q.terms[i]
		for _, form := range append([]string{t.text}, t.stems...) {
			at, _ := slices.BinarySearch(terms, form)
			t.chunks = max(t.chunks, found.Counts[at])
		}
	}
	unknownLast := func(t term) int { return cmp.Or(t.chunks, math.MaxInt) }
	slices.SortStableFunc(q.terms, func(a, b term) int { return cmp.Compare(unknownLast(a), unknownLast(b)) })
	for _, t := range q.terms[maxTerms:] {
		q.topic += q.rarity(t.chunks) * is(t.topical())
	}
	q.terms = q.terms[:maxTerms]
	return nil
}
