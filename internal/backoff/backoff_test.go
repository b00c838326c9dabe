package backoff

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDelay(t *testing.T) {
	const s, forever = time.Second, time.Duration(math.MaxInt64)
	failures := []int{0, 1, 2, 3, 4, 64, math.MaxInt32}
	for policy, want := range map[Policy][]time.Duration{
		{}:                                    {0, 0, 0, 0, 0, 0, 0},
		{Kind: Linear, Initial: -s}:           {0, 0, 0, 0, 0, 0, 0},
		{Initial: s}:                          {s, s, s, s, s, s, s},
		{Kind: Fixed, Initial: 2 * s, Max: s}: {s, s, s, s, s, s, s},
		{Kind: Linear, Initial: 10 * s}:       {10 * s, 10 * s, 20 * s, 30 * s, 40 * s, 640 * s, forever},
		{Kind: Exponential, Initial: s}:       {s, s, 2 * s, 4 * s, 8 * s, forever, forever},
		{Kind: Exponential, Initial: 2 * s, Max: 9 * s}: {2 * s, 2 * s, 4 * s, 8 * s, 9 * s, 9 * s, 9 * s},
	} {
		for i, n := range failures {
			assert.Equal(t, want[i], policy.Delay(n), "%+v after %d failures", policy, n)
		}
	}
}

func TestJitterOnlyShortens(t *testing.T) {
	p := Policy{Kind: Exponential, Initial: time.Second, Max: 4 * time.Second, Jitter: 0.25}
	seen := map[time.Duration]bool{}
	for range 200 {
		d := p.Delay(9)
		assert.GreaterOrEqual(t, d, 3*time.Second)
		assert.LessOrEqual(t, d, 4*time.Second)
		seen[d] = true
	}
	assert.Greater(t, len(seen), 100)
}
