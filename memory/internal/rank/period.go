package rank

import "time"

// period is the days that a query names. Days are midnights in UTC, whatever zone they are days of.
type period struct {
	first   time.Time
	days    int  // Zero if the query names none.
	anyYear bool // The year of first means nothing.
	// doubtful says that it may be the day that the query is about, and not the
	// day when that was said, as in "the meeting on Friday".
	doubtful bool
	weekday  bool // It is doubtful, and a weekday alone.
}

// lateDays is how long after an event people still tell of it.
const lateDays = 7

func date(year, month, day int) time.Time {
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
}

func dayOf(midnight time.Time) int { return int(midnight.Unix() / 86400) }

func daysAgo(today time.Time, n int) period {
	return period{first: today.AddDate(0, 0, -n), days: 1, doubtful: n == 0}
}

func since(first, today time.Time) period {
	return period{first: first, days: dayOf(today) - dayOf(first) + 1}
}

// unitsAgo is as vague as its unit: "two weeks ago" is seldom exactly 14 days.
func unitsAgo(today time.Time, unit, n int) period {
	switch unit {
	case unitDay:
		return daysAgo(today, n)
	case unitMonth:
		return period{first: today.AddDate(0, -n, -13), days: 27}
	case unitYear:
		return period{first: today.AddDate(-n, -3, 0), days: 183}
	}
	return period{first: today.AddDate(0, 0, -7*n-3), days: 7}
}

func lastUnit(today time.Time, unit int) period {
	switch unit {
	case unitWeek: // People mean the week before this one, or the last seven days.
		first := thisUnit(today, unitWeek).first.AddDate(0, 0, -7)
		return since(first, today.AddDate(0, 0, -1))
	case unitWeekend:
		return period{first: thisUnit(today, unitWeek).first.AddDate(0, 0, -2), days: 2}
	case unitMonth:
		end := today.AddDate(0, 0, -today.Day())
		return since(date(end.Year(), int(end.Month()), 1), end)
	case unitYear:
		return since(date(today.Year()-1, 1, 1), date(today.Year(), 1, 0))
	}
	return period{} // "Her last day" is no date.
}

func thisUnit(today time.Time, unit int) period {
	var p period
	switch unit {
	case unitWeek:
		p = since(today.AddDate(0, 0, -(int(today.Weekday())+6)%7), today)
	case unitMonth:
		p = since(date(today.Year(), int(today.Month()), 1), today)
	}
	p.doubtful = true
	return p
}

// terms returns the index terms of the period. A year selects too little to have any.
func (p period) terms() []string {
	if p.days == 0 || p.days > 31 {
		return nil
	}
	// A chunk with no zone is indexed under its day in UTC, which may be the day before or after.
	before, after := p.first.AddDate(0, 0, -1), p.first.AddDate(0, 0, p.days)
	if p.first.Day() == 1 && after.Day() == 1 {
		return []string{monthTerm(p.first), dayTerm(before), dayTerm(after)}
	}
	var terms []string
	for i := range p.days + 2 {
		terms = append(terms, dayTerm(p.first.AddDate(0, 0, i)))
	}
	return append(terms, dayTerm(before))
}

// nearness is 1 for a day in the period, and falls to 0 over the days after it.
func (p period) nearness(day int) float64 {
	if p.days == 0 {
		return 0
	}
	since := day - dayOf(p.first)
	if p.anyYear {
		then := time.Unix(int64(day)*86400, 0).UTC()
		since = day - dayOf(date(then.Year(), int(p.first.Month()), p.first.Day()))
		if since < -1 {
			since += 365
		}
	}
	switch late := since - p.days + 1; {
	case since < -1 || late > lateDays:
		return 0
	case since == -1: // The asker may be in another zone, or a day out.
		return 0.5
	default:
		return 1 - float64(max(0, late))/(2*lateDays)
	}
}
