package capability

import (
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
)

// perToken is an object of LiteLLM's, whose prices are for one token.
type perToken map[string]json.RawMessage

// rate returns a price for a million tokens, or nil if the key has no number.
func (o perToken) rate(key string) *float64 {
	var cost *float64
	if json.Unmarshal(o[key], &cost) != nil || cost == nil {
		return nil
	}
	return new(math.Round(*cost*1e15) / 1e9) // Rounding drops binary noise.
}

// tier returns the prices whose keys have a suffix. What they leave out is as in below.
func (o perToken) tier(above int, suffix string, below Price) Tier {
	return Tier{
		Above:      above,
		Input:      *cmp.Or(o.rate("input_cost_per_token"+suffix), &below.Input),
		Output:     *cmp.Or(o.rate("output_cost_per_token"+suffix), &below.Output),
		CacheRead:  o.rate("cache_read_input_token_cost" + suffix),
		CacheWrite: o.rate("cache_creation_input_token_cost" + suffix),
	}
}

var longContextKey = regexp.MustCompile(`^input_cost_per_token(_above_(\d{1,5})k_tokens)$`)

// stated returns nil for a price of nothing. Catalogues write that for a
// subscription's models and for those they know no price of, as well as for free ones.
func stated(p *Price) *Price {
	if p == nil || p.Input == 0 && p.Output == 0 {
		return nil
	}
	return p
}

// liteLLMPrice returns nil for an entry with no price.
func liteLLMPrice(raw []byte) *Price {
	var entry perToken
	var ranges []perToken
	_ = json.Unmarshal(raw, &entry)                      // The caller has read it as an object.
	_ = json.Unmarshal(entry["tiered_pricing"], &ranges) // Most entries have none.

	base := entry
	if base.rate("input_cost_per_token") == nil && len(ranges) > 0 {
		base = ranges[0]
	}
	if base.rate("input_cost_per_token") == nil || base.rate("output_cost_per_token") == nil {
		return nil
	}
	first := base.tier(0, "", Price{})
	p := &Price{Input: first.Input, Output: first.Output, CacheRead: first.CacheRead, CacheWrite: first.CacheWrite}

	for key := range entry {
		if m := longContextKey.FindStringSubmatch(key); m != nil {
			thousands, _ := strconv.Atoi(m[2]) // The pattern has matched digits.
			p.Tiers = append(p.Tiers, entry.tier(thousands*1000, m[1], *p))
		}
	}
	for _, r := range ranges {
		var span [2]float64
		if json.Unmarshal(r["range"], &span) == nil && span[0] > 0 {
			p.Tiers = append(p.Tiers, r.tier(int(span[0]), "", *p))
		}
	}
	slices.SortFunc(p.Tiers, func(a, b Tier) int { return cmp.Compare(a.Above, b.Above) })
	return p
}

// modelsDevRates are prices as models.dev has them.
type modelsDevRates struct {
	Input, Output *float64
	CacheRead     *float64 `json:"cache_read"`
	CacheWrite    *float64 `json:"cache_write"`
	Tier          struct{ Size float64 }
}

type modelsDevCost struct {
	modelsDevRates
	Tiers []modelsDevRates
	// The older key, which says 200,000 even where the tier starts later.
	Over200K *modelsDevRates `json:"context_over_200k"`
}

func (c modelsDevCost) price() *Price {
	if c.Input == nil || c.Output == nil {
		return nil
	}
	p := &Price{Input: *c.Input, Output: *c.Output, CacheRead: c.CacheRead, CacheWrite: c.CacheWrite}
	if len(c.Tiers) == 0 && c.Over200K != nil {
		c.Over200K.Tier.Size = 200_000
		c.Tiers = []modelsDevRates{*c.Over200K}
	}
	for _, t := range c.Tiers {
		p.Tiers = append(p.Tiers, Tier{
			Above: int(t.Tier.Size), Input: *cmp.Or(t.Input, c.Input), Output: *cmp.Or(t.Output, c.Output),
			CacheRead: t.CacheRead, CacheWrite: t.CacheWrite,
		})
	}
	return p
}
