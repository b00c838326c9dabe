// Package rank decides what the index holds about a chunk, and which chunks
// answer a query best.
//
// A search has two passes. The first reads only the postings of the query's
// terms, and picks candidates. The second reads the traits of those and of
// their neighbours, and scores each as a weighted sum of a few signals.
package rank

import (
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
	Time   time.Time // In the speaker's zone, or in UTC if that is unknown.
}

// Terms that are not words start with a character that no word has.
const (
	speakerMark  = "^"
	dateMark     = "@"
	prefixMark   = "~"
	categoryMark = "#"
	foreignTerm  = "%" // Of a chunk that is in Latin letters, and not in English.
)

// prefixLen is how many letters two words must share to count as related.
const prefixLen = 4

var timeWords = words.Set(`yesterday today tonight tomorrow ago last next recent week weekend month year night
		monday tuesday wednesday thursday friday saturday sunday spring summer autumn winter sinc`)

// Entry returns what the index is to hold about d, and how many words of it can be searched for.
func Entry(d Doc) (index.Entry, int) {
	var b bag
	t, length := b.addText(d.Text)
	name := b.addSpeaker(d.Speaker)
	b.add(dayTerm(d.Time))
	b.add(monthTerm(d.Time))

	t |= indexed | questionTraits(d.Text) | timeTraits(d.Time) | lengthTraits(length)
	t |= hash(d.Thread, maxThread)<<threadShift | hash(name, 255)<<6
	if d.ByModel {
		t |= byModel
	}

	e := index.Entry{Traits: uint64(t), Terms: make([]index.Term, len(b.order))}
	for i, term := range b.order {
		e.Terms[i] = index.Term{Text: term, Weight: weight(t, b.counts[term])}
	}
	return e, length
}

// bag counts the terms of a chunk.
type bag struct {
	order  []string
	counts map[string]int
}

func (b *bag) add(term string) {
	if b.counts == nil {
		b.counts = map[string]int{}
	}
	b.counts[term]++
	if b.counts[term] == 1 {
		b.order = append(b.order, term)
	}
}

// addText returns the traits that the words give, and how many of them say something.
func (b *bag) addText(text string) (t traits, length int) {
	analyzed := words.Analyze(text)
	if analyzed.Sure {
		b.add(foreignTerm)
	}
	for _, token := range analyzed.Tokens {
		if token.Kind == words.Stop {
			continue
		}
		b.add(token.Term)
		if token.Kind == words.Grammar {
			continue
		}

		length++
		if timeWords[token.Term] {
			t |= tellsTime
		}
		if isName(text, token) {
			t |= hasName
		}
		for _, stem := range token.Stems {
			b.add(stem)
		}
		if token.Short != "" {
			b.add(token.Short)
		}
		if p := prefix(token.Term); len(p) > 0 && len(p) <= len(token.Term) {
			b.add(p)
		}
		for _, category := range words.Categories(token.Term) {
			b.add(categoryMark + category)
		}
	}
	return t, length
}

// addSpeaker returns the term of the speaker's first name.
func (b *bag) addSpeaker(speaker string) (name string) {
	for _, token := range words.Split(speaker) {
		switch {
		case token.Kind == words.Stop || token.Kind == words.Part:
		case name == "":
			name = token.Term
			b.add(speakerMark + name)
		default:
			b.add(token.Term)
		}
	}
	return name
}

func questionTraits(text string) traits {
	last := strings.LastIndexAny(text, "?？؟")
	switch {
	case last < 0:
		return 0
	case strings.ContainsAny(text[last:], ".!。"):
		return asks
	}
	return asks | endsAsking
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
	size := prefixLen
	switch {
	case !strings.ContainsFunc(term, func(r rune) bool { return r < 'a' || r > 'z' }):
	case !strings.ContainsFunc(term, func(r rune) bool { return r < 'а' || r > 'я' }):
		size *= len("я")
	default:
		return ""
	}
	if len(term) < size {
		return ""
	}
	return prefixMark + term[:size]
}

// Dates are indexed without their year, which queries often leave out.
func dayTerm(t time.Time) string   { return dateMark + t.Format("0102") }
func monthTerm(t time.Time) string { return dateMark + t.Format("01") }
