package memory

import (
	"context"
	"fmt"
	"maps"

	"github.com/steward/steward/memory/internal/rank"
)

// found is a hit on its way to the caller.
type found struct {
	Hit
	seq   uint32
	terms map[string]bool // Of its text, once they are needed.
}

// fetcher reads the items of a search's matches.
type fetcher struct {
	*Service
	scope string
	dated bool           // The query names a date, so each saying of a text stands for itself.
	keep  func(Hit) bool // Nil keeps all.

	repeats int // How many matches stood for a later saying.
}

// fetch reads matches in order, until it has limit hits.
func (f *fetcher) fetch(ctx context.Context, matches []rank.Match, limit int) ([]*found, error) {
	var hits []*found
	seen := map[string]bool{}
	for size := limit; len(hits) < limit && len(matches) > 0; size *= 2 {
		batch := matches[:min(size, len(matches))]
		matches = matches[len(batch):]
		located, err := f.locate(ctx, batch)
		if err != nil {
			return nil, fmt.Errorf("search memory: %w", err)
		}
		for _, hit := range located {
			if seen[hit.ID] || len(hits) == limit {
				continue
			}
			seen[hit.ID] = true
			if f.keep == nil || f.keep(hit.Hit) {
				hits = append(hits, hit)
			}
		}
	}
	return hits, nil
}

// locate returns the hits of those matches that still exist. One that matched by
// its own words gives way to the latest saying of them; one that matched by the
// words around it means what it does only there.
func (f *fetcher) locate(ctx context.Context, matches []rank.Match) ([]*found, error) {
	seqs := make([]uint32, len(matches))
	for i, m := range matches {
		seqs[i] = m.Seq
	}
	places, err := f.cfg.Stores.Items.Locate(ctx, f.scope, seqs)
	if err != nil {
		return nil, err
	}

	var later []uint32
	for i, m := range matches {
		if latest := places[m.Seq].Latest; latest != nil && m.Own && !f.dated {
			seqs[i] = *latest
			later = append(later, *latest)
		}
	}
	if len(later) > 0 {
		f.repeats += len(later)
		more, err := f.cfg.Stores.Items.Locate(ctx, f.scope, later)
		if err != nil {
			return nil, err
		}
		maps.Copy(places, more)
	}

	var hits []*found
	for i, seq := range seqs {
		if place, exists := places[seq]; exists {
			hits = append(hits, &found{Hit: newHit(place, matches[i].Score), seq: seq})
		}
	}
	return hits, nil
}

func newHit(p Place, score float64) Hit {
	item, parts := p.Item, segments(p.Item.Content)
	hit := Hit{
		ID: item.ID, Text: parts[min(p.Part, len(parts)-1)], Score: score, Kind: item.Kind,
		ConversationID: item.ConversationID, ConversationTitle: item.ConversationTitle,
		Role: item.Role, Speaker: item.Speaker, CreatedAt: item.CreatedAt,
	}
	if item.hasOwnTitle() {
		hit.Title = item.Title
	}
	return hit
}
