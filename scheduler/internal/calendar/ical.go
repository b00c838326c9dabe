package calendar

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/zone"
)

// recurrence is the lines that a calendar exports for a repeating event.
type recurrence struct {
	rule     string
	start    time.Time // Zero if there is no DTSTART.
	excluded []moment
}

// moment is a value of DTSTART or EXDATE.
type moment struct {
	at       time.Time
	wholeDay bool
}

// readRecurrence reads an RRULE with an optional DTSTART and any EXDATEs, in any
// order. Values that name no zone are in that of DTSTART, or else in loc.
func readRecurrence(text string, loc *time.Location) (r recurrence, _ error) {
	var exdates []string
	for line := range strings.FieldsSeq(text) {
		switch upper := strings.ToUpper(line); {
		case strings.HasPrefix(upper, "EXDATE"):
			exdates = append(exdates, line)
		case strings.HasPrefix(upper, "DTSTART") && r.start.IsZero():
			starts, err := readMoments(line, loc)
			if err != nil {
				return r, fmt.Errorf("DTSTART: %w", err)
			}
			r.start = starts[0].at
		case r.rule == "":
			r.rule = strings.TrimPrefix(strings.TrimSuffix(upper, ";"), "RRULE:")
		default:
			return r, errShape
		}
	}
	if r.rule == "" {
		return r, errShape
	}

	if !r.start.IsZero() {
		loc = r.start.Location()
	}
	for _, line := range exdates {
		moments, err := readMoments(line, loc)
		if err != nil {
			return r, fmt.Errorf("EXDATE: %w", err)
		}
		r.excluded = append(r.excluded, moments...)
	}
	return r, nil
}

var errShape = errors.New("must be one RRULE, with an optional DTSTART line and EXDATE lines")

// readMoments reads a line such as "EXDATE;TZID=Europe/Oslo:20260105T090000,20260112T090000".
func readMoments(line string, loc *time.Location) (moments []moment, err error) {
	head, values, _ := strings.Cut(line, ":")
	for param := range strings.SplitSeq(head, ";") {
		if key, name, _ := strings.Cut(param, "="); strings.EqualFold(key, "TZID") {
			loc, err = zone.Load(strings.Trim(name, `"`))
			if err != nil {
				return nil, err
			}
		}
	}

	for value := range strings.SplitSeq(strings.ToUpper(values), ",") {
		m := moment{wholeDay: !strings.Contains(value, "T")}
		switch {
		case m.wholeDay:
			m.at, err = time.ParseInLocation("20060102", value, loc)
		case strings.HasSuffix(value, "Z"):
			m.at, err = time.Parse("20060102T150405Z", value)
		default:
			m.at, err = time.ParseInLocation("20060102T150405", value, loc)
		}
		if err != nil {
			return nil, fmt.Errorf("%q is not a date or time such as 20260105 or 20260105T090000", value)
		}
		moments = append(moments, m)
	}
	return moments, nil
}

// without leaves the excluded moments out of a series.
func (r recurrence) without(series Series) Series {
	return func(after time.Time) (time.Time, bool) {
		for {
			next, ok := series(after)
			if !ok || !slices.ContainsFunc(r.excluded, func(m moment) bool { return m.covers(next) }) {
				return next, ok
			}
			after = next
		}
	}
}

func (m moment) covers(t time.Time) bool {
	if m.wholeDay {
		return !t.Before(m.at) && t.Before(m.at.AddDate(0, 0, 1))
	}
	return t.Equal(m.at)
}
