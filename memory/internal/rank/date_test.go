package rank

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/memory/internal/words"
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

		// Today is Saturday.
		"3 days ago":                      "2026-01-07+1",
		"a week ago":                      "2025-12-31+7",
		"the day before yesterday":        "2026-01-08+1",
		"on Tuesday":                      "2026-01-06+1",
		"last Saturday":                   "2026-01-03+1",
		"last weekend":                    "2026-01-03+2",
		"in the last three days":          "2026-01-07+4",
		"next Tuesday":                    "",
		"did the week last long":          "",
		"her last day":                    "",
		"Was war vor drei Tagen?":         "2026-01-07+1",
		"Was ist hier los?":               "",
		"am 3. März 2025":                 "2025-03-03+1",
		"am 03.04.2025":                   "2025-04-03+1",
		"Qu'ai-je fait hier ?":            "2026-01-09+1",
		"il y a deux jours":               "2026-01-08+1",
		"¿Qué pasó el 5 de mayo de 2024?": "2024-05-05+1",
		"el mes pasado":                   "2025-12-01+31",
		"pass me the mayo":                "",
		"Cosa ho fatto 4 giorni fa?":      "2026-01-06+1",
		"O que fiz na segunda-feira?":     "2026-01-05+1",
		"Wat deed ik eergisteren?":        "2026-01-08+1",
		"Что было 3 дня назад?":           "2026-01-07+1",
		"в пятницу":                       "2026-01-09+1",
		"İki gün önce ne oldu?":           "2026-01-08+1",
		"昨天发生了什么":                         "2026-01-09+1",
		"3日前":                             "2026-01-07+1",
	} {
		p := findPeriod(text, words.Analyze(text).Languages, date(2026, 1, 10))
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
