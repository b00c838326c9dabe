package permission

import (
	"path"
	"slices"
	"strings"

	"github.com/steward/steward/permission/internal/shell"
)

// commandPattern is literal words, and perhaps a star for any further ones.
type commandPattern struct {
	words []shell.Word
	star  bool
	// The words after the first, sorted for wide matching.
	options, operands []string

	text *textPattern // If it is set, nothing else is.
}

func parseCommandPattern(text string, wide bool) (*commandPattern, error) {
	if rest, ok := strings.CutPrefix(text, textPrefix); ok {
		pattern, err := parseTextPattern(rest, wide)
		if err != nil {
			return nil, err
		}
		return &commandPattern{text: pattern}, nil
	}

	words, star, err := shell.Pattern(text)
	if err != nil {
		return nil, err
	}
	p := &commandPattern{words: words, star: star}
	for _, w := range words[min(1, len(words)):] {
		if isOption(w.Text) {
			p.options = append(p.options, w.Text)
		} else {
			p.operands = append(p.operands, w.Text)
		}
	}
	return p, nil
}

func isOption(word string) bool { return len(word) > 1 && word[0] == '-' }

// everything reports whether the pattern is a star alone.
func (p *commandPattern) everything() bool { return p.text == nil && len(p.words) == 0 }

// spelt returns the words that the pattern spells out.
func (p *commandPattern) spelt() (words []string) {
	if p.text != nil {
		return p.text.leading
	}
	for _, w := range p.words {
		words = append(words, w.Text)
	}
	return words
}

func (p *commandPattern) program() string {
	if len(p.words) == 0 {
		return ""
	}
	return path.Base(p.words[0].Text)
}

// keys returns what any matching command has among its own.
func (p *commandPattern) keys(wide bool) (keys []string) {
	for i, w := range p.words {
		switch {
		case i == 0:
			keys = append(keys, p.program())
		case !wide || !p.star || !isOption(w.Text) || !isCluster(w.Text):
			keys = append(keys, wordKey(w.Text))
		}
	}
	return keys
}

func wordKey(word string) string {
	if strings.HasPrefix(word, "--") {
		word, _, _ = strings.Cut(word, "=")
	}
	return word
}

// appendCandidates adds the rules that could match c.
func appendCandidates(dst []*rule, c *shell.Command, rules *toolRules, principal string) []*rule {
	keys := make([]string, 0, 24)
	literal := true
	for i := range c.Words {
		keys = append(keys, wordKey(c.Words[i].Text))
		literal = literal && c.Words[i].Literal()
	}
	for _, start := range c.Starts {
		if name := c.Words[start].Text; path.Base(name) != wordKey(name) {
			keys = append(keys, path.Base(name))
		}
	}
	for _, form := range c.Forms {
		if name := path.Base(form[0].Text); !literal {
			dst = append(dst, rules.byProgram[name]...)
		} else if name != wordKey(form[0].Text) {
			keys = append(keys, name)
		}
	}
	if len(keys) > 16 {
		slices.Sort(keys)
		keys = slices.Compact(keys)
	}
	return rules.commands.appendCandidates(dst, principal, keys)
}

// covers is the narrow match: the very words, and a star only for those that
// neither write nor execute.
func (p *commandPattern) covers(all []shell.Word, starts []int, named int) bool {
	return slices.ContainsFunc(starts, func(start int) bool {
		words, n := all[start:], len(p.words)
		if p.text != nil {
			return p.text.covers(words, named-start)
		}
		return (len(words) == n || p.star && len(words) > n && start+n >= named) && slices.Equal(words[:n], p.words)
	})
}

// meets is the wide match: by the program's base name, in any of its forms.
func (p *commandPattern) meets(c *shell.Command) (best match) {
	if p.text != nil {
		return p.text.meets(c)
	}
	if len(p.words) == 0 {
		return sureMatch
	}
	for _, form := range c.Forms {
		switch {
		case !form[0].Literal() || path.Base(form[0].Text) != p.program():
		case p.star:
			best = max(best, p.meetsLoosely(form[1:]))
		default:
			best = max(best, p.meetsExactly(form[1:]))
		}
	}
	return best
}

func (p *commandPattern) meetsExactly(args []shell.Word) match {
	want, result := p.words[1:], sureMatch
	for i := range args {
		switch arg := &args[i]; {
		case arg.Splits || arg.Glob != "" && i < len(want) && mayEqual(arg, want[i].Text):
			return mayMatch
		case i == len(want) || !mayEqual(arg, want[i].Text):
			return noMatch
		case !arg.Literal():
			result = mayMatch
		}
	}
	if len(args) != len(want) {
		return noMatch
	}
	return result
}

// meetsLoosely wants the pattern's operands first and in order, and its options
// anywhere, so that "git push --force *" meets "git push origin --force".
func (p *commandPattern) meetsLoosely(args []shell.Word) match {
	want, result := p.operands, sureMatch
	for i := 0; i < len(args) && len(want) > 0; i++ {
		switch arg := &args[i]; {
		case arg.Literal() && arg.Text == want[0]:
			want = want[1:]
		case arg.Splits || mayEqual(arg, want[0]) || arg.Unknown && arg.Text == "":
			want, result = nil, mayMatch
		case !isOption(arg.Text):
			return noMatch
		}
	}
	if len(want) > 0 {
		return noMatch
	}
	for _, option := range p.options {
		result = min(result, hasOption(args, option))
	}
	return result
}

// isCluster reports whether an option could be a few letters that each stand alone.
func isCluster(option string) bool {
	return len(option) <= 4 && !strings.ContainsFunc(option[1:], func(r rune) bool { return !isAlnum(r) })
}

func hasOption(args []shell.Word, option string) (result match) {
	missing := option[1:]
	for i := range args {
		switch arg := &args[i]; {
		case arg.Literal() && arg.Text == option, option[1] == '-' && strings.HasPrefix(arg.Prefix(), option+"="):
			return sureMatch
		case !arg.Literal():
			if arg.Splits || arg.Unknown && mayEqual(arg, option) || isOption(arg.Text) && mayEqual(arg, option) {
				result = mayMatch
			}
		case isCluster(option) && isOption(arg.Text) && isCluster(arg.Text):
			missing = strings.Map(func(r rune) rune {
				if strings.ContainsRune(arg.Text, r) {
					return -1
				}
				return r
			}, missing)
		}
	}
	if missing == "" {
		return sureMatch
	}
	return result
}

func mayEqual(w *shell.Word, text string) bool {
	switch {
	case w.Unknown:
		return strings.HasPrefix(text, w.Text)
	case w.Glob != "":
		return len(w.Glob) > maxPath || globsOverlap(components(shell.EscapeGlob(text)), components(w.Glob))
	}
	return w.Text == text
}
