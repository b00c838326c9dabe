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
// have them. A text that was repeated is one hit, its latest saying, unless the
// query names a date. The query is plain text, with no operators; a limit of zero means 10.
func (s *Service) Search(ctx context.Context, scope, query string, limit int) ([]Hit, error) {
	if limit < 0 || limit > maxHits {
		return nil, invalid.Field("limit", "is %d, and must be from 1 to %d", limit, maxHits)
	}
	hits, _, err := s.search(ctx, scope, query, cmp.Or(limit, defaultHits))
	if err != nil {
		return nil, err
	}
	return hitsOf(hits), nil
}

// search also returns what each term of the query is worth.
func (s *Service) search(ctx context.Context, scope, query string, limit int) ([]*found, map[string]float64, error) {
	for want := limit; ; want = maxHits {
		res, err := s.rank(ctx, scope, query, want)
		if err != nil {
			return nil, nil, err
		}
		f := fetcher{Service: s, scope: scope, dated: res.Dated}
		hits, err := f.fetch(ctx, res.Matches, limit)
		// A text that is said every day can fill the candidates, and is one hit.
		crowded := res.More && f.repeats > 0 && len(hits) < limit
		if err != nil || !crowded || want == maxHits {
			return hits, res.Terms, err
		}
	}
}

func (s *Service) rank(ctx context.Context, scope, query string, want int) (rank.Result, error) {
	if err := checkScope(scope); err != nil {
		return rank.Result{}, err
	}
	res, err := rank.Search(ctx, s.cfg.Stores.Index, scope, abridge(query, maxQueryBytes), want, s.now().In(s.cfg.Location))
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
