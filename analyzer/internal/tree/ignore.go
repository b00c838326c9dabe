package tree

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const maxPatterns = 5000 // In one file.

// patterns are the lines of one .gitignore file, over those of the folders above.
type patterns struct {
	outer *patterns
	skip  int // The length of the folder's part of a path.
	list  []pattern
}

type pattern struct {
	glob                       string
	prefix, suffix, longest    string // Literal parts, which rule most names out quickly.
	negated, dirOnly, anchored bool
}

func (t *Tree) parsePatterns(outer *patterns, d *Dir, text string) *patterns {
	ps := &patterns{outer: outer, skip: len(join(d.Path, ""))}
	for line := range strings.SplitSeq(text, "\n") {
		trimmed := strings.TrimRight(line, " ")
		if strings.HasSuffix(trimmed, `\`) && trimmed != line {
			trimmed += " "
		}
		if trimmed == "" || trimmed[0] == '#' {
			continue
		}
		if len(ps.list) == maxPatterns {
			t.Warn("too_large", d.Path, "has more than the limit of %d ignore patterns; the rest do not apply", maxPatterns)
			break
		}
		ps.list = append(ps.list, parsePattern(trimmed))
	}
	if len(ps.list) == 0 {
		return outer
	}
	return ps
}

func parsePattern(line string) (p pattern) {
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	if rest, ok := strings.CutPrefix(line, "**/"); ok && !strings.Contains(rest, "/") {
		line = rest
	}
	p.anchored = strings.Contains(line, "/")
	line = strings.TrimPrefix(line, "/")
	if strings.HasSuffix(line, "/**") { // To git, this is what is inside and not the folder.
		line += "/*"
	}
	p.glob = strings.ReplaceAll(strings.ReplaceAll(line, "{", `\{`), "}", `\}`)
	p.prefix = line
	if i := strings.IndexAny(line, `*?[\`); i >= 0 {
		p.prefix, p.suffix = line[:i], strings.TrimPrefix(line[strings.LastIndexAny(line, `*?[]\`)+1:], "/")
		if !strings.ContainsAny(line, `[\`) {
			for part := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == '*' || r == '?' || r == '/' }) {
				if len(part) > len(p.longest) {
					p.longest = part
				}
			}
		}
	}
	return p
}

// match reports whether the last pattern that matches, in the nearest file that
// has one, is a positive one.
func (ps *patterns) match(path, name string, isDir bool) bool {
	for ; ps != nil; ps = ps.outer {
		for i := len(ps.list) - 1; i >= 0; i-- {
			p, s := &ps.list[i], name
			if p.anchored {
				s = path[ps.skip:]
			}
			if p.dirOnly && !isDir || p.prefix != "" && p.prefix[0] != s[0] || p.suffix != "" && p.suffix[len(p.suffix)-1] != s[len(s)-1] {
				continue
			}
			if strings.HasPrefix(s, p.prefix) && strings.HasSuffix(s, p.suffix) && strings.Contains(s, p.longest) && doublestar.MatchUnvalidated(p.glob, s) {
				return !p.negated
			}
		}
	}
	return false
}

// marked returns, in the form of .gitignore, what a .gitattributes file gives a mark.
func marked(text, mark string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if !strings.Contains(line, mark) {
			continue
		}
		words := strings.Fields(line)
		if slices.Contains(words, mark) || slices.Contains(words, mark+"=true") {
			b.WriteString(words[0] + "\n")
		} else if slices.Contains(words, "-"+mark) || slices.Contains(words, mark+"=false") {
			b.WriteString("!" + words[0] + "\n")
		}
	}
	return b.String()
}
