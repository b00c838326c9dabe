package calendar

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/zone"
)

func at(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t.UTC()
}

func location(t *testing.T, name string) *time.Location {
	loc, err := zone.Load(name)
	require.NoError(t, err)
	return loc
}

func take(s Series, after time.Time, n int) (times []time.Time) {
	for t, ok := s(after); ok && len(times) < n; t, ok = s(t) {
		times = append(times, t)
	}
	return times
}

func TestCronCases(t *testing.T) {
	f, err := os.Open("testdata/cron-cases.jsonl")
	require.NoError(t, err)
	defer f.Close()
	count := 0
	for dec := json.NewDecoder(f); dec.More(); count++ {
		var c struct {
			Expr, TZ string
			After    time.Time
			Next     []time.Time
			Invalid  bool
		}
		require.NoError(t, dec.Decode(&c))
		s, err := Cron(c.Expr, location(t, c.TZ))
		if c.Invalid {
			assert.Error(t, err, c.Expr)
		} else if assert.NoError(t, err, c.Expr) {
			assert.Equal(t, c.Next, take(s, c.After, len(c.Next)), "%q in %s after %v", c.Expr, c.TZ, c.After)
		}
	}
	assert.Equal(t, 603, count)
}

// The oracle walks minute by minute, round changes of offset of every kind.
func TestCronAgainstBruteForce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	zones := []string{"Europe/Dublin", "Antarctica/Troll", "Australia/Lord_Howe", "America/Havana", "Pacific/Chatham", "Africa/Casablanca", "America/Nuuk", "Pacific/Apia"}
	for range 400 {
		loc := location(t, zones[rng.IntN(len(zones))])
		_, change := time.Date([]int{2011, 2027, 2040}[rng.IntN(3)], time.Month(1+rng.IntN(12)), 1, 0, 0, 0, 0, loc).ZoneBounds()
		if change.IsZero() {
			continue
		}
		after := change.UTC().Truncate(time.Minute).Add(time.Duration(rng.IntN(360)-240) * time.Minute)
		m, h := rng.IntN(4)*15, (change.In(loc).Hour()+22+rng.IntN(4))%24
		fixed := rng.IntN(2) == 0
		expr, matches := fmt.Sprintf("%d %d * * *", m, h), func(w time.Time) bool { return w.Minute() == m && w.Hour() == h }
		if !fixed {
			expr, matches = fmt.Sprintf("*/20 %d * * *", h), func(w time.Time) bool { return w.Minute()%20 == 0 && w.Hour() == h }
		}

		var want []time.Time
		wall := func(t time.Time) time.Time {
			_, offset := t.In(loc).Zone()
			return t.Add(time.Duration(offset) * time.Second)
		}
		now := after.Add(-6 * time.Hour)
		for shown := wall(now); len(want) < 4; {
			now = now.Add(time.Minute)
			fires := !fixed && matches(wall(now))
			for fixed && shown.Before(wall(now)) {
				shown = shown.Add(time.Minute)
				fires = fires || matches(shown)
			}
			if fires && now.After(after) {
				want = append(want, now)
			}
		}
		s, err := Cron(expr, loc)
		require.NoError(t, err)
		require.Equal(t, want, take(s, after, 4), "%q in %s after %v", expr, loc, after)
	}
}

func TestCronByRule(t *testing.T) {
	for expr, want := range map[string][]string{
		"0 0 */10 * MON":  {"2026-01-05", "2026-01-11", "2026-01-12"},
		"0 0 30 2 FRI":    {"2026-02-06", "2026-02-13"},
		"0 0 ? * fri-sun": {"2026-01-02", "2026-01-03", "2026-01-04", "2026-01-09"},
		"0 0 29 2 *":      {"2028-02-29", "2032-02-29"},
		"0 0 20/5 * *":    {"2026-01-20", "2026-01-25", "2026-01-30", "2026-02-20"},
		"0 0 L,15W 2 *":   {"2026-02-16", "2026-02-28"},
		"0 0 * 2 0#5":     {"2032-02-29", "2060-02-29", "2088-02-29", "2128-02-29"},
	} {
		s, err := Cron(expr, time.UTC)
		require.NoError(t, err, expr)
		var got []string
		for _, t := range take(s, at("2026-01-01T00:00:00Z"), len(want)) {
			got = append(got, t.Format(time.DateOnly))
		}
		assert.Equal(t, want, got, expr)
	}
	for _, expr := range []string{"0 0 0 * * *", "5-1 * * * *", "+5 * * * *", "*/90 * * * *", "? * * * *", "@everysecond", "0 0 31W 2 *"} {
		_, err := Cron(expr, time.UTC)
		assert.Error(t, err, expr)
	}
}

func TestLastDayOfLeapYear(t *testing.T) {
	s, err := Cron("0 12 * * *", location(t, "America/New_York"))
	require.NoError(t, err)
	assert.Equal(t, []time.Time{at("2040-12-31T17:00:00Z"), at("2041-01-01T17:00:00Z")}, take(s, at("2040-12-31T01:00:00Z"), 2))
}

func TestRule(t *testing.T) {
	ny := location(t, "America/New_York")
	start := time.Date(1990, 1, 1, 0, 0, 0, 0, ny)
	for _, c := range []struct {
		rule, after string
		want        []string
	}{
		{"FREQ=DAILY;BYHOUR=2;BYMINUTE=30", "2026-03-07T12:00:00Z", []string{"2026-03-08T07:00:00Z", "2026-03-09T06:30:00Z", "2026-03-10T06:30:00Z"}},
		{"rrule:freq=daily;byhour=1;", "2026-11-01T00:00:00Z", []string{"2026-11-01T05:00:00Z", "2026-11-02T06:00:00Z", "2026-11-03T06:00:00Z"}},
		{"FREQ=MINUTELY;INTERVAL=30", "2026-11-01T05:00:00Z", []string{"2026-11-01T05:30:00Z", "2026-11-01T06:00:00Z", "2026-11-01T06:30:00Z"}},
		{"FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1", "2026-01-01T00:00:00Z", []string{"2026-01-30T05:00:00Z", "2026-02-27T05:00:00Z", "2026-03-31T04:00:00Z"}},
		{"DTSTART:20260107T090000Z\nRRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,FR", "2026-06-01T00:00:00Z", []string{"2026-06-08T09:00:00Z", "2026-06-12T09:00:00Z", "2026-06-22T09:00:00Z"}},
		{"DTSTART;TZID=Asia/Tokyo:20260101T090000\r\nRRULE:FREQ=DAILY;COUNT=2", "2025-01-01T00:00:00Z", []string{"2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z"}},
		{"FREQ=DAILY;BYHOUR=22;UNTIL=20260102", "2026-01-01T12:00:00Z", []string{"2026-01-02T03:00:00Z", "2026-01-03T03:00:00Z"}},
	} {
		s, err := Rule(c.rule, start, ny)
		require.NoError(t, err, c.rule)
		var got []string
		for _, t := range take(s, at(c.after), 3) {
			got = append(got, t.Format(time.RFC3339))
		}
		assert.Equal(t, c.want, got, c.rule)
	}
	for _, rule := range []string{
		"", "daily", "BYHOUR=9", "FREQ=SECONDLY", "FREQ=DAILY;INTERVAL=0", "FREQ=DAILY;COUNT=", "FREQ=DAILY;BYHOUR=24", "FREQ=MINUTELY;BYSETPOS=2",
		"FREQ=HOURLY;INTERVAL=2;BYHOUR=1", "FREQ=MINUTELY;INTERVAL=10;BYMINUTE=5", "DTSTART;TZID=EST:20260101T090000\nRRULE:FREQ=DAILY",
	} {
		_, err := Rule(rule, start, ny)
		assert.Error(t, err, rule)
	}
}

func TestEvery(t *testing.T) {
	s := Every(90*time.Minute, at("1500-01-01T00:10:00Z"))
	assert.Equal(t, []time.Time{at("2026-01-01T01:40:00Z"), at("2026-01-01T03:10:00Z")}, take(s, at("2026-01-01T00:10:00Z"), 2))
	assert.Equal(t, []time.Time{at("1500-01-01T00:10:00Z")}, take(s, at("1400-01-01T00:00:00Z"), 1))
}

func TestSince(t *testing.T) {
	first := at("2026-01-01T00:00:00Z")
	// Bursts with long gaps between them are the hard case for finding the latest.
	bursts := func(after time.Time) (time.Time, bool) {
		next := after.Truncate(time.Minute).Add(time.Minute)
		if next.Hour() > 0 {
			next = next.Truncate(24 * time.Hour).Add(24 * time.Hour)
		}
		return next, true
	}
	all := append([]time.Time{first}, take(bursts, first, 5000)...)
	for _, count := range []int{1, 2, 70, 1070, 1071, 1100, 4980, 4983} {
		span := Series(bursts).Since(first, all[count-1].Add(time.Second), 70)
		assert.True(t, slices.Equal(all[max(0, count-70):count], span.Latest), count)
		assert.Equal(t, min(count, 1070), span.Count)
		assert.Equal(t, count > 1070, span.More)
	}
}

func FuzzCron(f *testing.F) {
	for _, seed := range []string{"*/5 1-3 L * 1#2", "@daily", "0 0 15W JAN-MAR/2 5L"} {
		f.Add(seed)
	}
	after := at("2026-03-08T06:59:00Z")
	f.Fuzz(func(t *testing.T, expr string) {
		if s, err := Cron(expr, location(t, "America/New_York")); err == nil {
			next, ok := s(after)
			require.True(t, ok && next.After(after), "%v", next)
		}
	})
}
