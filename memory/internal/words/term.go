package words

import (
	"math/bits"
	"slices"
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/steward/steward/internal/runes"
)

const (
	maxTerm   = 64 // The length in bytes at which a term is cut.
	minStem   = 3  // A shorter stem is shared by too many words.
	shortHash = 7  // The length to which git cuts a hash.
	// A text with more words than this, and no sign of a language, is not prose in any that we know.
	fewWords = 12

	stemMark = "=" // It keeps the stems of other languages apart from English words.
)

// namer gives the words of one text their terms.
type namer struct {
	env       *snowballstem.Env
	stops     Languages // Whose stop words count.
	stemmers  Languages // Whose stems a word gets, beside its term.
	mixedCase bool
}

// name sets the terms of a token, whose Term so far is the word in lower case.
func (n *namer) name(t *Token, raw string, stop Languages) {
	word := t.Term
	script := scriptOf(word)
	folded := Fold(word)
	t.Term = runes.Head(folded, maxTerm)

	acronym := n.mixedCase && len(raw) > 1 && script == 0 && word != "ok" && raw == strings.ToUpper(raw) // "US" and "IT" are names.
	switch {
	case stop.Has(n.stops&English | script):
		if !acronym || t.Kind == Part {
			t.Kind = Stop
		}
	case script != 0:
		t.Term = runes.Head(Fold(n.stem(script, strings.ReplaceAll(word, "ё", "е"))), maxTerm)
	case isHash(folded):
		if len(folded) > shortHash {
			t.Short = folded[:shortHash]
		}
	case isVersion(folded):
		t.Term = t.Term[1:]
	case stop.Has(n.stops) && !acronym:
		t.Term = n.english(folded)
		t.Kind = Grammar
	default:
		t.Term = n.english(folded)
		t.Stems = n.stems(word)
	}
}

// english returns the term that every word in Latin letters has, so that it
// finds itself whichever language its text is taken for.
func (n *namer) english(word string) string {
	word = strings.ReplaceAll(word, "_", "")
	if base, ok := irregular[word]; ok {
		word = base
	}
	return runes.Head(n.stem(English, word), maxTerm)
}

// stems returns a word's stems in the other languages that its text may be in.
func (n *namer) stems(word string) []string {
	if n.stemmers == 0 || strings.ContainsAny(word, "0123456789_") || len(word) > maxTerm {
		return nil
	}
	var stems []string
	add := func(stem string) {
		stem = runes.Head(stemMark+Fold(stem), maxTerm)
		if len(stem) >= len(stemMark)+minStem && !slices.Contains(stems, stem) {
			stems = append(stems, stem)
		}
	}
	for rest := n.stemmers; rest != 0; rest &= rest - 1 {
		add(n.stem(rest&-rest, word))
	}
	// These stemmers take the ends of some nouns for those of verbs: "chiavi" gives "chi", and "chiave" gives "chiav".
	if n.stemmers.Has(Italian|Spanish|Portuguese) && len(word) > 4 {
		add(strings.TrimRight(strings.TrimSuffix(word, "s"), "aeio"))
	}
	// These leave the most common forms of verbs alone: "pflanzt" and "gepflanzt" beside "pflanz".
	if n.stemmers.Has(German|Dutch) && len(word) > 4 && strings.HasSuffix(word, "t") {
		add(strings.TrimSuffix(strings.TrimPrefix(word[:len(word)-1], "ge"), "e"))
	}
	return stems
}

func (n *namer) stem(one Languages, word string) string {
	if len(word) <= 2 || len(word) > maxTerm {
		return word
	}
	if n.env == nil {
		n.env = snowballstem.NewEnv("")
	}
	n.env.SetCurrent(word)
	languages[bits.TrailingZeros32(uint32(one))].stem(n.env)
	if stem := n.env.Current(); stem != "" {
		return stem
	}
	return word
}

// isHash reports whether a word looks like a commit's hash: hexadecimal, and neither a number nor a word.
func isHash(word string) bool {
	return len(word) >= shortHash && strings.Trim(word, "0123456789abcdef") == "" &&
		strings.ContainsAny(word, "0123456789") && strings.ContainsAny(word, "abcdef")
}

// isVersion reports whether a word is like "v1.2.3".
func isVersion(word string) bool {
	return len(word) > 3 && word[0] == 'v' && isDigit(word[1]) && strings.Contains(word, ".")
}

// lower returns a word as stemmers and stop lists take it: in lower case, with its accents.
func lower(word string) string {
	if isASCII(word) {
		return strings.ToLower(word)
	}
	return strings.ToLower(norm.NFKC.String(word))
}

// Fold removes differences of case, width and accent.
func Fold(word string) string {
	if isASCII(word) {
		return strings.ToLower(word)
	}
	return unaccent.Replace(strings.Map(func(r rune) rune {
		// Marks of later blocks are the vowels of Indic scripts, and stay.
		if r < 0x900 && unicode.Is(unicode.Mn, r) || r == ' ' {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(word))))
}

// unaccent covers the letters that Unicode does not decompose.
var unaccent = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ı", "i", "æ", "ae", "œ", "oe")
