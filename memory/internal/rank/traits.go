package rank

import (
	"hash/fnv"
	"math"
	"time"
)

// traits packs, from the top, the thread's hash (17 bits), the time (23), flags
// (10), the speaker's hash (8) and the length (6).
type traits uint64

const (
	indexed traits = 1 << (14 + iota)
	asks           // It has a question.
	endsAsking
	tellsTime
	hasName
	byModel
	zoned // Its time is by the speaker's own clock, and not in UTC.
)

const (
	threadShift = 47
	timeShift   = 24
	maxThread   = 1<<(64-threadShift) - 1
	maxTicks    = 1<<(threadShift-timeShift) - 1 // In the year 2209.
	tickSeconds = 15 * 60                        // Every zone is a whole number of these from UTC.
)

func (t traits) has(flag traits) bool { return t&flag != 0 }
func (t traits) thread() traits       { return t >> threadShift }
func (t traits) ticks() int64         { return int64(t >> timeShift & maxTicks) }
func (t traits) speaker() uint16      { return uint16(t >> 6 & 0xff) }
func (t traits) length() uint16       { return uint16(t & 63) }

// day returns the day on which the chunk was said: the speaker's if their zone is known, and otherwise the asker's.
func (t traits) day(asker *time.Location) int {
	seconds := t.ticks() * tickSeconds
	if !t.has(zoned) {
		_, offset := time.Unix(seconds, 0).In(asker).Zone()
		seconds += int64(offset)
	}
	return int(seconds / 86400)
}

func timeTraits(at time.Time) traits {
	_, offset := at.Zone()
	ticks := min(max((at.Unix()+int64(offset))/tickSeconds, 0), maxTicks)
	t := traits(ticks) << timeShift
	if offset != 0 {
		t |= zoned
	}
	return t
}

// Lengths are kept on a logarithmic scale, with this many steps to a doubling.
const lengthSteps = 6

func lengthTraits(terms int) traits {
	return traits(min(63, math.Round(lengthSteps*math.Log2(float64(1+terms)))))
}

// A weight packs the speaker's hash (8 bits), the length (6) and the term's
// frequency less one (2), so that the first pass needs nothing else.
func weight(t traits, frequency int) uint16 {
	return t.speaker()<<8 | t.length()<<2 | uint16(min(frequency, 4)-1) //nolint:gosec // It is from 0 to 3.
}

// hash maps s to a number from 1 to limit, and the empty string to 0.
func hash(s string, limit uint32) traits {
	if s == "" {
		return 0
	}
	h := fnv.New32a()
	_, _ = h.Write([]byte(s)) // It never fails.
	return traits(1 + h.Sum32()%limit)
}
