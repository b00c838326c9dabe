package rank

import (
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/steward/steward/memory/index"
	"github.com/steward/steward/memory/internal/words"
)

const (
	maxLookups = 256 // How many distinct terms of a query are looked up.
	maxTerms   = 32  // How many of those, the rarest, are searched for.

	minorShare = 0.3 // What a part of an identifier or date is worth, to a word.
	nameShare  = 0.1 // And a speaker's name, which in a text is mostly a greeting.
)

var asksHowLong = regexp.MustCompile(`(?i)\b(?:how long|(?:what|which) (?:day|date|week|month|year))\b`)

// term is one term of a query.
type term struct {
	text      string
	stems     []string // In other languages.
	short     string   // Of a hash.
	dates     bool     // It names a day, and may or may not be what the query is about.
	kind      words.Kind
	minor     bool // It helps to order the results, but does not say what the query is about.
	name      bool // It names a speaker.
	chunks    int
	weight    float64
	postings  []index.Posting
	related   []index.Posting // Of the words that start alike.
	instances []index.Posting // Of the members of the category that it names.
}

// query is a parsed query with its part of the index.
type query struct {
	words                int // How many of its terms are not minor.
	terms                []term
	speakers             []uint16 // The hashes of those whom it names.
	period               period
	zone                 *time.Location // The asker's.
	inflected            bool           // It is in a language whose words have more forms than its stemmer knows.
	foreign              bool           // It is in Latin letters, and not in English.
	self                 bool           // It asks what "I" or "we" did.
	looksBack            bool           // It asks what was, and not what should be.
	aboutDay             bool           // It asks what happened in its period, and for little else.
	wantsTime, wantsName bool
	personal             bool              // It speaks of "my" or "our" things.
	origins              [][]index.Posting // The chunks that its date, or failing all else its speakers, select.

	chunks     int
	scale      float64      // What makes a term's weight a share of the query's.
	mass       float64      // The sum of the terms' weights.
	topic      float64      // The rarity of its main terms together, known to the index or not.
	saturation [256]float64 // BM25's factor for the low byte of a posting's weight.
}

func parse(text string, now time.Time) *query {
	analyzed := words.Analyze(text)
	date := findPeriod(text, analyzed.Languages, now)
	q := &query{period: date.period, zone: now.Location(), foreign: analyzed.Foreign}
	q.inflected = analyzed.Sure || analyzed.Languages.Has(words.Russian|words.Arabic|words.Tamil)

	var roles role
	seen := map[string]int{}
	for _, token := range analyzed.Tokens {
		role := roleOf(text[token.Start:token.End], token, analyzed)
		roles |= role
		if token.Kind == words.Stop || token.Kind == words.Grammar && analyzed.Sure {
			continue
		}
		t := term{text: token.Term, stems: token.Stems, short: token.Short, kind: token.Kind}
		t.dates = token.Start < date.end && token.End > date.start
		t.minor = token.Kind == words.Part || token.Kind == words.Grammar || role&frames != 0 || t.dates && !date.doubtful
		if i, ok := seen[token.Term]; ok {
			q.terms[i].minor = q.terms[i].minor && t.minor
			q.terms[i].dates = q.terms[i].dates && t.dates
		} else if len(q.terms) < maxLookups {
			seen[token.Term] = len(q.terms)
			q.terms = append(q.terms, t)
		}
	}

	q.personal = roles&possesses != 0
	q.self = roles&self != 0 && strings.ContainsAny(text, "?？")
	q.looksBack = roles&(frames|looksBack) != 0
	q.wantsName = roles&asksName != 0
	q.wantsTime = roles&asksWhen != 0 || asksHowLong.MatchString(text)
	return q
}

// topical reports whether t says what the query is about. An unknown pair is most likely no word.
func (t *term) topical() bool {
	return !t.name && !t.minor && !t.dates && (t.kind == words.Word || t.chunks > 0)
}

// weigh sets what each term is worth, given how many postings the index has.
func (q *query) weigh(postings int) {
	var topics float64
	for i := range q.terms {
		t := &q.terms[i]
		t.weight = q.rarity(t.chunks)
		q.topic += t.weight * is(t.topical())
		if q.inflected && t.chunks == 0 { // The archive may well have it, in another form.
			q.topic -= t.weight * is(t.topical()) / 2
		}
		if t.name {
			q.speakers = append(q.speakers, uint16(hash(t.text, 255))) //nolint:gosec // It is below 256.
			t.weight *= nameShare
		} else if t.minor {
			t.weight *= minorShare
		}
		if !t.minor {
			q.words++
		}
		q.mass += t.weight * is(t.chunks > 0)
		topics += is(t.topical())
	}
	// Between no scaling and full scaling, so that priors count for less in a long query.
	q.scale = 1 / math.Sqrt(max(q.mass, q.rarity(q.chunks/2))*q.rarity(1))
	// "What did I work on yesterday?" has one word, which the answer need not have.
	onlyDay := q.topic == 0 || q.self && topics == 1 && !q.period.doubtful
	// "What should I do today?" does not ask what was said today.
	meant := !q.period.doubtful || q.looksBack
	q.aboutDay = len(q.origins) > 0 && onlyDay && meant

	// A chunk has about 1.6 postings for each word, with its prefix and categories, and three of its origin.
	const k1, b = 0.6, 0.3
	mean := max(1, (float64(postings)/float64(max(1, q.chunks))-3)/1.6)
	for w := range q.saturation {
		frequency, length := float64(w&3+1), math.Exp2(float64(w>>2)/lengthSteps)-1
		q.saturation[w] = frequency * (k1 + 1) / (frequency + k1*(1-b+b*length/mean))
	}
}

// rarity is the inverse document frequency, counted as if the archive had some
// further chunks about other things: among two items no word would be rare.
func (q *query) rarity(chunks int) float64 {
	const unseen = 30
	return math.Log(float64(q.chunks+unseen) / (float64(chunks) + 0.5))
}
