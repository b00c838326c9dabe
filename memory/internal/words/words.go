// Package words turns text into the terms by which it is found. Stored indexes
// hold its output, so a change here makes old text harder to find.
package words

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/steward/steward/internal/runes"
)

// maxTerm is the length in bytes at which a term is cut.
const maxTerm = 64

// Kind says how much a token tells about its text.
type Kind uint8

// The kinds of token.
const (
	Word Kind = iota // A word or a whole identifier.
	Stop             // A word too common to search by. Its term is not stemmed.
	Part             // A piece of the identifier before it.
	Pair             // Two characters of a script without spaces, which may or may not be a word.
)

// Token is one occurrence of a term.
type Token struct {
	Term       string
	Kind       Kind
	Start, End int // Where it lies in the text, in bytes.
}

// Split returns the tokens of text, in order.
func Split(text string) []Token {
	s := splitter{text: text, tokens: make([]Token, 0, min(len(text)/4+1, 1024)), mixedCase: strings.ContainsFunc(text, unicode.IsLower)}
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		switch {
		case runes.Unspaced(r):
			at = s.characters(at)
		case unicode.IsLetter(r) || unicode.IsNumber(r):
			at = s.word(at)
		default:
			at += size
		}
	}
	return s.tokens
}

type splitter struct {
	text      string
	tokens    []Token
	mixedCase bool
	stemmer   *snowballstem.Env
}

func inWord(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || isDigit(byte(r)) //nolint:gosec // It is ASCII.
	}
	return unicode.In(r, unicode.L, unicode.N, unicode.Mn, unicode.Mc) && !unicode.Is(unicode.Variation_Selector, r) && !runes.Unspaced(r)
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// word reads the word that starts at start, and returns where it ends.
func (s *splitter) word(start int) int {
	text, end := s.text, start
	for end < len(text) {
		r, size := utf8.DecodeRuneInString(text[end:])
		if !inWord(r) {
			next, _ := utf8.DecodeRuneInString(text[end+size:])
			version := r == '.' && isDigit(text[end-1]) && '0' <= next && next <= '9'
			if !version && (r != '_' && r != '\'' && r != '’' || !inWord(next)) {
				break
			}
		}
		end += size
	}
	if end-start == 1 && !isDigit(text[start]) { // C++, C#, F#
		if strings.HasPrefix(text[end:], "++") {
			end += 2
		} else if strings.HasPrefix(text[end:], "#") {
			end++
		}
	}

	from := start
	if i := strings.IndexAny(text[start:end], "'’"); i >= 0 {
		_, size := utf8.DecodeRuneInString(text[start+i:])
		switch after := strings.ToLower(text[start+i+size : end]); {
		case after == "t":
			s.tokens = append(s.tokens, Token{"not", Stop, start, end})
		case clitics[after]:
			s.identifier(start, start+i)
		default: // O'Brien, l'hôtel
			for j, r := range text[start:end] {
				if r == '\'' || r == '’' {
					s.identifier(from, start+j)
					from = start + j + utf8.RuneLen(r)
				}
			}
			s.identifier(from, end)
		}
		return end
	}
	s.identifier(start, end)
	return end
}

// identifier adds a word, and its parts if it is in snake_case or camelCase.
func (s *splitter) identifier(start, end int) {
	s.add(start, end, Word)
	from, prev := start, rune(0)
	for i, r := range s.text[start:end] {
		at := start + i
		if r == '_' {
			s.add(from, at, Part)
			from = at + 1
		} else if at > from && unicode.IsUpper(r) {
			rest := s.text[at+utf8.RuneLen(r) : end]
			next, _ := utf8.DecodeRuneInString(rest)
			if unicode.IsLower(prev) || unicode.IsLower(next) && rest != "s" { // HTTPServer, but not APIs.
				s.add(from, at, Part)
				from = at
			}
		}
		prev = r
	}
	if from > start {
		s.add(from, end, Part)
	}
}

func (s *splitter) add(start, end int, kind Kind) {
	raw := s.text[start:end]
	term := fold(raw)
	switch {
	case term == "":
		return
	case !stopWords[term]:
		term = s.stem(strings.ReplaceAll(term, "_", ""))
	case kind == Part:
		return
	case !s.mixedCase || len(raw) < 2 || raw != strings.ToUpper(raw) || term == "ok": // "US" and "IT" are names.
		kind = Stop
	}
	if len(term) > maxTerm {
		term = runes.Head(term, maxTerm)
	}
	s.tokens = append(s.tokens, Token{term, kind, start, end})
}

func (s *splitter) stem(word string) string {
	if base, ok := irregular[word]; ok {
		word = base
	}
	if len(word) <= 2 || len(word) > maxTerm {
		return word
	}
	if s.stemmer == nil {
		s.stemmer = snowballstem.NewEnv("")
	}
	s.stemmer.SetCurrent(word)
	english.Stem(s.stemmer)
	return s.stemmer.Current()
}

// fold removes differences of case, width and accent.
func fold(word string) string {
	if !strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf }) {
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

// characters reads a run of an unspaced script, and returns where it ends. With
// no dictionary to find its words, it yields each pair of neighbours, and each
// character that can be a word alone.
func (s *splitter) characters(start int) int {
	var prev Token
	at := start
	for at < len(s.text) {
		if r, _ := utf8.DecodeRuneInString(s.text[at:]); !runes.Unspaced(r) {
			break
		}
		end := at + max(1, norm.NFKC.NextBoundaryInString(s.text[at:], true))
		char := Token{strings.ToValidUTF8(norm.NFKC.String(s.text[at:end]), ""), Word, at, end}
		if r, _ := utf8.DecodeRuneInString(char.Term); stopWords[char.Term] {
			char.Kind = Stop
		} else if unicode.Is(unicode.Han, r) || at == start && unicode.Is(unicode.Hangul, r) {
			s.tokens = append(s.tokens, char)
		}
		if pair := prev.Term + char.Term; at > start && len(pair) <= maxTerm && (prev.Kind != Stop || char.Kind != Stop) {
			s.tokens = append(s.tokens, Token{pair, Pair, prev.Start, end})
		}
		prev, at = char, end
	}
	return at
}
