package rank

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/memory/internal/words"
)

// mention is a period, and the bytes of a query that name it.
type mention struct {
	period
	start, end int
}

// findPeriod returns the date that text names, or one of no days. A date of the
// calendar comes before one that counts from now, which is in the asker's zone.
func findPeriod(text string, in words.Languages, now time.Time) mention {
	today := date(now.Year(), int(now.Month()), now.Day())
	if m := findByPattern(text, today); m.days > 0 {
		return m
	}
	line := readDateWords(text, in)
	for _, find := range []func(phrases, int, time.Time) mention{phrases.month, phrases.year, phrases.count, phrases.day} {
		for i := range line {
			if m := find(line, i, today); m.days > 0 {
				return m
			}
		}
	}
	return mention{}
}

var (
	yearFirst   = regexp.MustCompile(`\b(\d{4})[-/年](\d\d?)[-/月](\d\d?)`)
	dayFirst    = regexp.MustCompile(`\b(\d\d?)\.(\d\d?)\.((?:19|20)\d\d)\b`)
	unspacedDay = regexp.MustCompile(`(\d{1,3}) ?(?:天前|日前|일 ?전)|(前天|一昨日|おととい|그저께)|(昨天|昨日|어제)|今天|今日|오늘`)
)

// findByPattern finds dates in figures, and in scripts that have no spaces.
func findByPattern(text string, today time.Time) mention {
	number := func(m []int, n int) int {
		v, _ := strconv.Atoi(text[max(0, m[2*n]):max(0, m[2*n+1])]) // An absent group is zero.
		return v
	}
	if strings.ContainsFunc(text, unicode.IsDigit) {
		if m := yearFirst.FindStringSubmatchIndex(text); m != nil {
			return mention{period{first: date(number(m, 1), number(m, 2), number(m, 3)), days: 1}, m[0], m[1]}
		}
		if m := dayFirst.FindStringSubmatchIndex(text); m != nil {
			return mention{period{first: date(number(m, 3), number(m, 2), number(m, 1)), days: 1}, m[0], m[1]}
		}
	}

	if !strings.ContainsFunc(text, runes.Unspaced) {
		return mention{}
	}
	m := unspacedDay.FindStringSubmatchIndex(text)
	if m == nil {
		return mention{}
	}
	ago := number(m, 1)
	if m[4] >= 0 {
		ago = 2
	} else if m[6] >= 0 {
		ago = 1
	}
	return mention{daysAgo(today, ago), m[0], m[1]}
}

// phrase is a word of a query, or a few that mean one thing in a date.
type phrase struct {
	meaning
	figures    bool // It is a number, written as one.
	start, end int
}

type phrases []phrase

// readDateWords splits text, and gives each phrase the sense that it has in one of the languages.
func readDateWords(text string, in words.Languages) phrases {
	var names []string
	var single phrases
	at := 0
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.Mn) }) {
		at += strings.Index(text[at:], word)
		names = append(names, words.Fold(word))
		single = append(single, phrase{start: at, end: at + len(word)})
		at += len(word)
	}

	var line phrases
	for i := 0; i < len(names); i++ {
		p := single[i]
		for n := min(longestPhrase, len(names)-i); n > 0; n-- {
			p.meaning = meaningOf(strings.Join(names[i:i+n], "_"), in)
			if p.sense != senseNone {
				i += n - 1
				p.end = single[i].end
				break
			}
		}
		if p.sense == senseNone {
			p.value, p.figures = ordinal(names[i])
		}
		if p.figures {
			p.sense = senseNumber
		}
		line = append(line, p)
	}
	return line
}

func meaningOf(name string, in words.Languages) meaning {
	for _, m := range meanings[name] {
		if in.Has(m.in) {
			return m
		}
	}
	return meaning{}
}

// ordinal reads "3", "3rd" and "1er".
func ordinal(word string) (int, bool) {
	if word == "" || word[0] > '9' {
		return 0, false
	}
	for _, suffix := range []string{"st", "nd", "rd", "th", "er"} {
		word = strings.TrimSuffix(word, suffix)
	}
	n, err := strconv.Atoi(word)
	return n, err == nil && n <= 9999
}

// at returns the phrase at i, which has no sense if there is none.
func (line phrases) at(i int) phrase {
	if i < 0 || i >= len(line) {
		return phrase{}
	}
	return line[i]
}

func (line phrases) span(p period, from, to int) mention {
	return mention{p, line[from].start, line[to].end}
}

func (p phrase) says(which int) bool { return p.sense == senseWhich && p.value == which }
func (p phrase) isDay() bool         { return p.figures && 1 <= p.value && p.value <= 31 }
func (p phrase) isYear() bool        { return p.figures && 1900 <= p.value && p.value < 2100 }

// beside returns the position next to i in a direction, past an "of".
func (line phrases) beside(i, direction int) int {
	if line.at(i+direction).sense == senseOf {
		return i + 2*direction
	}
	return i + direction
}

// month reads "3rd of May 2023", "May 3, 2023" and "in May" around the month's name at i.
func (line phrases) month(i int, _ time.Time) mention {
	if line[i].sense != senseMonth {
		return mention{}
	}
	var day, year int
	from, to := i, i
	if before := line.beside(i, -1); line.at(before).isDay() {
		day, from = line[before].value, before
	} else if line.at(i + 1).isDay() {
		day, to = line[i+1].value, i+1
	}
	if after := line.beside(to, 1); line.at(after).isYear() {
		year, to = line[after].value, after
	}

	lead := line.at(from - 1)
	switch {
	case lead.sense == senseDuring || lead.sense == senseOf || lead.says(last):
		from--
	case day == 0 && year == 0: // Alone, "may" and "April" are no dates.
		return mention{}
	}
	p := period{first: date(cmp.Or(year, 2000), line[i].value, max(day, 1)), days: 1, anyYear: year == 0}
	if day == 0 {
		p.days = p.first.AddDate(0, 1, -1).Day()
	}
	return line.span(p, from, to)
}

// year reads "in 2022".
func (line phrases) year(i int, _ time.Time) mention {
	lead := line.at(i - 1).sense
	if !line[i].isYear() || lead != senseDuring && lead != senseOf {
		return mention{}
	}
	return line.span(period{first: date(line[i].value, 1, 1), days: 365}, i, i)
}

// count reads "3 days ago", "last week" and "the last 3 days" around the unit at i.
// The word that places it comes before it in some languages, and after it in others.
func (line phrases) count(i int, today time.Time) mention {
	if line[i].sense != senseUnit {
		return mention{}
	}
	unit, n, from := line[i].value, 1, i
	if line.at(i-1).sense == senseNumber {
		n, from = line[i-1].value, i-1
	}
	for _, at := range []int{from - 1, i + 1} {
		var p period
		switch place := line.at(at); {
		case place.sense == senseAgo:
			p = unitsAgo(today, unit, n)
		case at > i && place.in.Has(words.English): // "Did the week last?"
		case place.says(last) && from < i:
			p = since(unitsAgo(today, unit, n).first, today)
		case place.says(last):
			p = lastUnit(today, unit)
		case place.says(this) && at < i:
			p = thisUnit(today, unit)
		}
		if p.days > 0 {
			return line.span(p, min(at, from), max(at, i))
		}
	}
	return mention{}
}

// day reads "yesterday" and "on Monday" at i.
func (line phrases) day(i int, today time.Time) mention {
	if line[i].sense == senseDay {
		return line.span(daysAgo(today, line[i].value), i, i)
	}
	before, after := line.at(i-1), line.at(i+1)
	if after.in.Has(words.English) {
		after = phrase{}
	}
	if line[i].sense != senseWeekday || before.says(coming) || after.says(coming) {
		return mention{}
	}

	// On a Monday, "on Monday" is a week ago: one would say "today" otherwise.
	p := daysAgo(today, (int(today.Weekday())-line[i].value+6)%7+1)
	switch {
	case before.says(last):
		return line.span(p, i-1, i)
	case after.says(last):
		return line.span(p, i, i+1)
	}
	p.doubtful, p.weekday = true, true
	return line.span(p, i, i)
}
