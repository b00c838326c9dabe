// Package loosetime reads times as models, exports and people write them.
package loosetime

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Time is a time that may lack its zone or its time of day. Its zero value stands for none.
type Time struct {
	t               time.Time
	noZone, dayOnly bool
}

// IsZero reports whether l is no time.
func (l Time) IsZero() bool { return l.t.IsZero() }

// In returns the time in the zone that it names, or else reads it as in the given one.
func (l Time) In(zone *time.Location) time.Time {
	t := l.t
	if !l.noZone {
		return t
	}
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
}

// EndIn is In for a deadline, which includes all of its day.
func (l Time) EndIn(zone *time.Location) time.Time {
	if l.dayOnly {
		l.t = l.t.Add(24*time.Hour - time.Second)
	}
	return l.In(zone)
}

// UnmarshalJSON reads a string or a number with [Parse].
func (l *Time) UnmarshalJSON(raw []byte) (err error) {
	text := string(raw)
	_ = json.Unmarshal(raw, &text) // A number stays as it is written.
	*l, err = Parse(text)
	return err
}

// Parse reads Unix time in any unit from seconds to nanoseconds, or a date in
// figures or with an English month, with or without a time of day and a zone.
// It refuses what could be two days, such as 01/02/2026. Blank text is no time.
func Parse(text string) (Time, error) {
	text = strings.TrimSpace(text)
	if text == "" || text == "null" {
		return Time{}, nil
	}
	if t, err := time.Parse(time.RFC3339Nano, text); err == nil {
		return Time{t: t}, nil
	}
	// From 1973 on, the units cannot be taken for each other or for 20260301.
	n, err := strconv.ParseFloat(text, 64)
	if err == nil && n >= 1e8 && n < 1e19 && !compact.MatchString(text) {
		if n < 1e11 {
			n *= 1000
		}
		for n >= 1e14 {
			n /= 1000
		}
		return Time{t: time.UnixMilli(int64(math.Round(n))).UTC()}, nil
	}

	const longest = 100
	m := stamp.FindStringSubmatch(tidy(text[:min(len(text), longest)]))
	if m == nil {
		return Time{}, notATime(text)
	}
	day, err := parseDay(m[1] + m[5]) // The year comes last in "Mar 1 09:30:00 UTC 2026".
	if err != nil {
		return Time{}, fmt.Errorf("%.40q %w", text, err)
	}
	if m[2] == "" {
		return Time{t: day, noZone: true, dayOnly: true}, nil
	}
	clock, ok := first(m[2]+m[3], "15:04:05", "15:04", "3:04:05PM", "3:04PM")
	if !ok {
		return Time{}, notATime(text)
	}
	l := Time{t: day.Add(clock.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))), noZone: true}
	if m[4] == "" {
		return l, nil
	}
	zone, ok := parseZone(m[4])
	if !ok {
		return Time{}, fmt.Errorf("%.40q has a zone that is unknown or could be several: write its offset, as in +01:00", text)
	}
	return Time{t: l.In(zone)}, nil
}

var errNotATime = errors.New("is not a time: write it as 2026-03-01T09:30:00Z")

func notATime(text string) error { return fmt.Errorf("%.40q %w", text, errNotATime) }

var (
	compact = regexp.MustCompile(`^((?:19|20)\d\d)([01]\d)([0-3]\d)T?([0-2]\d)([0-5]\d)([0-5]\d)(Z|[-+]\d+)?$`)
	// What says nothing: the weekday, "at", and the zone's name in brackets.
	filler     = regexp.MustCompile(`^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\.?|\b(?:AT|OF)\b|\(.*\)$|\[.*\]$`)
	ordinal    = regexp.MustCompile(`(\d)(?:ST|ND|RD|TH)\b`)
	dayThenT   = regexp.MustCompile(`(\d)[T_](\d)`)
	fraction   = regexp.MustCompile(`(:\d\d:\d\d),(\d)`)
	abbreviate = regexp.MustCompile(`\b(JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*\.?`)
	// The day, the clock, AM or PM, the zone, and a year that follows them. A zone's name after its offset is dropped.
	stamp = regexp.MustCompile(`^(.+?)(?:(?: -)? (\d\d?:\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)? ?((?:GMT|UTC)?[-+][\d:]+|[A-Z]+)?(?: [A-Z]+)?( \d{4})?)?$`)
)

// tidy leaves the parts of a time in upper case, with one space between them.
func tidy(text string) string {
	text = strings.ToUpper(text)
	text = compact.ReplaceAllString(text, "$1-$2-$3 $4:$5:$6$7")
	text = filler.ReplaceAllString(text, " ")
	text = ordinal.ReplaceAllString(text, "$1")
	text = dayThenT.ReplaceAllString(text, "$1 $2")
	text = fraction.ReplaceAllString(text, "$1.$2")
	text = abbreviate.ReplaceAllString(text, "$1")
	text = strings.NewReplacer(",", " ", "A.M.", "AM", "P.M.", "PM").Replace(text)
	return strings.Join(strings.Fields(text), " ")
}

func parseDay(text string) (time.Time, error) {
	day, ok := first(text, "2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "Jan 2 2006", "2 Jan 2006", "2. Jan 2006", "2-Jan-2006", "2-Jan-06")
	if ok {
		return day, nil
	}
	text = strings.ReplaceAll(text, "-", "/")
	monthFirst, isMonthFirst := first(text, "1/2/2006")
	dayFirst, isDayFirst := first(text, "2/1/2006")
	switch {
	case isMonthFirst && isDayFirst && !monthFirst.Equal(dayFirst):
		return day, fmt.Errorf("could be in %v or in %v: write it as 2026-03-01T09:30:00Z", monthFirst.Month(), dayFirst.Month())
	case isMonthFirst:
		return monthFirst, nil
	case isDayFirst:
		return dayFirst, nil
	}
	return day, errNotATime
}

// zoneHours has the abbreviations that mean one offset. Package time would read any as UTC.
var zoneHours = map[string]int{
	"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11,
	"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}

func parseZone(text string) (*time.Location, bool) {
	if hours, ok := zoneHours[text]; ok {
		return time.FixedZone("", hours*60*60), true
	}
	text = strings.TrimLeft(text, "GMTUC")
	if len(text) == len("+1") {
		text = text[:1] + "0" + text[1:]
	}
	t, ok := first(text, "-07:00", "-0700", "-07")
	_, offset := t.Zone()
	return time.FixedZone("", offset), ok
}

func first(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
