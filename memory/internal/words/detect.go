package words

import (
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"
)

// stopIn maps a word in lower case to the languages in which it is a stop word.
// It also has each as it is typed without accents.
var stopIn = func() map[string]Languages {
	in := map[string]Languages{}
	for _, l := range languages {
		for word := range strings.FieldsSeq(l.stops) {
			in[word] |= l.is
			in[Fold(word)] |= l.is
		}
	}
	return in
}()

// signOf returns the languages in Latin letters that a word in lower case points to.
func signOf(word string, stop Languages) Languages {
	switch {
	case stop.Has(English):
		return stop & latin
	case stop != 0 && !alsoEnglish[word]:
		return stop & latin
	case isASCII(word):
		return 0
	}
	var sign Languages
	for _, l := range languages {
		lacks := func(r rune) bool { return r >= utf8.RuneSelf && !strings.ContainsRune(l.letters, r) }
		if !strings.ContainsFunc(word, lacks) {
			sign |= l.is
		}
	}
	return sign
}

// detect returns the languages that most signs point to, or none if there are no
// signs. Short texts often tie. It adds a second language that has signs of its own.
func detect(signs []Languages) Languages {
	first, _ := mostSigned(signs, 0)
	second, count := mostSigned(signs, first)
	if count < 2 {
		return first
	}
	return first | second
}

// mostSigned counts the signs that the known languages do not account for.
func mostSigned(signs []Languages, known Languages) (best Languages, most int) {
	var counts [len(languages)]int
	for _, sign := range signs {
		if sign.Has(known) {
			continue
		}
		for rest := sign; rest != 0; rest &= rest - 1 {
			counts[bits.TrailingZeros32(uint32(rest))]++
		}
	}

	for i, count := range counts {
		switch {
		case count > most:
			best, most = languages[i].is, count
		case count == most && count > 0:
			best |= languages[i].is
		}
	}
	return best, most
}

// scriptOf returns the language that a word's script alone decides, if any.
func scriptOf(word string) Languages {
	r, _ := utf8.DecodeRuneInString(word)
	switch {
	case r < 0x400:
		return 0
	case unicode.Is(unicode.Cyrillic, r):
		return Russian
	case unicode.Is(unicode.Arabic, r):
		return Arabic
	case unicode.Is(unicode.Tamil, r):
		return Tamil
	}
	return 0
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
