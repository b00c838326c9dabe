package calendar

import "time"

// countLimit bounds the work of counting what a long outage has missed.
const countLimit = 1000

// Span is the instants of a series that lie between two times.
type Span struct {
	Latest []time.Time // The last few, oldest first.
	Count  int         // Of all of them, or a floor if More is set.
	More   bool
}

// Since returns the span from first, which is an instant of s, up to now. It
// keeps the latest n, and its cost does not grow with the span's length.
func (s Series) Since(first, now time.Time, n int) Span {
	var span Span
	for t, ok := first, true; ok && !t.After(now); t, ok = s(t) {
		if span.Count == countLimit+n {
			span.More, span.Latest = true, s.latest(span.Latest, now)
			break
		}
		span.Count++
		span.Latest = keepLast(span.Latest, t, n)
	}
	return span
}

// latest returns as many instants as known holds, the last ones up to now. A
// series only runs forwards, so it looks through a window that doubles.
func (s Series) latest(known []time.Time, now time.Time) []time.Time {
	n, end := len(known), known[len(known)-1]
	for window := known[n-1].Sub(known[0]) + time.Millisecond; ; window *= 2 {
		var found []time.Time
		from := now.Add(-window)
		if window < 0 || !from.After(end) {
			from, found = end, known
		}
		for t, ok := s(from); ok && !t.After(now); t, ok = s(t) {
			found = keepLast(found, t, n)
		}
		if len(found) == n {
			return found
		}
	}
}

func keepLast(times []time.Time, t time.Time, n int) []time.Time {
	times = append(times, t)
	return times[max(0, len(times)-n):]
}
