package rank

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFindPeriod(t *testing.T) {
	for text, want := range map[string]string{
		"on 11 December, 2023?":    "2023-12-11+1",
		"on Dec 3rd 2023":          "2023-12-03+1",
		"the 4th of july":          "any-07-04+1",
		"in February 2024":         "2024-02-01+29",
		"camping in June":          "any-06-01+30",
		"see 2026-03-01":           "2026-03-01+1",
		"in 2022":                  "2022-01-01+365",
		"what broke yesterday":     "2026-01-09+1",
		"last month":               "2025-12-01+31",
		"may I ask April for help": "",
		"port 2022":                "",
	} {
		p, _, _ := findPeriod(text, date(2026, 1, 10))
		got := ""
		if layout := map[bool]string{false: "2006-01-02", true: "any-01-02"}[p.anyYear]; p.days > 0 {
			got = fmt.Sprint(p.first.Format(layout), "+", p.days)
		}
		assert.Equal(t, want, got, text)
	}
}

func TestNearnessCrossesTheYear(t *testing.T) {
	december := period{first: date(2000, 12, 1), days: 31, anyYear: true}
	assert.InDelta(t, 1, december.nearness(dayOf(date(2025, 12, 31))), 0)
	assert.InDelta(t, 0.5, december.nearness(dayOf(date(2026, 1, 7))), 0)
	assert.Zero(t, december.nearness(dayOf(date(2026, 1, 8))))
}
