// Package rank decides what the index holds about a chunk, and which chunks
// answer a query best.
//
// A search has two passes. The first reads only the postings of the query's
// terms, and picks candidates. The second reads the traits of those and of
// their neighbours, and scores each as a weighted sum of a few signals.
package rank

import (
	"hash/fnv"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/steward/steward/memory/index"
	"github.com/steward/steward/memory/internal/words"
)

// Doc is a chunk of text with what is known of its origin.
type Doc struct {
	Text    string
	Speaker string
	ByModel bool // An assistant wrote it.
	// Thread is shared by the turns of one conversation, which lend each other
	// their words. It is empty for a statement that stands alone.
	Thread string
	Time   time.Time
}

// Terms that are not words start with a character that no word has.
const (
	speakerMark  = "^"
	dateMark     = "@"
	prefixMark   = "~"
	categoryMark = "#"
)

// prefixLen is how many letters two words must share to count as related.
const prefixLen = 4

// traits packs, from the top, the thread's hash (24 bits), the day (18), flags
// (8), the speaker's hash (8) and the length (6).
type traits uint64

const (
	indexed traits = 1 << (14 + iota)
	asks           // It has a question mark.
	endsAsking
	tellsTime
	hasName
	byModel
)

func (t traits) has(flag traits) bool { return t&flag != 0 }
func (t traits) thread() traits       { return t >> 40 }
func (t traits) day() int             { return int(t >> 22 & (1<<18 - 1)) }
func (t traits) speaker() uint16      { return uint16(t >> 6 & 0xff) }
func (t traits) length() uint16       { return uint16(t & 63) }

// A weight packs the speaker's hash (8 bits), the length (6) and the term's
// frequency less one (2), so that the first pass needs nothing else.
func weight(t traits, frequency int) uint16 {
	return t.speaker()<<8 | t.length()<<2 | uint16(min(frequency, 4)-1) //nolint:gosec // It is from 0 to 3.
}

// Lengths are kept on a logarithmic scale, with this many steps to a doubling.
const lengthSteps = 6

func dayOf(t time.Time) int { return int(min(max(t.Unix()/86400, 0), 1<<18-1)) }

// hash maps s to a number from 1 to limit, and the empty string to 0.
func hash(s string, limit uint32) traits {
	if s == "" {
		return 0
	}
	h := fnv.New32a()
	_, _ = h.Write([]byte(s)) // It never fails.
	return traits(1 + h.Sum32()%limit)
}

var timeWords = words.Set(`yesterday today tonight tomorrow ago last next recent week weekend month year night
		monday tuesday wednesday thursday friday saturday sunday spring summer autumn winter sinc`)

// Entry returns what the index is to hold about d.
func Entry(d Doc) index.Entry {
	var order []string
	counts := map[string]int{}
	add := func(term string) {
		if counts[term]++; counts[term] == 1 {
			order = append(order, term)
		}
	}
	t, length := indexed, 0
	for _, token := range words.Split(d.Text) {
		if token.Kind == words.Stop {
			continue
		}
		if timeWords[token.Term] {
			t |= tellsTime
		}
		if isName(d.Text, token) {
			t |= hasName
		}
		length++
		add(token.Term)
		if p := prefix(token.Term); p != "" && len(token.Term) > prefixLen {
			add(p)
		}
		for _, category := range words.Categories(token.Term) {
			add(categoryMark + category)
		}
	}
	if last := strings.LastIndexAny(d.Text, "?？"); last >= 0 {
		t |= asks
		if !strings.ContainsAny(d.Text[last:], ".!。") {
			t |= endsAsking
		}
	}

	if d.ByModel {
		t |= byModel
	}

	name := ""
	for _, token := range words.Split(d.Speaker) {
		if token.Kind == words.Stop || token.Kind == words.Part {
			continue
		}
		if name == "" {
			name = token.Term
			add(speakerMark + name)
		} else {
			add(token.Term)
		}
	}
	add(dayTerm(d.Time))
	add(monthTerm(d.Time))

	t |= hash(d.Thread, 1<<24-1)<<40 | traits(dayOf(d.Time))<<22 | hash(name, 255)<<6 | //nolint:gosec // The day is not negative.
		traits(min(63, math.Round(lengthSteps*math.Log2(float64(1+length)))))
	e := index.Entry{Traits: uint64(t), Terms: make([]index.Term, len(order))}
	for i, term := range order {
		e.Terms[i] = index.Term{Text: term, Weight: weight(t, counts[term])}
	}
	return e
}

// isName reports whether a word is capitalized within a sentence or a quotation.
// One that ends an exclamation is mostly the listener's, and does not count.
func isName(text string, t words.Token) bool {
	first, _ := utf8.DecodeRuneInString(text[t.Start:])
	before, spaced := strings.CutSuffix(text[:t.Start], " ")
	last, _ := utf8.DecodeLastRuneInString(before)
	return unicode.IsUpper(first) && (spaced && unicode.IsLower(last) || !spaced && (last == '"' || last == '“')) &&
		!strings.HasPrefix(text[t.End:], "!")
}

// prefix returns the term that a plain word shares with its relatives, if any.
func prefix(term string) string {
	if len(term) < prefixLen || strings.ContainsFunc(term, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return ""
	}
	return prefixMark + term[:prefixLen]
}

// Dates are indexed without their year, which queries often leave out.
func dayTerm(t time.Time) string   { return dateMark + t.UTC().Format("0102") }
func monthTerm(t time.Time) string { return dateMark + t.UTC().Format("01") }
