package rank

import (
	"context"
	"slices"
	"strings"

	"github.com/steward/steward/memory/index"
)

const (
	minRespelt = 6 // Shorter words are too often one letter from another.
	maxRespelt = 16
)

// respell gives a query that would find nothing, since the archive has none of
// its one or two words, the commonest words that are one typing error away. It
// takes hundreds of lookups, and gains nothing for a query that finds something.
func (q *query) respell(ctx context.Context, r index.Reader, scope string) error {
	var unknown []*term
	for i := range q.terms {
		t := &q.terms[i]
		if !t.topical() {
			continue
		}
		if t.chunks > 0 || len(t.instances) > 0 {
			return nil
		}
		unknown = append(unknown, t)
	}
	if len(unknown) > 2 {
		return nil
	}

	for _, t := range unknown {
		if len(t.text) < minRespelt || len(t.text) > maxRespelt || strings.Trim(t.text, alphabet) != "" {
			continue
		}
		spellings := oneErrorFrom(t.text)
		found, err := r.Find(ctx, scope, index.Lookup{Count: spellings})
		if err != nil {
			return err
		}
		most := slices.Max(found.Counts)
		if most == 0 {
			continue
		}
		t.text = spellings[slices.Index(found.Counts, most)]
		found, err = r.Find(ctx, scope, index.Lookup{Read: []string{t.text}})
		if err != nil {
			return err
		}
		t.postings = found.Lists[0]
		t.chunks = len(t.postings)
	}
	return nil
}

const alphabet = "abcdefghijklmnopqrstuvwxyz"

// oneErrorFrom returns what a word becomes if one letter is dropped, added, replaced
// or swapped with the next. It leaves the first, which people seldom get wrong.
func oneErrorFrom(word string) []string {
	var all []string
	for i := 1; i <= len(word); i++ {
		head, tail := word[:i], word[i:]
		for _, letter := range alphabet {
			all = append(all, head+string(letter)+tail)
			if tail != "" {
				all = append(all, head+string(letter)+tail[1:])
			}
		}
		if tail != "" {
			all = append(all, head+tail[1:])
		}
		if len(tail) > 1 {
			all = append(all, head+tail[1:2]+tail[:1]+tail[2:])
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
