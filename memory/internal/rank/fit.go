package rank

import "math"

// Fit says how much of a query a chunk accounts for, with the turn on either
// side of it. A score only orders chunks; a fit says whether any is of use.
type Fit uint8

// The fits, in rising order.
const (
	None   Fit = iota
	Weak       // It shares a word that matters.
	Good       // It is unlikely to be chance.
	Strong     // It is enough alone.
)

// cover is what a chunk and the turns beside it hold of a query.
type cover struct {
	terms        int
	weight       float64
	named, dated bool
	onTheDay     bool // The query asks about a day, and the chunk is of it.
}

func (q *query) fit(c cover) Fit {
	if c.onTheDay {
		return Strong
	}
	if q.topic == 0 {
		if c.named || c.dated {
			return Weak
		}
		return None
	}
	// A long message is about several things, and a memory need bear on only one.
	whole := min(q.topic, math.Sqrt(q.topic*6*q.rarity(1)))
	share := c.weight / whole
	if c.terms == 0 {
		if c.named && c.dated {
			return Weak
		}
		return None
	}

	// The more an archive holds, the more of any query it holds by chance.
	crowding := min(1, math.Log10(float64(q.chunks))/2.5)
	good, strong := 0.25+0.25*crowding, 0.45+0.25*crowding
	switch {
	case c.named || c.dated: // The query is about this archive's people or days.
		share += 0.35
	case q.personal:
		share += 0.15
	case c.terms == 1:
		share -= 0.15 * crowding
	}
	switch {
	case share >= strong:
		return Strong
	case share >= good:
		return Good
	case share >= 0.1*crowding:
		return Weak
	}
	return None
}
