package permission

import (
	"context"
	"slices"
)

// PrincipalsFrom returns the principal whose tool call ctx belongs to, and its
// [Caller.Callers]. A tool that starts or schedules work passes them on as that
// work's callers, so that nobody escapes a rule by having something else act.
func PrincipalsFrom(ctx context.Context) []string {
	p, ok := ctx.Value(permitKey{}).(*Permit)
	if !ok {
		return nil
	}
	c := p.session.caller
	all := append([]string{c.Principal}, c.Callers...)
	return slices.DeleteFunc(all, func(name string) bool { return name == "" })
}

// OwnerFrom returns the owner of the tool call that ctx belongs to, if it has one.
// Work that is started under ctx is theirs too, unless it is for somebody else.
func OwnerFrom(ctx context.Context) string {
	p, ok := ctx.Value(permitKey{}).(*Permit)
	if !ok {
		return ""
	}
	return p.session.caller.Owner
}

// addCallers prepares a check for each caller, of the rules that name it. Each
// is weighed apart, so that no allow of one principal outranks another's ask.
func (c *check) addCallers(principals []string) {
	for _, principal := range principals {
		if principal == c.principal {
			continue
		}
		rules := c.rulesOf(principal)
		if len(rules) == 0 {
			continue
		}

		caller := *c
		caller.principal = principal
		caller.policies = [2]*Policy{newPolicy(rules)}
		caller.grants = nil
		c.callers = append(c.callers, caller)
	}
}

func (c *check) rulesOf(principal string) (rules []*rule) {
	for _, policy := range c.policies {
		if policy == nil {
			continue
		}
		for _, r := range policy.rules {
			if r.Principal == principal {
				rules = append(rules, r)
			}
		}
	}
	return rules
}

// heedCallers returns f, or a finding at least as strict from a caller's deny or ask rule.
func (c *check) heedCallers(p *part, f finding) finding {
	for i := range c.callers {
		theirs := c.callers[i].weigh(p)
		restricts := theirs.rule != nil && theirs.rule.Effect != Allow
		if restricts && theirs.verdict.strictness() >= f.verdict.strictness() {
			f = theirs
		}
	}
	return f
}
