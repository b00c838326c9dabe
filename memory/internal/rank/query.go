package rank

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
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

// framing holds the stems with which people ask for a memory, rather than say what it is about.
var framing = words.Set(`rememb recal remind mention discuss talk say tell earlier previous regard similar
	kind type sort describ recent specif particular current main various`)

var (
	asksWhen = regexp.MustCompile(`(?i)\b(?:when|how long|(?:what|which) (?:day|date|week|month|year))\b`)
	asksName = regexp.MustCompile(`(?i)\b(?:where|which|who|whom|names?|called)\b`)
)

// term is one term of a query.
type term struct {
	text      string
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
	wantsTime, wantsName bool
	personal             bool              // It speaks of "my" or "our" things.
	origins              [][]index.Posting // The chunks that its date, or failing all else its speakers, select.

	chunks     int
	mass       float64      // The sum of the terms' weights.
	topic      float64      // The rarity of its main terms together, known to the index or not.
	saturation [256]float64 // BM25's factor for the low byte of a posting's weight.
}

func parse(text string, now time.Time) *query {
	q := &query{wantsTime: asksWhen.MatchString(text), wantsName: asksName.MatchString(text)}
	var dateStart, dateEnd int
	q.period, dateStart, dateEnd = findPeriod(text, now)
	seen := map[string]int{}
	for _, token := range words.Split(text) {
		if token.Kind == words.Stop {
			q.personal = q.personal || token.Term == "my" || token.Term == "our"
			continue
		}
		minor := token.Kind == words.Part || framing[token.Term] || dateStart <= token.Start && token.Start < dateEnd
		if i, ok := seen[token.Term]; ok {
			q.terms[i].minor = q.terms[i].minor && minor
		} else if len(q.terms) < maxLookups {
			seen[token.Term] = len(q.terms)
			q.terms = append(q.terms, term{text: token.Term, kind: token.Kind, minor: minor})
		}
	}
	return q
}

// narrow keeps the rarest terms of a long query. Those that go still count towards its topic.
func (q *query) narrow(ctx context.Context, r index.Reader, scope string) error {
	var l index.Lookup
	for _, t := range q.terms {
		l.Count = append(l.Count, t.text)
	}
	found, err := r.Find(ctx, scope, l)
	if err != nil {
		return err
	}
	q.chunks = found.Chunks
	for i := range q.terms {
		q.terms[i].chunks = found.Counts[i]
	}
	unknownLast := func(t term) int { return cmp.Or(t.chunks, math.MaxInt) }
	slices.SortStableFunc(q.terms, func(a, b term) int { return cmp.Compare(unknownLast(a), unknownLast(b)) })
	for _, t := range q.terms[maxTerms:] {
		q.topic += q.rarity(t.chunks) * is(t.topical())
	}
	q.terms = q.terms[:maxTerms]
	return nil
}

// topical reports whether t says what the query is about. An unknown pair is most likely no word.
func (t *term) topical() bool { return !t.name && !t.minor && (t.kind == words.Word || t.chunks > 0) }

// weigh sets what each term is worth, given how many postings the index has.
func (q *query) weigh(postings int) {
	for i := range q.terms {
		t := &q.terms[i]
		t.weight = q.rarity(t.chunks)
		q.topic += t.weight * is(t.topical())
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
	}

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

// load reads the query's part of the index, which for most queries takes one call.
func (q *query) load(ctx context.Context, r index.Reader, scope string) error {
	if len(q.terms) > maxTerms {
		if err := q.narrow(ctx, r, scope); err != nil {
			return err
		}
	}
	l := index.Lookup{Read: q.period.terms()}
	days := len(l.Read)
	targets := map[*[]index.Posting]int{} // The position of each list's term.
	want := func(list *[]index.Posting, term string) {
		if !slices.Contains(l.Read, term) {
			l.Read = append(l.Read, term)
		}
		targets[list] = slices.Index(l.Read, term)
	}
	for i := range q.terms {
		t := &q.terms[i]
		l.Count = append(l.Count, speakerMark+t.text)
		want(&t.postings, t.text)
		if p := prefix(t.text); p != "" && !t.minor {
			want(&t.related, p)
		}
		if category := words.Category(t.text); category != "" && !t.minor {
			want(&t.instances, categoryMark+category)
		}
	}
	found, err := r.Find(ctx, scope, l)
	if err != nil {
		return err
	}
	for list, at := range targets {
		*list = found.Lists[at]
	}
	var speakers index.Lookup
	for i := range q.terms {
		t := &q.terms[i]
		if t.chunks, t.name = len(t.postings), found.Counts[i] > 0; t.name {
			t.related, t.instances, speakers.Read = nil, nil, append(speakers.Read, l.Count[i])
		}
	}
	q.chunks, q.origins = found.Chunks, found.Lists[:days]
	q.weigh(found.Postings)

	if q.topic == 0 && days == 0 && len(speakers.Read) > 0 { // "What did Ana say?"
		found, err = r.Find(ctx, scope, speakers)
		q.origins = found.Lists
	}
	return err
}
