package permission

import (
	"fmt"
	"slices"
	"sync/atomic"
)

// Live returns a policy whose rules are, at each decision, those that current
// returns. It must be safe for concurrent use, and should return the same pointer
// while nothing has changed. [Join] and [Policy.Restrictions] of it stay live.
func Live(current func() *Policy) *Policy { return &Policy{live: current} }

// now returns the rules as they are, as a policy that does not change.
func (p *Policy) now() *Policy {
	for p != nil && p.live != nil {
		p = p.live()
	}
	return p
}

// derive makes a policy from others, and again whenever a live one has changed.
func derive(from []*Policy, build func([]*Policy) *Policy) *Policy {
	if !slices.ContainsFunc(from, func(p *Policy) bool { return p != nil && p.live != nil }) {
		return build(from)
	}

	type state struct {
		from  []*Policy
		built *Policy
	}
	var last atomic.Pointer[state]
	from = slices.Clone(from)
	return Live(func() *Policy {
		parts := make([]*Policy, len(from))
		for i, p := range from {
			parts[i] = p.now()
		}
		s := last.Load()
		if s == nil || !slices.Equal(s.from, parts) {
			s = &state{parts, build(parts)}
			last.Store(s)
		}
		return s.built
	})
}

// Tightened returns p with only those changes of next that restrict: its new deny
// and ask rules hold, and the allow rules that it has dropped are gone.
func (p *Policy) Tightened(next *Policy) *Policy {
	p, next = p.now(), next.now()
	had, has := map[string]bool{}, map[string]bool{}
	for _, r := range next.all() {
		has[r.identity()] = true
	}
	var rules []*rule
	for _, r := range p.all() {
		had[r.identity()] = true
		if r.Effect != Allow || has[r.identity()] {
			rules = append(rules, r)
		}
	}
	for _, r := range next.all() {
		if r.Effect != Allow && !had[r.identity()] {
			rules = append(rules, r)
		}
	}

	tightened := newPolicy(rules)
	if p != nil && next != nil {
		dropped := func(name string) bool { return !slices.Contains(next.harmless, name) }
		tightened.harmless = slices.DeleteFunc(slices.Clone(p.harmless), dropped)
	}
	return tightened
}

// identity is the same for rules that act alike, wherever they stand.
func (r *rule) identity() string {
	return fmt.Sprintf("%s %q %d %q %q %d %t", r.Effect, r.text, r.Priority, r.Scope, r.Principal, r.ExpiresAt.Unix(), r.AllowHighRisk)
}
