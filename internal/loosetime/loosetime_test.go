package loosetime_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/internal/loosetime"
)

func TestParse(t *testing.T) {
	here := time.FixedZone("", 3*60*60)
	for want, spellings := range map[string][]string{
		"2026-03-14T21:30:00Z": {
			"1773523800", "1773523800000", "1773523800000000", "1773523800000000000", "1773523800.0", "20260314T213000Z",
			"2026-03-14 21:30:00 UTC", "2026-03-14t21:30z", "Sat, 14 Mar 2026 21:30:00 GMT", "Sat Mar 14 21:30:00 UTC 2026",
		},
		"2026-03-14T21:30:00-08:00": {
			"2026-03-14T21:30:00-08:00", "2026-03-14 21:30:00.000 -0800", "2026-03-14 21:30-08", "2026-03-14 21:30:00 -0800 PST",
			"March 14, 2026 at 9:30 PM PST", "Sat Mar 14 2026 21:30:00 GMT-0800 (Pacific Standard Time)", "Sat Mar 14 21:30:00 -0800 2026",
			"2026-03-14T21:30:00-08:00[America/Anchorage]", "14 Mar 2026 21:30 GMT-8",
		},
		"2026-03-14T21:30:00+03:00": {
			"2026-03-14 21:30", "2026/03/14 21:30:00,000", "14.03.2026, 21:30", "3/14/2026, 9:30:00\u202fPM", "14/03/2026 21:30",
			"Saturday, 14th of March 2026, 9:30 p.m.", "Sat Mar 14 21:30:00 2026", "20260314213000",
		},
		"2026-03-14T00:00:00+03:00": {"2026-03-14", "2026-3-14", "20260314", "Mar. 14, 2026", "14-Mar-2026", "14-03-2026"},
	} {
		for _, text := range spellings {
			got, err := loosetime.Parse(text)
			assert.NoError(t, err, text)
			assert.Equal(t, want, got.In(here).Format(time.RFC3339Nano), text)
		}
	}
}

func TestParseDoesNotGuess(t *testing.T) {
	for text, want := range map[string]string{
		"01/02/2026":           "could be in January or in February",
		"2026-03-14 21:30 IST": "has a zone that is unknown or could be several",
		"2026-02-30":           "is not a time",
		"2026-03-14 25:00":     "is not a time",
		"3/14/26":              "is not a time",
		"46095":                "is not a time",
		"yesterday":            "is not a time",
	} {
		_, err := loosetime.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}
