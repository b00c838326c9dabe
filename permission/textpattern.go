package permission

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/steward/steward/permission/internal/shell"
)

// textPrefix starts a command pattern that is matched as text, as Claude Code's are.
const textPrefix = "glob:"

const (
	operatorChars = "|&;<>()`\n"
	// opaqueText stands for what only a star matches: an expansion, or a space within a word.
	opaqueText = "\x00"
)

var (
	unquoter   = strings.NewReplacer(`'`, "", `"`, "", `\`, "")
	patternGap = regexp.MustCompile(`\s*([|&;<>]+)\s*|\s+|\*+`)
)

// textPattern is a command in which a star stands for any text, anywhere. Quotes count for nothing.
type textPattern struct {
	whole *regexp.Regexp
	// inLine is set if the pattern may speak of more than one command, as "curl * | sh" does.
	inLine  *regexp.Regexp
	leading []string // The words before any star.
	prefix  string   // The text before any star.
}

func parseTextPattern(text string, wide bool) (*textPattern, error) {
	text = strings.TrimSpace(unquoter.Replace(text))
	spans := strings.ContainsAny(text, operatorChars)
	switch {
	case text == "":
		return nil, errors.New("there is no command after " + strconv.Quote(textPrefix))
	case spans && !wide:
		return nil, errors.New("write the words of one command, and a rule for each command of a line")
	}

	p := &textPattern{}
	before, _, starred := strings.Cut(text, "*")
	p.leading = strings.Fields(before)
	p.prefix = strings.Join(p.leading, " ")
	if starred && len(p.leading) > 0 && !strings.HasSuffix(before, " ") {
		p.leading = p.leading[:len(p.leading)-1] // The star is part of it.
	}

	var err error
	p.whole, err = regexp.Compile(`(?s)^` + textRegexp(text) + `$`)
	if err != nil {
		return nil, err
	}
	if wide && (spans || strings.HasPrefix(text, "*") && strings.HasSuffix(text, "*")) {
		text = cmp.Or(strings.TrimSuffix(text, " *"), text)
		body := textRegexp(text)
		// The edges of a word matter only where the pattern has a word at its edge.
		if isAlnum(rune(text[0])) {
			body = `\b` + body
		}
		if isAlnum(rune(text[len(text)-1])) {
			body += `\b`
		}
		p.inLine, err = regexp.Compile(`(?s)` + body)
	}
	return p, err
}

func textRegexp(text string) string {
	text, open := strings.CutSuffix(text, " *")
	var b strings.Builder
	done := 0
	for _, m := range patternGap.FindAllStringSubmatchIndex(text, -1) {
		b.WriteString(regexp.QuoteMeta(text[done:m[0]]))
		done = m[1]
		switch {
		case m[2] >= 0:
			b.WriteString(`\s*` + regexp.QuoteMeta(text[m[2]:m[3]]) + `\s*`)
		case text[m[0]] == '*':
			b.WriteString(`.*`)
		default:
			b.WriteString(`\s+`)
		}
	}
	b.WriteString(regexp.QuoteMeta(text[done:]))

	if open && strings.ContainsAny(text[max(0, len(text)-1):], operatorChars) {
		b.WriteString(`.*`)
	} else if open {
		b.WriteString(`(?:\s.*|$)`)
	}
	return b.String()
}

// covers is the narrow match. As ever, a star covers no word that writes or executes.
func (p *textPattern) covers(words []shell.Word, named int) bool {
	if named > len(p.leading) {
		return false
	}
	texts := make([]string, len(words))
	for i := range words {
		texts[i] = strings.Join(strings.Fields(words[i].Text), opaqueText)
		if !words[i].Literal() {
			texts[i] = strings.ReplaceAll(words[i].Prefix(), " ", opaqueText) + opaqueText
		}
	}
	return p.whole.MatchString(strings.Join(texts, " "))
}

// meets is the wide match: on the command as it is written, and on each of its forms.
func (p *textPattern) meets(c *shell.Command) match {
	written := []string{unquoter.Replace(c.Text)}
	if c.Statement != "" {
		written = append(written, unquoter.Replace(c.Statement))
	}
	if slices.ContainsFunc(written, p.whole.MatchString) {
		return sureMatch
	}

	result := noMatch
	for _, form := range c.Forms {
		result = max(result, p.meetsForm(form))
		for _, text := range written {
			result = max(result, p.meetsFrom(text, form[0].Text))
		}
	}
	return result
}

// meetsFrom tries the written text from where a wrapped program is named, with its expansions as they stand.
func (p *textPattern) meetsFrom(text, program string) match {
	at := strings.Index(text+" ", " "+program+" ")
	if at >= 0 && p.whole.MatchString(text[at+1:]) {
		return sureMatch
	}
	return noMatch
}

func (p *textPattern) meetsForm(form []shell.Word) match {
	var texts []string
	known := true
	for i := 0; i < len(form) && known; i++ {
		texts = append(texts, unquoter.Replace(form[i].Text))
		known = !form[i].Unknown
	}

	result := noMatch
	for _, program := range []string{texts[0], path.Base(texts[0])} {
		texts[0] = program
		text := strings.Join(texts, " ")
		switch {
		case known && p.whole.MatchString(text):
			return sureMatch
		case known || p.prefix == "":
			// A pattern that starts with a star would make every expansion ask.
		case strings.HasPrefix(text, p.prefix) || strings.HasPrefix(p.prefix, text):
			result = mayMatch
		}
	}
	return result
}

func (p *textPattern) meetsLine(line string) bool {
	return p.inLine != nil && p.inLine.MatchString(unquoter.Replace(line))
}
