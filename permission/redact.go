package permission

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	maxShown  = 300  // Bytes of a command, path or URL in an explanation.
	maxLogged = 4096 // Bytes of an input in the log.
	redacted  = "[redacted]"
)

// secretHints are words of which every secret form has one. They keep the slow
// expressions away from most text.
var secretHints = []string{
	"pass", "secret", "token", "key", "auth", "bearer", "cookie", "credential", "sig", "://", "-u ", "--user",
	"sk-", "sk_", "ghp_", "gho_", "ghs_", "ghu_", "_pat_", "glpat-", "xox", "akia", "aiza", "eyj",
}

// secretForms match a secret, after a first group that is kept.
var secretForms = sync.OnceValue(func() []*regexp.Regexp {
	const (
		name  = `[\w.-]*(?:password|passwd|passphrase|secret|token|credentials?|(?:api|access|private|secret)[_-]?key|[_-]key|[_-]pass)`
		value = `(?:\\"[^"]*"|"[^"]*"|'[^']*'|[^\s"'&;|\\]+)`
	)
	return []*regexp.Regexp{
		regexp.MustCompile(`(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`),
		regexp.MustCompile(`(?i)((?:authorization|cookie)\\?"?\s*[:=]\s*\\?"?)[^"'\\\n]+`),
		regexp.MustCompile(`(?i)(\bbearer\s+)[\w.~+/=-]{8,}`),
		regexp.MustCompile(`(?i)(` + name + `\\?["']?\s*[=:]\s*)` + value),
		regexp.MustCompile(`(?i)((?:^|\s)--?` + name + `\s+)` + value),
		regexp.MustCompile(`(?i)([?&](?:key|sig|signature|auth|x-amz-signature)=)[^\s"'&\\]+`),
		regexp.MustCompile(`(://[^\s/:@]*:)[^\s/]+(@)`),
		regexp.MustCompile(`(\s(?:-u|--user)[ =]["']?[^\s:"']+:)[^\s"'\\]+`),
		regexp.MustCompile(`()\b(?:sk[-_][\w-]{16,}|gh[posu]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|AKIA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`),
	}
})

// redact hides what looks like a password, token or key.
func redact(s string) string {
	lower := strings.ToLower(s)
	for _, hint := range secretHints {
		if strings.Contains(lower, hint) {
			for _, form := range secretForms() {
				s = form.ReplaceAllString(s, "${1}"+redacted+"${2}")
			}
			break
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
