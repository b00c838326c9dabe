package scheduler_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/scheduler"
)

func TestTimesAsPeopleWriteThem(t *testing.T) {
	for want, when := range map[string]scheduler.When{
		"01-02T00:30 01-03T00:30": {Cron: "CRON_TZ=Asia/Kolkata 0 6 * * *"},
		"01-01T21:00 01-02T21:00": {Cron: "TZ=japan 0 6 * * *", Zone: "Japan"},
		"01-01T14:00 01-02T14:00": {Cron: "0 9 * * *", Zone: "america/new_york"},

		"01-04T00:00 01-07T00:00 01-11T00:00 01-18T00:00 01-25T00:00 02-01T00:00 02-04T00:00": {RRule: "FREQ=MONTHLY;BYDAY=1MO,FR"},
		"01-04T00:00 01-07T00:00 01-11T00:00":                                                 {RRule: "FREQ=YEARLY;BYDAY=1MO,FR"},

		"01-09T23:00 01-16T23:00": {RRule: "DTSTART;VALUE=DATE:20300110\nRRULE:FREQ=WEEKLY", Zone: "Europe/Oslo"},
		"01-02T08:00 01-05T08:00 01-07T08:00": {RRule: "DTSTART;TZID=Europe/Oslo:20300102T090000\r\nRRULE:FREQ=DAILY\r\n" +
			"EXDATE;VALUE=DATE:20300103\r\nEXDATE:20300104T080000Z,20300106T090000\r\n"},
	} {
		times, err := when.Next(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), len(strings.Fields(want)))
		require.NoError(t, err)
		var got []string
		for _, at := range times {
			got = append(got, at.Format("01-02T15:04"))
		}
		assert.Equal(t, want, strings.Join(got, " "))
	}
}

func TestAWhenSaysItsZone(t *testing.T) {
	assert.Equal(t, "0 9 * * * in UTC", scheduler.When{Cron: "0 9 * * *"}.String())
	assert.Equal(t, "0 9 * * * in Japan", scheduler.When{Cron: "CRON_TZ=Japan 0 9 * * *"}.String())
	_, err := scheduler.When{Cron: "CRON_TZ=Japan 0 9 * * *", Zone: "Europe/Oslo"}.Next(epoch, 1)
	assert.ErrorContains(t, err, "keep one of them")
}
