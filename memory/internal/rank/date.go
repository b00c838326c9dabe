package rank

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// period is the days that a query names.
type period struct {
	first   time.Time
	days    int  // Zero if the query names none.
	anyYear bool // The year of first means nothing.
}

// lateDays is how long after an event people still tell of it.
const lateDays = 7

const monthNames = `(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)`

var (
	isoDate      = regexp.MustCompile(`\b(\d{4})[-/年](\d\d?)[-/月](\d\d?)`)
	writtenDate  = regexp.MustCompile(`(?i)\b(?:(in|of|during|since|last|early|late|mid)[ -])?(?:(\d\d?)(?:st|nd|rd|th)? (?:of )?)?` + monthNames + `\b\.?(?: (\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(\d{4})\b)?`)
	wholeYear    = regexp.MustCompile(`(?i)\b(?:in|of|during|spring|summer|autumn|fall|winter) ((?:19|20)\d\d)\b`)
	relativeDate = regexp.MustCompile(`(?i)\b(?:yesterday|last (?:night|week|month))\b`)
)

// findPeriod returns the first date in text, and the bytes that name it.
func findPeriod(text string, now time.Time) (p period, start, end int) {
	group := func(m []int, n int) string { return text[max(0, m[2*n]):max(0, m[2*n+1])] }
	number := func(m []int, n int) int {
		v, _ := strconv.Atoi(group(m, n)) // An absent group is zero.
		return v
	}
	if m := isoDate.FindStringSubmatchIndex(text); m != nil {
		return period{first: date(number(m, 1), number(m, 2), number(m, 3)), days: 1}, m[0], m[1]
	}
	for _, m := range writtenDate.FindAllStringSubmatchIndex(text, -1) {
		day, year := cmp.Or(number(m, 2), number(m, 4)), number(m, 5)
		month, err := time.Parse("Jan", group(m, 3)[:3])
		if err != nil || day > 31 || day == 0 && year == 0 && group(m, 1) == "" { // Alone, "may" and "April" are no dates.
			continue
		}
		p = period{first: date(cmp.Or(year, 2000), int(month.Month()), max(day, 1)), days: 1, anyYear: year == 0}
		if day == 0 {
			p.days = p.first.AddDate(0, 1, -1).Day()
		}
		return p, m[0], m[1]
	}
	if m := wholeYear.FindStringSubmatchIndex(text); m != nil {
		return period{first: date(number(m, 1), 1, 1), days: 365}, m[2], m[3]
	}
	if m := relativeDate.FindStringIndex(text); m != nil {
		now = now.UTC()
		switch strings.ToLower(group(m, 0)) {
		case "last week":
			p = period{first: now.AddDate(0, 0, -13), days: 13}
		case "last month":
			p = period{first: date(now.Year(), int(now.Month())-1, 1), days: 31}
		default:
			p = period{first: now.AddDate(0, 0, -1), days: 1}
		}
		return p, m[0], m[1]
	}
	return period{}, 0, 0
}

func date(year, month, day int) time.Time {
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
}

// terms returns the index terms of the period. A year selects too little to have any.
func (p period) terms() []string {
	switch {
	case p.days == 0 || p.days > 31:
		return nil
	case p.days >= 28:
		return []string{monthTerm(p.first)}
	}
	var terms []string
	for i := range p.days + 2 {
		terms = append(terms, dayTerm(p.first.AddDate(0, 0, i)))
	}
	return terms
}

// nearness is 1 for a day in the period, and falls to 0 over the days after it.
func (p period) nearness(day int) float64 {
	if p.days == 0 {
		return 0
	}
	since := day - dayOf(p.first)
	if p.anyYear {
		then := time.Unix(int64(day)*86400, 0).UTC()
		if since = day - dayOf(date(then.Year(), int(p.first.Month()), p.first.Day())); since < -1 {
			since += 365
		}
	}
	switch late := since - p.days + 1; {
	case since < -1 || late > lateDays:
		return 0
	case since == -1: // It may have been that day where the speaker was.
		return 0.5
	default:
		return 1 - float64(max(0, late))/(2*lateDays)
	}
}
