package extract

import (
	"regexp"
	"strings"
	"unicode"
)

// pleasantries matches words, each followed by a space, that ask for nothing.
var pleasantries = regexp.MustCompile(`^(?:(?:` + strings.Join([]string{
	`(?:hi+|hello+|hey+|hiya|howdy|yo|greetings|(?:good )?(?:morning|afternoon|evening)|good day)(?: (?:there|again|all|everyone|assistant|steward|claude|chatgpt))?`,
	`hola|buenos días|bonjour|salut|hallo|guten (?:morgen|tag)|ciao|olá|oi|hei|hej|привет|здравствуйте|你好|您好|こんにちは|안녕하세요`,
	`thanks|thank you|please|sorry|ok|okay|yes|yeah|sure|great|cool|so|um+|hm+`,
	`how (?:are you|is it going|s it going)(?: doing)?(?: today)?|what ?s up|(?:are )?you (?:there|around|ready)|any(?:one|body) (?:there|here)`,
	`(?:(?:can|could|will|would) you (?:please )?help|i need (?:some |your )?help)(?: me)?(?: out)?(?: with something)?`,
	`(?:i (?:have |ve )?(?:got )?)?(?:a |one )?(?:quick )?question(?: for you)?`,
}, "|") + `) )*$`)

// isSmallTalk reports whether a message holds only greetings, courtesies and signs.
func isSmallTalk(text string) bool {
	const longest = 200
	if len(text) > longest {
		return false
	}
	var words strings.Builder
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		words.WriteString(word + " ")
	}
	return pleasantries.MatchString(words.String())
}
