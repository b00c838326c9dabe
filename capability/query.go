package capability

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
)

// ErrNoMatch means that no model meets a query.
var ErrNoMatch = errors.New("no model meets the query")

// Query asks for the models that have a capability. A zero filter is off, and
// an unknown value never passes one that is on.
type Query struct {
	Capability Capability   // Required. Its score ranks the results.
	Also       []Capability // Further ones that the model must have.

	// MinScore and MaxLatency hold for Capability, and for each of Also that is
	// rated: a catalogue says that a model has vision, but not how good it is.
	MinScore         float64
	MaxLatency       Latency
	MinContextWindow int
	MinOutputTokens  int
	Providers        []string // Empty means any.

	// ByPrice puts the cheapest first, by input and output price together, and
	// the unpriced last. Score then breaks ties.
	ByPrice bool
	Limit   int // Zero means all.
}

// Match is a model that meets a query.
type Match struct {
	ProviderID string  `json:"providerId"`
	ModelID    string  `json:"modelId"`
	Profile    Profile `json:"profile"` // That of the query's Capability.
	Price      *Price  `json:"price,omitempty"`
}

// Name returns "provider/model", or the model alone if it has no provider.
func (m Match) Name() string {
	if m.ProviderID == "" {
		return m.ModelID
	}
	return m.ProviderID + "/" + m.ModelID
}

// Query returns the matches by falling score, the unrated last, and ties by
// provider and then model. A malformed query is an [*invalid.Error].
func (r *Registry) Query(ctx context.Context, q Query) ([]Match, error) {
	if err := q.validate(); err != nil {
		return nil, err
	}
	matches, now := []Match{}, r.clock.Now()
	for _, c := range r.ranked(ranking{q.Capability, q.ByPrice}) {
		if c.model.retired(now) || !q.admits(c) {
			continue
		}
		c.profile.Score = clonePointer(c.profile.Score)
		matches = append(matches, Match{c.model.ProviderID, c.model.ModelID, c.profile, c.model.Price.clone()})
		if len(matches) == q.Limit {
			break
		}
	}
	emit(ctx, r, NoticeQueried, string(q.Capability), queried{q.Capability, len(matches)})
	return matches, nil
}

// Cheapest returns the match with the lowest known price, or [ErrNoMatch].
func (r *Registry) Cheapest(ctx context.Context, q Query) (Match, error) {
	q.ByPrice, q.Limit = true, 1
	matches, err := r.Query(ctx, q)
	if err != nil {
		return Match{}, err
	}
	if len(matches) == 0 || matches[0].Price == nil {
		return Match{}, fmt.Errorf("%s: %w and has a known price", q.Capability, ErrNoMatch)
	}
	return matches[0], nil
}

func (q Query) validate() error {
	var bad problems
	bad.name("capability", string(q.Capability))
	for _, c := range q.Also {
		bad.name("also", string(c))
	}
	bad.score("minScore", q.MinScore)
	bad.latency("maxLatency", q.MaxLatency)
	bad.count("minContextWindow", q.MinContextWindow)
	bad.count("minOutputTokens", q.MinOutputTokens)
	bad.count("limit", q.Limit)
	return bad.Err()
}

func (q Query) admits(c candidate) bool {
	if !q.passes(c.profile) || len(q.Providers) > 0 && !slices.Contains(q.Providers, c.model.ProviderID) {
		return false
	}
	for _, also := range q.Also {
		p, has := c.model.profile(also)
		// What this profile leaves open is taken from the one that has passed.
		p.Score, p.Latency = cmp.Or(p.Score, c.profile.Score), cmp.Or(p.Latency, c.profile.Latency)
		p.ContextWindow = cmp.Or(p.ContextWindow, c.profile.ContextWindow)
		p.MaxOutputTokens = cmp.Or(p.MaxOutputTokens, c.profile.MaxOutputTokens)
		if !has || !q.passes(p) {
			return false
		}
	}
	return true
}

func (q Query) passes(p Profile) bool {
	return p.ContextWindow >= q.MinContextWindow && p.MaxOutputTokens >= q.MinOutputTokens &&
		(q.MinScore == 0 || p.Score != nil && *p.Score >= q.MinScore) &&
		(q.MaxLatency == "" || p.Latency != "" && p.Latency.rank() <= q.MaxLatency.rank())
}

// ranking names an order of the models that have a capability.
type ranking struct {
	capability Capability
	byPrice    bool
}

type candidate struct {
	model   *Model
	profile Profile
}

func (c candidate) score() float64 {
	if c.profile.Score == nil {
		return -1
	}
	return *c.profile.Score
}

func (c candidate) cost() float64 {
	if c.model.Price == nil {
		return math.Inf(1)
	}
	return c.model.Price.Input + c.model.Price.Output
}

// ranked sorts once for all queries, so that a limited one reads only the top.
func (r *Registry) ranked(by ranking) []candidate {
	r.mu.Lock()
	defer r.mu.Unlock()
	list, ok := r.rankings[by]
	if ok {
		return list
	}
	for _, models := range r.providers {
		for _, m := range models {
			if p, has := m.profile(by.capability); has {
				list = append(list, candidate{m, p})
			}
		}
	}
	slices.SortFunc(list, func(a, b candidate) int {
		if by.byPrice && a.cost() != b.cost() {
			return cmp.Compare(a.cost(), b.cost())
		}
		return cmp.Or(cmp.Compare(b.score(), a.score()),
			cmp.Compare(a.model.ProviderID, b.model.ProviderID), cmp.Compare(a.model.ModelID, b.model.ModelID))
	})
	if len(list) > 0 { // Otherwise made-up names could grow the map without end.
		r.rankings[by] = list
	}
	return list
}
