// Package timetext reads times and durations as people write them in flags and files.
package timetext

import (
	"fmt"
	"strings"
	"time"

	str2duration "github.com/xhit/go-str2duration/v2"
)

// Duration is [time.ParseDuration] with days and weeks too, and spaces between the parts. A day is 24 hours.
func Duration(text string) (time.Duration, error) {
	d, err := str2duration.ParseDuration(strings.Join(strings.Fields(text), ""))
	if err != nil {
		return 0, fmt.Errorf("%.80q is not a duration such as 90s, 10m, 1h30m or 2d", text)
	}
	return d, nil
}

// Time reads a time with an offset, a date alone, or a wall-clock time. The last
// two are in loc. If that is nil, a date is in UTC and a wall-clock time is refused.
func Time(text string, loc *time.Location) (time.Time, error) {
	stamp := strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, stamp); err == nil {
			return t, nil
		}
	}
	if date, err := time.Parse(time.DateOnly, stamp); err == nil {
		if loc == nil {
			return date, nil
		}
		return time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, loc), nil
	}

	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		wall, err := time.Parse(layout, stamp)
		if err != nil {
			continue
		}
		if loc == nil {
			return time.Time{}, fmt.Errorf("%q has no zone: add one, or an offset as in 2026-01-31T09:00:00+01:00", text)
		}
		t, err := time.ParseInLocation(layout, stamp, loc)
		if err == nil && t.Format(layout) != wall.Format(layout) {
			err = fmt.Errorf("%q does not exist in %s, whose clocks skip it", text, loc)
		}
		return t, err
	}
	return time.Time{}, fmt.Errorf("%.80q is not a date or an RFC 3339 time, such as 2026-01-31 or 2026-01-31T09:00:00Z", text)
}
