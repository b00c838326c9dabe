package memory

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// looseTime is a time as models and exports write it: RFC 3339, also without
// its zone, seconds or time of day, or else Unix seconds or milliseconds.
type looseTime struct {
	t               time.Time
	noZone, dayOnly bool
}

func (l *looseTime) UnmarshalJSON(raw []byte) error {
	text := string(raw)
	if json.Unmarshal(raw, &text) == nil && (text == "" || text == "null") {
		return nil
	}
	// From 1973 on, the two units cannot be taken for each other or for 20260301.
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 1e8 && n < 1e14 {
		if n < 1e11 {
			n *= 1000
		}
		l.t = time.UnixMilli(int64(math.Round(n)))
		return nil
	}
	stamp := strings.ReplaceAll(strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1), " ", "")
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", "UTC", ""} {
			if t, err := time.Parse(time.DateOnly+clock+zone, stamp); err == nil {
				*l = looseTime{t: t, noZone: zone == "", dayOnly: clock == ""}
				return nil
			}
		}
	}
	return fmt.Errorf("%.40q is not a time: write it as 2026-03-01T09:30:00Z", text)
}

// in returns the time in UTC, reading one that named no zone as in the given one.
func (l looseTime) in(zone *time.Location) time.Time {
	t := l.t
	if l.noZone {
		t = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
	}
	return t.UTC()
}

// endIn is in for a deadline, which includes all of its day.
func (l looseTime) endIn(zone *time.Location) time.Time {
	if l.dayOnly {
		l.t = l.t.Add(day - time.Second)
	}
	return l.in(zone)
}
