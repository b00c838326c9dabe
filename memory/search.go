package memory

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/memory/internal/rank"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/llm"
)

const (
	defaultHits   = 10
	maxHits       = 1000
	maxQueryBytes = 16 << 10
)

// Hit is an item that a search found.
type Hit struct {
	ID    string  `json:"id"`
	Text  string  `json:"text"`  // The item's content; of a long one, the chunk that matched.
	Score float64 `json:"score"` // It orders the hits of one search, and means nothing else.

	Kind              Kind      `json:"kind"`
	Title             string    `json:"title,omitempty"` // Empty if it only repeats the text.
	ConversationID    string    `json:"conversation_id,omitempty"`
	ConversationTitle string    `json:"conversation_title,omitempty"`
	Role              llm.Role  `json:"role,omitempty"`
	Speaker           string    `json:"speaker,omitempty"`
	CreatedAt         time.Time `json:"created_at"`
}

// Search returns the items that bear most on a query, best first, with no gate.
// They include turns that lack the query's words but stand beside turns that
// have them. The query is plain text, with no operators; a limit of zero means 10.
func (s *Service) Search(ctx context.Context, scope, query string, limit int) ([]Hit, error) {
	if limit < 0 || limit > maxHits {
		return nil, invalid.Field("limit", "is %d, and must be from 1 to %d", limit, maxHits)
	}
	limit = cmp.Or(limit, defaultHits)
	res, err := s.rank(ctx, scope, query, limit)
	if err != nil {
		return nil, err
	}
	return s.fetch(ctx, scope, res.Matches, limit, func(Hit) bool { return true })
}

func (s *Service) rank(ctx context.Context, scope, query string, want int) (rank.Result, error) {
	if err := checkScope(scope); err != nil {
		return rank.Result{}, err
	}
	res, err := rank.Search(ctx, s.cfg.Stores.Index, scope, abridge(query, maxQueryBytes), want, s.now())
	if err != nil {
		return res, fmt.Errorf("search memory: %w", err)
	}
	return res, nil
}

// abridge keeps the two ends of a long text, where people say what they want.
func abridge(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return runes.Head(text, limit/2) + " " + runes.Ellipsis + " " + text[len(runes.Head(text, len(text)-limit/2)):]
}

// fetch reads the items of matches, in order, until it has limit that keep accepts.
func (s *Service) fetch(ctx context.Context, scope string, matches []rank.Match, limit int, keep func(Hit) bool) ([]Hit, error) {
	hits, seen := []Hit{}, map[string]bool{}
	for len(hits) < limit && len(matches) > 0 {
		batch := matches[:min(limit, len(matches))]
		matches = matches[len(batch):]
		seqs := make([]uint32, len(batch))
		for i, m := range batch {
			seqs[i] = m.Seq
		}
		places, err := s.cfg.Stores.Items.Locate(ctx, scope, seqs)
		if err != nil {
			return nil, fmt.Errorf("search memory: %w", err)
		}
		for _, m := range batch {
			place, found := places[m.Seq]
			if !found || seen[place.Item.ID] || len(hits) == limit {
				continue
			}
			seen[place.Item.ID] = true
			if hit := newHit(place, m.Score); keep(hit) {
				hits = append(hits, hit)
			}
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
