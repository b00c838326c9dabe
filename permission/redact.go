package permission

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	maxShown  = 300  // Bytes of a command, path or URL in an explanation.
	maxLogged = 4096 // Bytes of an input in the log.
	redacted  = "[redacted]"
)

// secretForm is one way in which secrets are written. Its expression is slow, so
// it is tried only on text that has one of the marks and one of the words.
type secretForm struct {
	marks string
	words []string
	expr  *regexp.Regexp // What its groups match is kept.
}

var secretForms = sync.OnceValue(func() []secretForm {
	const (
		named = "pass secret token credential key"
		name  = `(?:password|passwd|passphrase|secret|token|credentials?|(?:api|access|private|secret)[_-]?key|[_-]key|[_-]pass)`
		value = `(?:\\"[^"]*"|"[^"]*"|'[^']*'|[^\s"'&;|\\]+)`
	)
	form := func(marks, words, expr string) secretForm {
		return secretForm{marks, strings.Fields(words), regexp.MustCompile(expr)}
	}
	return []secretForm{
		form("K", "-----begin", `(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`),
		form(":=", "authorization cookie", `(?i)((?:authorization|cookie)\\?"?\s*[:=]\s*\\?"?)[^"'\\\n]+`),
		form("Bb", "bearer", `(?i)(\bbearer\s+)[\w.~+/=-]{8,}`),
		form(":=", named, `(?i)(`+name+`\\?["']?\s*[=:]\s*)`+value),
		form("-", named, `(?i)(\s--?[\w.-]*`+name+`\s+)`+value),
		form("=", "key= sig auth=", `(?i)([?&](?:key|sig|signature|auth|x-amz-signature)=)[^\s"'&\\]+`),
		form("@", "://", `(://[^\s/:@]*:)[^\s/]+(@)`),
		form(":", "-u", `(\s(?:-u|--user)[ =]["']?[^\s:"']+:)[^\s"'\\]+`),
		form("-", "sk- glpat- xox", `\b(?:sk-|glpat-|xox[a-z]-)[\w-]{16,}`),
		form("_", "sk_ ghp_ gho_ ghs_ ghu_ _pat_", `\b(?:sk|gh[posu]|github_pat)_\w{16,}`),
		form("IJ", "akia aiza eyj", `\b(?:AKIA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`),
	}
})

// redact hides what looks like a password, token or key.
func redact(s string) string {
	if s == "" {
		return ""
	}
	lower := strings.ToLower(s)
	for _, f := range secretForms() {
		if strings.ContainsAny(s, f.marks) && slices.ContainsFunc(f.words, func(w string) bool { return strings.Contains(lower, w) }) {
			s = f.expr.ReplaceAllString(s, "${1}"+redacted+"${2}")
		}
	}
	return s
}

// excerpt redacts the start of s. It looks further than it keeps, so that a
// secret which straddles the cut is still recognised.
func excerpt(s string, limit int) string { return clip(redact(clip(s, 2*limit+1024)), limit) }

func shown(s string) string { return excerpt(s, maxShown) }

// clip cuts s to about limit bytes, between characters.
func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit] + "…"
}
