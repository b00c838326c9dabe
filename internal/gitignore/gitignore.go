// Package gitignore matches paths against the patterns of .gitignore files.
package gitignore

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// MaxPatterns is the most that one file gives.
const MaxPatterns = 5000

// Patterns are the lines of one file, over those of the folders above. Nil matches nothing.
type Patterns struct {
	outer *Patterns
	skip  int // The length of the folder's part of a path.
	list  []pattern
}

type pattern struct {
	glob                       string
	prefix, suffix, longest    string // Literal parts, which rule most names out quickly.
	negated, dirOnly, anchored bool
}

// With returns ps under the patterns of a file in dir, which is "." for the top.
// It reports whether they were all within [MaxPatterns].
func (ps *Patterns) With(dir, text string) (_ *Patterns, whole bool) {
	inner := &Patterns{outer: ps}
	if dir != "." {
		inner.skip = len(dir) + 1
	}

	for line := range strings.SplitSeq(text, "\n") {
		trimmed := strings.TrimRight(line, " ")
		if strings.HasSuffix(trimmed, `\`) && trimmed != line {
			trimmed += " "
		}
		if trimmed == "" || trimmed[0] == '#' {
			continue
		}
		if len(inner.list) == MaxPatterns {
			return inner, false
		}
		inner.list = append(inner.list, parsePattern(trimmed))
	}
	if len(inner.list) == 0 {
		return ps, true
	}
	return inner, true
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

// Match reports whether the last pattern that matches, in the nearest file that
// has one, is a positive one. The path starts at the top, and ends in name.
func (ps *Patterns) Match(path, name string, isDir bool) bool {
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
