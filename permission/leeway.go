package permission

import (
	"slices"
	"strings"

	"github.com/steward/steward/permission/internal/shell"
)

// This file holds where a command needs less than a rule of its own, and where it needs more than a star.

const needsNoRule = "it has no effect, and needs no rule"

// free reports whether a command that no rule matches may run all the same.
func (c *check) free(cmd *shell.Command) bool {
	if cmd == nil || !cmd.Idle {
		return false
	}
	if !cmd.Moves {
		return true
	}
	// The shell applies ".." to the path as written, and the system after links. Both must stay.
	for i := range cmd.Files {
		for _, at := range c.filePlaces(&cmd.Files[i].Word, cmd.Dirs) {
			if at == nil || at.real != c.place(at.written).real {
				return false
			}
		}
	}
	return c.plainlyWithin(cmd.Into)
}

// judgeCommand judges p or, if only an allow rule is missing for it, the readers that it merely runs.
func (c *check) judgeCommand(p *part) {
	through := p.command.Through
	if through != nil && p.unknown == "" && p.danger == "" {
		hook := c.unmatched
		c.unmatched = nil
		f := c.heedCallers(p, c.weigh(p))
		c.unmatched = hook

		if f.verdict == Ask && f.rule == nil {
			for i := range through {
				c.command(&through[i])
			}
			return
		}
	}
	c.judge(p)
}

// covered is the narrow match of a rule on a command.
func (c *check) covered(r *rule, p *part) bool {
	if !c.namesOutsideWrites(r, p) {
		return false
	}
	cmd := p.command
	if r.command.covers(cmd.Words, cmd.Starts, cmd.Named) {
		return true
	}
	if cmd.Bare == nil || cmd.Elsewhere && !c.plainlyWithin(cmd.Dirs) {
		return false
	}
	return r.command.covers(cmd.Bare, cmd.Starts, cmd.Named-(len(cmd.Words)-len(cmd.Bare)))
}

// outsideWrite is a file outside the workspace that a command writes, and no write_file rule allows.
type outsideWrite struct {
	word string
	at   *place
}

func (c *check) noteWrite(p *part, f *shell.File, at *place) {
	if at.inside(c.place(c.dir)) || at.inside(c.place(c.workspace())) {
		return
	}
	var t tally
	for _, policy := range c.policies {
		c.count(&t, policy, &part{tool: writeTool, kind: pathKind, path: at, aside: true})
	}
	if t.allow == nil {
		p.outside = append(p.outside, outsideWrite{f.Text, at})
	}
}

// namesOutsideWrites reports whether a rule spells out, or has in its scope, each such file.
func (c *check) namesOutsideWrites(r *rule, p *part) bool {
	if len(p.outside) == 0 || r.command.everything() {
		return true
	}
	spelt := r.command.spelt()
	for _, w := range p.outside {
		named := slices.ContainsFunc(spelt, func(word string) bool {
			return strings.HasSuffix(word, w.word) || strings.HasPrefix(w.word, word+"/")
		})
		if !named && (r.Scope == "" || !w.at.inside(c.place(r.Scope))) {
			return false
		}
	}
	return true
}

// smallestRule returns the narrowest rule that would allow a part, or "" if none would.
func (c *check) smallestRule(p *part) string {
	cmd := p.command
	if p.kind == 0 {
		return "" // The reason has named the tool, and there is no more to the rule.
	}
	if cmd == nil {
		r, ok := c.narrowRule(p)
		if !ok {
			return ""
		}
		return r.String()
	}

	if len(cmd.Text) > maxLogged || redact(cmd.Text) != cmd.Text {
		return "" // Quoted anew, a secret might not be recognised.
	}

	start := cmd.Starts[len(cmd.Starts)-1]
	words, star := cmd.Words[start:], ""
	if i := slices.IndexFunc(words, func(w shell.Word) bool { return !w.Literal() || w.Inexact || strings.Contains(w.Text, "\n") }); i >= 0 {
		words, star = words[:i], " *"
	}
	// A star after a shell or an interpreter would allow anything.
	if star != "" && (len(words) == 0 || start+len(words) < cmd.Named || cmd.Inner != nil || cmd.Interprets || p.outside != nil) {
		return ""
	}
	rule := p.tool + "(" + shell.Quote(words) + star + ")"
	if len(rule) > maxShown {
		return ""
	}
	return rule
}
