package timetext

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"2d": 48 * time.Hour, "1h30m": 90 * time.Minute, "1d 12h": 36 * time.Hour, "1.5d": 36 * time.Hour, "1w": 168 * time.Hour, "0": 0} {
		got, err := Duration(text)
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "90", "1y", "999999999d"} {
		_, err := Duration(text)
		assert.ErrorContains(t, err, "is not a duration", text)
	}
}

func TestTime(t *testing.T) {
	lisbon, err := time.LoadLocation("Europe/Lisbon")
	require.NoError(t, err)
	for _, c := range []struct {
		text string
		loc  *time.Location
		want string
	}{
		{"2036-07-04T08:30", lisbon, "2036-07-04T07:30:00Z"},
		{"2036-07-04 08:30:15", lisbon, "2036-07-04T07:30:15Z"},
		{"2036-07-04T08:30+02:00", lisbon, "2036-07-04T06:30:00Z"},
		{"2036-07-04", lisbon, "2036-07-03T23:00:00Z"},
		{"2036-07-04", nil, "2036-07-04T00:00:00Z"},
		{"2036-07-04T08:30", nil, "has no zone"},
		{"2036-03-30T01:30", lisbon, "whose clocks skip it"},
		{"07/04/2036", lisbon, "is not a date"},
	} {
		got, err := Time(c.text, c.loc)
		if err != nil {
			assert.ErrorContains(t, err, c.want)
		} else {
			assert.Equal(t, c.want, got.UTC().Format(time.RFC3339))
		}
	}
}
