// Package backoff says how long to wait before trying something again.
package backoff

import (
	"math"
	"math/rand/v2"
	"time"
)

// Kind says how waits grow. Its values are the words that files use.
type Kind string

// The ways in which waits grow, from a first wait of d.
const (
	Fixed       Kind = "fixed"       // d, d, d, d
	Linear      Kind = "linear"      // d, 2d, 3d, 4d
	Exponential Kind = "exponential" // d, 2d, 4d, 8d
)

// Policy is a series of waits. Its zero value never waits.
type Policy struct {
	Kind    Kind          // Empty means Fixed.
	Initial time.Duration // The first wait.
	Max     time.Duration // The longest wait; zero means no cap.
	Jitter  float64       // The share of a wait, from 0 to 1, that may be taken off at random.
}

// Delay returns the wait after the given number of failures, counted from 1.
// It never overflows and is never negative.
func (p Policy) Delay(failures int) time.Duration {
	if p.Initial <= 0 {
		return 0
	}
	d := p.Max
	if d <= 0 {
		d = math.MaxInt64
	}
	if f := p.factor(max(failures, 1)); f <= d/p.Initial {
		d = f * p.Initial
	}
	if p.Jitter > 0 {
		// The random factor is below 1, so the product fits a Duration.
		d -= time.Duration(float64(d) * min(p.Jitter, 1) * rand.Float64()) //nolint:gosec // Spreading load needs no secrecy.
	}
	return max(d, 0)
}

func (p Policy) factor(failures int) time.Duration {
	switch {
	case p.Kind == Linear:
		return time.Duration(failures)
	case p.Kind != Exponential:
		return 1
	case failures > 63:
		return math.MaxInt64
	default:
		return 1 << (failures - 1)
	}
}
