package permission

import (
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/steward/steward/permission/internal/shell"
)

const (
	globChars = `*?[]{}\`
	// Matching backtracks over these, so their number is limited.
	maxGlobBraces    = 4
	maxGlobSpanStars = 4
)

// pathPattern is a glob in which "*" stays within a component and "**" spans many.
type pathPattern struct {
	root string // "" for the working directory, "~" for the home one, or the top of a volume.
	up   int    // How many ".." lead it.
	glob string
	// contents matches what lies in a folder that glob matches, which a deny or ask
	// covers too. It is nil if glob ends in a bare "*" or "**".
	contents *pathPattern
}

func parsePathPattern(text string) (*pathPattern, error) {
	switch {
	case strings.Contains(text, "://"):
		return nil, errors.New("it is a URL")
	case strings.Count(text, "{")-strings.Count(text, `\{`) > maxGlobBraces || strings.Count(text, "**") > maxGlobSpanStars:
		return nil, errors.New(`it has more than the limit of 4 "{" or 4 "**"`)
	case !doublestar.ValidatePattern(text):
		return nil, errors.New(`a "[" or "{" is not closed, or it ends in a backslash`)
	}
	if strings.HasSuffix(text, "/") {
		text += "**"
	}
	p := &pathPattern{}
	if volume := filepath.VolumeName(text); volume != "" {
		p.root, text = volume, text[len(volume):]
	} else if text[0] == '/' {
		p.root = "/"
	} else if text == "~" || strings.HasPrefix(text, "~/") {
		p.root, text = "~", text[1:]
	}
	var parts []string
	for part := range strings.SplitSeq(text, "/") {
		switch {
		case part == "" || part == ".":
		case part != "..":
			parts = append(parts, part)
		case len(parts) > 0:
			return nil, errors.New(`".." may only lead it`)
		default:
			p.up++
		}
	}
	p.glob = strings.Join(parts, "/")
	if last := path.Base(p.glob); last != "*" && last != "**" {
		p.contents = &pathPattern{root: p.root, up: p.up, glob: strings.Join(append(parts, "**"), "/")}
	}
	return p, nil
}

// keys returns what any matching path has among its pathKeys.
func (p *pathPattern) keys() (keys []string) {
	plain, _, cut := strings.Cut(p.glob, "{") // Alternatives may hold slashes.
	if i := strings.IndexByte(plain, '['); i >= 0 {
		plain, cut = plain[:i], true
	}
	parts := strings.Split(foldCase(plain), "/")
	if cut {
		parts = parts[:len(parts)-1]
	}
	for _, part := range parts {
		if ext := path.Ext(part); part != "" && !strings.ContainsAny(part, globChars) {
			keys = append(keys, part)
		} else if ext != "" && !strings.ContainsAny(ext, globChars) {
			keys = append(keys, ext)
		}
	}
	return keys
}

// pathKeys returns the components of a place, and their extensions.
func pathKeys(at *place) []string {
	keys := make([]string, 0, 16)
	for _, spelling := range at.spellings() {
		for part := range strings.SplitSeq(foldCase(spelling), "/") {
			keys = append(keys, part, path.Ext(part))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// from returns the directory at which the glob starts.
func (p *pathPattern) from(base string) string {
	for range p.up {
		base = path.Dir(base)
	}
	return base
}

// matches reports whether one spelling of a path matches, under one of the base.
func (p *pathPattern) matches(spelling, base string, folds bool) bool {
	if base == "" {
		return false
	}
	rel, ok := beneath(spelling, p.from(base), folds)
	glob := p.glob
	if folds {
		glob = foldCase(glob)
	}
	if rel == "" {
		return ok && (glob == "" || glob == "**")
	}
	return ok && doublestar.MatchUnvalidated(glob, rel)
}

// covers is the narrow match: both as written and as resolved.
func (p *pathPattern) covers(at, base *place) bool {
	return at.glob == nil && p.matches(at.real, base.real, at.folds) &&
		(p.matches(at.written, base.written, at.folds) || p.matches(at.written, base.real, at.folds))
}

// meets is the wide match: either as written or as resolved.
func (p *pathPattern) meets(at, base *place) match {
	result := noMatch
	for _, spelling := range at.spellings() {
		for _, dir := range base.spellings() {
			switch {
			case at.under != nil:
				if p.meetsBeneath(append(components(shell.EscapeGlob(spelling)), at.glob...), dir, at.under.Sweep) {
					return mayMatch
				}
			case at.glob == nil:
				if p.matches(spelling, dir, at.folds) {
					return sureMatch
				}
			case strings.HasSuffix(p.glob, "**") && p.matches(spelling, dir, at.folds):
				return sureMatch
			case globsOverlap(components(shell.EscapeGlob(p.from(dir))+"/"+p.glob), append(components(shell.EscapeGlob(spelling)), at.glob...)):
				result = mayMatch
			}
		}
	}
	return result
}

func components(p string) []string {
	return strings.FieldsFunc(p, func(r rune) bool { return r == '/' })
}
