package memory

import (
	"regexp"
	"strings"
)

// Trigger says why a message calls for recall.
type Trigger string

// The triggers, in order of priority.
const (
	ExplicitPastReference Trigger = "explicit_past_reference" // It speaks of what was said before.
	AnalogyDebug          Trigger = "analogy_debug"           // It speaks of something that recurs.
	StrongPrefetch        Trigger = "strong_prefetch"         // The archive matches it well.
	NoTrigger             Trigger = "none"
)

// strongHits is how many good matches make a prefetch strong.
const strongHits = 2

var (
	pastReference = regexp.MustCompile(`(?im)\b(?:remember|recall|remind me (?:of|what|who|when|where|why|how|which|about)` +
		`|mentioned|discussed|talked about|spoke (?:about|of)|told (?:you|me|us)|(?:i|we|you) (?:said|decided|agreed|chose)` +
		`|did (?:i|we|you) (?:ever )?(?:say|tell|talk|mention|discuss|decide|agree|choose)` +
		`|earlier|previously|last time|the other day|a while (?:ago|back)|back when|(?:last|previous) (?:conversation|chat|discussion))\b` +
		`|\bbefore\s*(?:[.,;:?!]|$)` + // "Check it before saving" is not about the past.
		`|记得|記得|上次|之前说|提到过|覚えて|前回|以前|기억|지난번`)
	recurrence = regexp.MustCompile(`(?i)\b(?:similar (?:to|issue|problem|bug|error)|reminds me of|analogous to|like (?:when|that time)` +
		`|same (?:issue|problem|bug|error|failure|crash|thing)|keeps? (?:getting|\w+ing)` +
		`|still (?:getting|seeing|failing|fails|broken|happening)|recurring|again)\b` +
		`|同样的|同じ(?:問題|エラー)|같은 (?:문제|오류)`)
	trouble = regexp.MustCompile(`(?i)\b(?:fail|err|crash|brok|break|bug|issue|problem|happen|down|stuck|hang|slow(?:ed|er)|timed? ?out)`)
)

// Classify is the recall gate. It looks at the wording of a message, and then
// at hits, the number of good matches that a prefetch found for it.
func Classify(message string, hits int) Trigger {
	switch message = abridge(message, maxQueryBytes); {
	case pastReference.MatchString(message) || hasPhrase(message, pastPhrases):
		return ExplicitPastReference
	case recurrence.MatchString(message) || hasPhrase(message, recurrencePhrases):
		return AnalogyDebug
	case hits >= strongHits:
		return StrongPrefetch
	}
	return NoTrigger
}

// asksToRepeat reports whether a message is like "run it again", which is too
// common a request to vouch for a weak match.
func asksToRepeat(message string) bool {
	return strings.EqualFold(recurrence.FindString(message), "again") && !trouble.MatchString(message)
}
