package scheduler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/internal/zone"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/scheduler/internal/calendar"
)

// When says at which times a schedule is due. Exactly one of Cron, RRule, Every,
// At and OnDemand is set.
type When struct {
	// Cron has five fields, or is a macro such as "@daily". A time of day that
	// daylight saving skips fires right after the gap, and one that it repeats
	// fires the first time. If the minute or hour starts with "*", the schedule
	// follows elapsed time instead. Two restricted day fields mean either.
	// "CRON_TZ=" or "TZ=" and a zone may come first.
	Cron     string        `json:"cron,omitempty"`
	RRule    string        `json:"rrule,omitempty"`     // An RFC 5545 rule, such as "FREQ=WEEKLY;BYDAY=MO;BYHOUR=9".
	Every    time.Duration `json:"-"`                   // An interval of elapsed time, in whole milliseconds.
	At       time.Time     `json:"at,omitzero"`         // Once.
	OnDemand bool          `json:"on_demand,omitempty"` // Only when triggered.

	Zone string `json:"zone,omitempty"` // The IANA zone of Cron or RRule; empty means UTC.
	// From anchors Every or RRule. Zero means when the schedule was made, and for
	// RRule the start of that day.
	From time.Time `json:"from,omitzero"`
	// Jitter delays each timed fire by a random time up to this.
	Jitter time.Duration `json:"-"`
}

func (w *When) fields() any {
	type plain When
	return &struct {
		*plain
		Every  *jsonx.Duration `json:"every,omitzero"`
		Jitter *jsonx.Duration `json:"jitter,omitzero"`
	}{(*plain)(w), (*jsonx.Duration)(&w.Every), (*jsonx.Duration)(&w.Jitter)}
}

// MarshalJSON writes the keys every and jitter as text, such as "1h30m0s".
func (w When) MarshalJSON() ([]byte, error) { return json.Marshal(w.fields()) }

// UnmarshalJSON reads what [When.MarshalJSON] writes.
func (w *When) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, w.fields()) }

// String describes w in a few words.
func (w When) String() string {
	w, _ = w.withoutPrefix() // If that fails, it is described as it was written.
	text := strings.Join(strings.Fields(w.Cron+w.RRule), " ")
	switch {
	case w.Every != 0:
		return "every " + w.Every.String()
	case !w.At.IsZero():
		return "at " + w.At.Format(time.RFC3339)
	case text == "":
		return "on demand"
	case strings.Contains(strings.ToUpper(text), "TZID="):
		return text
	}
	return text + " in " + cmp.Or(w.Zone, "UTC")
}

// Location returns the zone of w's Cron or RRule, which is UTC if it names none.
func (w When) Location() (*time.Location, error) {
	w, err := w.withoutPrefix()
	if err != nil {
		return nil, err
	}
	return zone.Load(w.Zone)
}

var zonePrefix = regexp.MustCompile(`(?i)^\s*(?:CRON_)?TZ=["']?([^\s"']+)["']?\s+`)

// withoutPrefix moves a zone from before a cron's fields to Zone.
func (w When) withoutPrefix() (When, error) {
	prefix := zonePrefix.FindStringSubmatch(w.Cron)
	if prefix == nil {
		return w, nil
	}
	if w.Zone != "" && !strings.EqualFold(w.Zone, prefix[1]) {
		return w, fmt.Errorf("is %s, and the cron names %s: keep one of them", w.Zone, prefix[1])
	}
	w.Cron, w.Zone = w.Cron[len(prefix[0]):], prefix[1]
	return w, nil
}

const (
	maxExpression = 8192
	maxPreview    = 10_000
)

// Next returns up to n of the times at which w is due, the first ones later than
// after, in UTC and without jitter. It returns an [invalid.Error] if w is malformed.
func (w When) Next(after time.Time, n int) ([]time.Time, error) { return w.next(after, after, n) }

func (w When) next(made, after time.Time, n int) ([]time.Time, error) {
	series, err := w.series(made)
	if err != nil {
		return nil, err
	}
	if n < 0 || n > maxPreview {
		return nil, invalid.Field("n", "must be from 0 to the limit of %d", maxPreview)
	}
	times := []time.Time{}
	for len(times) < n {
		var ok bool
		if after, ok = series(after); !ok {
			break
		}
		times = append(times, after)
	}
	return times, nil
}

// series checks w and returns its instants. made stands in for a zero From.
func (w When) series(made time.Time) (calendar.Series, error) {
	if err := w.checkShape(); err != nil {
		return nil, err
	}
	var bad invalid.Error
	loc, err := w.Location()
	bad.Merge("zone", err)
	if err != nil {
		loc = time.UTC
	}
	series, from := calendar.Once(w.At), w.From
	switch {
	case w.Cron != "":
		series, err = calendar.Cron(zonePrefix.ReplaceAllString(w.Cron, ""), loc)
		bad.Merge("cron", err)
	case w.RRule != "":
		if from.IsZero() {
			year, month, day := made.In(loc).Date()
			from = time.Date(year, month, day, 0, 0, 0, 0, loc)
		}
		series, err = calendar.Rule(w.RRule, from, loc)
		bad.Merge("rrule", err)
	case w.Every != 0:
		if from.IsZero() {
			from = made
		}
		series = calendar.Every(w.Every, from)
	}
	return series, bad.Err()
}

// kinds names the fields that are set, of those that exclude each other.
func (w When) kinds() (names []string) {
	for i, set := range []bool{w.Cron != "", w.RRule != "", w.Every != 0, !w.At.IsZero(), w.OnDemand} {
		if set {
			names = append(names, []string{"cron", "rrule", "every", "at", "on_demand"}[i])
		}
	}
	return names
}

func (w When) checkShape() error {
	var bad invalid.Error
	switch kinds := w.kinds(); {
	case len(kinds) == 0:
		bad.Add("", "needs one of cron, rrule, at, on_demand, or an every that is more than zero")
	case len(kinds) > 1:
		bad.Add(kinds[1], "cannot be combined with %s", kinds[0])
	case len(w.Cron)+len(w.RRule) > maxExpression:
		bad.Add(kinds[0], "is longer than the limit of %d bytes", maxExpression)
	}
	if w.Every < 0 || w.Every%time.Millisecond != 0 {
		bad.Add("every", "is %v, and must be a positive number of whole milliseconds", w.Every)
	}
	if w.Zone != "" && w.Cron == "" && w.RRule == "" {
		bad.Add("zone", "has an effect only on cron and rrule")
	}
	if !w.From.IsZero() && w.Every == 0 && w.RRule == "" {
		bad.Add("from", "has an effect only on every and rrule")
	}
	if w.Jitter < 0 {
		bad.Add("jitter", "must not be negative")
	}
	return bad.Err()
}

// zoneName returns the zone in which w's times are written, or "" if they are of none.
func (w When) zoneName() string {
	if w.Cron == "" && w.RRule == "" {
		return ""
	}
	w, _ = w.withoutPrefix() // A stored one has passed this.
	return cmp.Or(w.Zone, "UTC")
}
