// Package secret hides what looks like a password, token or key.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	hidden = "[redacted]"

	// names are the words that make a secret of whatever they name.
	names = "password|passwd|passphrase|secret|token|credential"
)

// form is one way in which secrets are written. Its expression is slow, so it is
// tried only on text that has one of the marks and one of the words.
type form struct {
	marks string
	words []string
	expr  *regexp.Regexp // What its groups match is kept.
}

func newForm(marks, words, expr string) form {
	return form{marks, strings.Fields(words), regexp.MustCompile(expr)}
}

const (
	nameHints = "pass secret token credential key pwd"
	nameExpr  = `(?:` + names + `|credentials|(?:api|access|private|secret)[_-]?key|[_-]key|[_-]pass|_pwd)`
	valueExpr = `(?:\\"[^"]*"|"[^"]*"|'[^']*'|[^\s"'&;|\\]+)`
)

// sureForms are secrets wherever they stand, even in a sentence.
var sureForms = sync.OnceValue(func() []form {
	return []form{
		newForm("K", "-----begin", `(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`),
		newForm(":", "authorization", `(\b(?i:authorization):\s*(?:Basic|[Tt]oken)\s+)[\w.~+/=-]{8,}`),
		newForm(`"`, nameHints, `(?i)(`+nameExpr+`"\s*:\s*")[^"\\]+(")`),
		newForm("-", "sk- glpat- xox", `\b(?:sk-|glpat-|xox[a-z]-)[\w-]{16,}`),
		newForm("_", "sk_ ghp_ gho_ ghs_ ghu_ _pat_ npm_", `\b(?:(?:sk|gh[posu]|github_pat)_\w{16,}|npm_[[:alnum:]]{16,})`),
		newForm("IJ", "akia aiza eyj", `\b(?:AKIA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`),
	}
})

// syntaxForms know a secret by its place in a command, a header or a URL. In a
// sentence such as "Credentials: never commit them" they would hide the meaning.
var syntaxForms = sync.OnceValue(func() []form {
	return []form{
		newForm(":=", "authorization cookie", `(?i)((?:authorization|cookie)\\?"?\s*[:=]\s*\\?"?)[^"'\\\n]+`),
		newForm("Bb", "bearer", `(?i)(\bbearer\s+)[\w.~+/=-]{8,}`),
		newForm(":=", nameHints, `(?i)(`+nameExpr+`\\?["']?\s*[=:]\s*)`+valueExpr),
		newForm("-", nameHints, `(?i)(\s--?[\w.-]*`+nameExpr+`\s+)`+valueExpr),
		newForm("=", "key= sig auth=", `(?i)([?&](?:key|sig|signature|auth|x-amz-signature)=)[^\s"'&\\]+`),
		newForm("@", "://", `(://[^\s/:@]*:)[^\s/]+(@)`),
		newForm("@", "://", `(://)[\w-]{20,}(@)`), // So long a user is a token.
		newForm(":", "-u", `(\s(?:-u|--user)[ =]["']?[^\s:"']+:)[^\s"'\\]+`),
	}
})

// Redact hides the secrets in a command, a URL, JSON or the like. It knows common
// forms only and guesses nothing, so hashes and other random words stay.
func Redact(s string) string { return hide(s, sureForms(), syntaxForms()) }

func hide(s string, lists ...[]form) string {
	if s == "" {
		return ""
	}
	lower := strings.ToLower(s)
	for _, forms := range lists {
		for _, f := range forms {
			if strings.ContainsAny(s, f.marks) && slices.ContainsFunc(f.words, func(w string) bool { return strings.Contains(lower, w) }) {
				s = f.expr.ReplaceAllString(s, "${1}"+hidden+"${2}")
			}
		}
	}
	return s
}
