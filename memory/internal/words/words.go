// Package words turns text into the terms by which it is found. Stored indexes
// hold its output, so a change here needs a migration that has them rebuilt.
package words

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/steward/steward/internal/runes"
)

// Kind says how much a token tells about its text.
type Kind uint8

// The kinds of token.
const (
	Word Kind = iota // A word or a whole identifier.
	Stop             // A word too common to search by. Its term is not stemmed.
	Part             // A piece of the identifier before it.
	Pair             // Two characters of a script without spaces, which may or may not be a word.
	// Grammar is a stop word of the language, other than English, that the text seems
	// to be in. It is indexed all the same, since a short text can mislead.
	Grammar
)

// Token is one occurrence of a term.
type Token struct {
	Term       string
	Stems      []string // Further terms that the word's other forms share, if it may not be English.
	Short      string   // The short form of a hash.
	Kind       Kind
	Start, End int // Where it lies in the text, in bytes.
}

// Text is a text as its terms.
type Text struct {
	Tokens []Token // In order.
	// Languages holds those that it may be in, which is all that share its letters if nothing tells.
	Languages Languages
	Foreign   bool // Something tells of a language in Latin letters, and more than of English.
	Sure      bool // Foreign rests on more than one word of grammar, which in "Mia likes tea" is a name.
}

// Split returns the tokens of text, in order, without their Stems.
func Split(text string) []Token { return analyze(text, 0).Tokens }

// Analyze splits text, tells its language by its stop words and letters, and stems it in that.
func Analyze(text string) Text { return analyze(text, latin&^English) }

func analyze(text string, stemmers Languages) Text {
	s := splitter{text: text, tokens: make([]Token, 0, min(len(text)/4+1, 1024))}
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

	detected := detect(s.signs)
	n := namer{stops: English, stemmers: detected & stemmers, mixedCase: strings.ContainsFunc(text, unicode.IsLower)}
	out := Text{Languages: detected | s.scripts, Foreign: detected != 0 && !detected.Has(English)}
	if out.Foreign {
		n.stops = detected
		out.Sure = len(s.signs) > 1 || strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf && unicode.IsLetter(r) })
	}
	if detected == 0 {
		out.Languages |= latin
		if len(s.words) <= fewWords {
			n.stemmers = stemmers
		}
	}

	for _, w := range s.words {
		t := &s.tokens[w.token]
		n.name(t, text[t.Start:t.End], w.stop)
	}
	out.Tokens = slices.DeleteFunc(s.tokens, func(t Token) bool { return t.Term == "" })
	return out
}

type splitter struct {
	text    string
	tokens  []Token
	words   []unnamed
	signs   []Languages
	scripts Languages
}

// unnamed is a word whose terms wait until the language of its text is known.
type unnamed struct {
	token int
	stop  Languages // Those in which it is a stop word.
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
			s.signs = append(s.signs, English)
			s.tokens = append(s.tokens, Token{Term: "not", Kind: Stop, Start: start, End: end})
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
	if start == end {
		return
	}
	word := lower(s.text[start:end])
	stop := stopIn[word]
	if sign := signOf(word, stop); sign != 0 && kind == Word {
		s.signs = append(s.signs, sign)
	}
	s.scripts |= scriptOf(word)
	s.words = append(s.words, unnamed{len(s.tokens), stop})
	s.tokens = append(s.tokens, Token{Term: word, Kind: kind, Start: start, End: end})
}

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
		char := Token{Term: strings.ToValidUTF8(norm.NFKC.String(s.text[at:end]), ""), Kind: Word, Start: at, End: end}
		if r, _ := utf8.DecodeRuneInString(char.Term); unspacedStops[char.Term] {
			char.Kind = Stop
		} else if unicode.Is(unicode.Han, r) || at == start && unicode.Is(unicode.Hangul, r) {
			s.tokens = append(s.tokens, char)
		}
		if pair := prev.Term + char.Term; at > start && len(pair) <= maxTerm && (prev.Kind != Stop || char.Kind != Stop) {
			s.tokens = append(s.tokens, Token{Term: pair, Kind: Pair, Start: prev.Start, End: end})
		}
		prev, at = char, end
	}
	return at
}
