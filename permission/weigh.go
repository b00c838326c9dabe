package permission

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/steward/steward/permission/internal/shell"
)

// match is how well a rule fits a part.
type match uint8

const (
	noMatch  match = iota
	mayMatch       // It depends on what is known only at run time.
	sureMatch
)

// tally holds the rules that count for one part.
type tally struct {
	deny, ask, allow *rule
	askMatch         match
	mayDeny          *rule
	highRisk         *rule // The best allow that covers high risk.
}

// outranks orders rules by priority, then so that their order never matters.
func (r *rule) outranks(other *rule) bool {
	return other == nil || r.Priority > other.Priority ||
		r.Priority == other.Priority && (r.text < other.text || r.text == other.text && r.Source < other.Source)
}

func (t *tally) add(r *rule, m match) {
	best := &t.allow
	switch {
	case m == noMatch:
		return
	case r.Effect == Deny && m == sureMatch:
		best = &t.deny
	case r.Effect == Deny:
		best = &t.mayDeny
	case r.Effect == Ask:
		best = &t.ask
	case r.AllowHighRisk && r.outranks(t.highRisk):
		t.highRisk = r
	}
	if r.outranks(*best) {
		*best = r
	}
	if r == t.ask {
		t.askMatch = m
	}
}

// prevails reports whether an allow rule stands against the best ask rule.
func (t *tally) prevails(allow *rule) bool {
	return allow != nil && (t.ask == nil || allow.Priority > t.ask.Priority)
}

// weigh applies the order of precedence to one part.
func (c *check) weigh(p *part) finding {
	var t tally
	for _, policy := range c.policies {
		c.count(&t, policy, p)
		c.countKin(&t, policy, p)
		c.countSibling(&t, policy, p)
	}
	if !p.aside && t.deny == nil {
		if grant := c.granted(p); grant != nil {
			t.add(grant, sureMatch)
		}
	}
	switch {
	case t.deny != nil && p.mentioned:
		return finding{verdict: Ask, rule: t.deny, reason: "an argument may name a file that matches the deny rule " + t.deny.text}
	case t.deny != nil:
		return finding{verdict: Deny, rule: t.deny}
	case p.unknown != "":
		return finding{verdict: Ask, reason: p.unknown}
	case t.mayDeny != nil:
		return finding{verdict: Ask, rule: t.mayDeny, reason: p.doubt() + " the deny rule " + t.mayDeny.text}
	case t.ask != nil && !t.prevails(t.allow) && t.askMatch == mayMatch:
		return finding{verdict: Ask, rule: t.ask, reason: p.doubt() + " the ask rule " + t.ask.text}
	case t.ask != nil && !t.prevails(t.allow):
		return finding{verdict: Ask, rule: t.ask}
	case p.aside:
		return finding{}
	case p.danger != "" && t.prevails(t.highRisk):
		return finding{verdict: Allow, rule: t.highRisk}
	case p.danger != "":
		return finding{verdict: Ask, rule: t.allow, reason: "it is high risk: " + p.danger}
	case t.allow != nil:
		return finding{verdict: Allow, rule: t.allow}
	case c.free(p.command) && (c.accompanied || !p.command.Comments):
		return finding{verdict: Allow, reason: needsNoRule}
	}
	if c.unmatched != nil {
		unmatched := *p
		c.unmatched(&unmatched)
	}
	return finding{verdict: Ask, reason: c.whyUnmatched(p)}
}

// doubt says why it is not known whether a rule matches p.
func (p *part) doubt() string {
	if p.path != nil && p.path.under != nil {
		return "it reaches a whole folder, which may hold a match for"
	}
	return "it may turn out to match"
}

func (c *check) whyUnmatched(p *part) string {
	reason := "no " + strings.Join(append([]string{p.tool}, p.kin...), " or ") + " rule allows it"
	if p.command != nil {
		reason += starHint(p.command)
	}
	if p.outside != nil {
		reason += fmt.Sprintf("; a star does not cover writing %q, outside the workspace", shown(p.outside[0].word))
	}
	if c.grants != nil && !c.confined(p, c.grants.dir) {
		return reason + "; a run's grants hold only inside its directory"
	}
	if c.oneFile {
		return reason // Nobody reads it.
	}
	if rule := c.smallestRule(p); rule != "" {
		reason += " (" + rule + " would)"
	}
	return reason
}

// count adds to t the rules of a policy that fit p.
func (c *check) count(t *tally, policy *Policy, p *part) {
	var buf [16]*rule
	for rules := range policy.forTool(p.tool) {
		for _, r := range c.candidates(buf[:0], rules, p) {
			if r.inForce(c.principal, c.env.Now) && c.inScope(r, p) {
				t.add(r, c.fit(r, p))
			}
		}
	}
}

// countSibling lets a command that is denied to one of the two built-in command
// tools be denied to the other too. A deny of a whole tool stays with that tool.
func (c *check) countSibling(t *tally, policy *Policy, p *part) {
	sibling := shellTool
	if p.tool == shellTool {
		sibling = programTool
	} else if p.tool != programTool {
		return
	}
	if p.command == nil {
		return
	}
	var buf [16]*rule
	for rules := range policy.forTool(sibling) {
		for _, r := range appendCandidates(buf[:0], p.command, rules, c.principal) {
			if r.Effect == Deny && r.inForce(c.principal, c.env.Now) && c.inScope(r, p) {
				t.add(r, c.fit(r, p))
			}
		}
	}
}

func (c *check) candidates(dst []*rule, rules *toolRules, p *part) []*rule {
	if !p.aside {
		dst = rules.bare.appendCandidates(dst, c.principal, nil)
	}
	if p.tool == c.tool {
		dst = append(dst, rules.misfits[c.kinds]...)
	}
	switch {
	case p.line:
		return append(dst[:0], rules.lineLimiters...)
	case p.command != nil:
		return appendCandidates(dst, p.command, rules, c.principal)
	case p.url != nil:
		return rules.urls.appendCandidates(dst, c.principal, p.url.keys())
	case p.kind != pathKind:
		return dst
	case p.path == nil || p.path.glob != nil || p.path.under != nil:
		return append(dst, rules.pathLimiters...)
	case p.folder:
		return append(append(dst, rules.pathLimiters...), rules.pathAllows...)
	}
	return rules.paths.appendCandidates(dst, c.principal, pathKeys(p.path))
}

// fit matches an allow rule narrowly and the others widely.
func (c *check) fit(r *rule, p *part) match {
	wide := r.Effect != Allow
	var sure bool
	switch {
	case r.Pattern == "":
		sure = true
	case r.kinds&p.kind == 0:
		return mayMatch // A misfit: what it was meant to restrict is not known.
	case p.line:
		sure = r.command.text.meetsLine(p.text)
	case p.command != nil && wide:
		return r.command.meets(p.command)
	case p.command != nil:
		sure = c.covered(r, p)
	case p.url != nil:
		sure = r.url.matches(p.url, wide)
	case wide && p.path == nil:
		return mayMatch
	case wide:
		return c.meetsPath(r, p.path)
	case p.path != nil:
		base := c.place(c.base(r, c.dir))
		sure = r.path.covers(p.path, base) || p.folder && r.path.reaches(p.path, base)
	}
	if sure {
		return sureMatch
	}
	return noMatch
}

// base returns the directory from which a rule's path pattern starts.
func (c *check) base(r *rule, dir string) string {
	switch {
	case r.path.root == "~":
		return c.home()
	case r.path.root != "":
		return r.path.root
	case r.Scope != "":
		return r.Scope
	}
	return dir
}

func (c *check) meetsPath(r *rule, at *place) match {
	if at.under != nil && r.path.contents != nil && !strings.ContainsAny(r.path.glob, globChars) &&
		c.entry(anchor(r.path.from(c.base(r, c.dir)), r.path.glob)) == folderEntry {
		return c.meetsPattern(r, r.path.contents, at) // It is no file, so --exclude-dir is enough.
	}

	result := c.meetsPattern(r, r.path, at)
	if r.path.contents == nil || result == sureMatch {
		return result
	}
	// Where the path is only partly known, taking "*.pem" for a folder would make every search ask.
	if exact := at.glob == nil && at.under == nil; exact || c.mayNameFolder(r) {
		return max(result, c.meetsPattern(r, r.path.contents, at))
	}
	fixed := place{written: at.written, real: at.real, folds: at.folds}
	return max(result, min(c.meetsPattern(r, r.path.contents, &fixed), mayMatch))
}

// mayNameFolder guesses from a rule's last name, or else looks.
func (c *check) mayNameFolder(r *rule) bool {
	glob := r.path.glob
	if glob == "" || !strings.Contains(path.Base(glob), ".") {
		return true
	}
	name := strings.TrimRight(strings.TrimPrefix(glob, "**/"), "*")
	return c.entry(anchor(r.path.from(c.base(r, c.dir)), name)) == folderEntry
}

func (c *check) meetsPattern(r *rule, p *pathPattern, at *place) match {
	top := &place{written: "/"}
	switch {
	case p.root == "~" && c.env.Home == "":
		anywhere := pathPattern{glob: "**/" + p.glob}
		return anywhere.meets(at, top)
	case p.root == "" && r.Scope == "" && strings.HasPrefix(p.glob, "**/"):
		if p == r.path.contents && at.inside(c.place(c.workspace())) {
			// The folders that the workspace itself lies in are not what such a rule is about.
			return p.meets(at, c.place(c.workspace()))
		}
		return p.meets(at, top)
	}
	// A run that works in a directory of its own is still kept from the workspace's files.
	return max(p.meets(at, c.place(c.base(r, c.dir))), p.meets(at, c.place(c.base(r, c.workspace()))))
}

// inScope reports whether a part lies in a rule's scope: wholly for an allow,
// and in any way for the others.
func (c *check) inScope(r *rule, p *part) bool {
	if r.Scope == "" {
		return true
	}
	scope := c.place(r.Scope)
	if r.Effect == Allow {
		return allInside(c.whereabouts(p), scope)
	}
	return p.kind == pathKind && p.path == nil ||
		slices.ContainsFunc(c.whereabouts(p), func(at *place) bool { return at == nil || at.touches(scope) || at.under != nil && scope.touches(at) })
}

// whereabouts returns where a part acts. A nil place is one that is not known.
func (c *check) whereabouts(p *part) []*place {
	switch {
	case p.command != nil:
		return c.commandDirs(p.command)
	case p.kind == pathKind:
		return []*place{p.path}
	}
	return []*place{c.place(c.dir)}
}

// confined reports whether all that a part is known to touch lies within dir.
func (c *check) confined(p *part, dir string) bool {
	within := c.place(dir)
	return allInside(c.whereabouts(p), within) && allInside(p.places, within)
}

func allInside(places []*place, dir *place) bool {
	return !slices.ContainsFunc(places, func(at *place) bool { return at == nil || !at.inside(dir) })
}

// granted returns the run's grant for a part, if the run and each of its
// creators has one.
func (c *check) granted(p *part) (grant *rule) {
	for g := c.grants; g != nil; g = g.within {
		var t tally
		c.count(&t, g.policy, p)
		c.countKin(&t, g.policy, p)
		if t.allow == nil || !c.confined(p, g.dir) {
			return nil
		}
		if grant == nil {
			grant = t.allow
		}
	}
	return grant
}

// whollyDenied reports whether a deny rule meets every call: one with no
// pattern, or with a star for the whole command.
func (c *check) whollyDenied() bool {
	p := &part{tool: c.tool, kin: c.kin, lists: c.searches}
	if c.kinds&commandKind != 0 {
		p.kind, p.command = commandKind, &shell.Command{Dirs: []string{c.dir}}
	}
	var t tally
	for _, policy := range c.policies {
		c.count(&t, policy, p)
		c.countKin(&t, policy, p)
	}
	return t.deny != nil
}
