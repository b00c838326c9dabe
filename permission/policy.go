package permission

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/tool"
)

// Policy is an immutable set of rules, safe for concurrent use. The nil Policy
// has none, and so asks about everything.
type Policy struct {
	rules []*rule
	tools map[string]*toolRules // By Rule.Tool.
	wild  []string              // The keys of tools that end in "*".

	harmless []string // Adds to Env.HarmlessEnv.
}

// NewPolicy returns a policy of trusted rules. If any is malformed, it returns
// an [*invalid.Error] that names them all.
func NewPolicy(rules ...Rule) (*Policy, error) {
	var bad invalid.Error
	compiled := make([]*rule, len(rules))
	for i, r := range rules {
		var err error
		compiled[i], err = compile(r.clone())
		bad.Merge(fmt.Sprintf("rules[%d]", i), err)
	}
	if err := bad.Err(); err != nil {
		return nil, err
	}
	return newPolicy(compiled), nil
}

func (r Rule) clone() Rule {
	r.Match, r.NotMatch = slices.Clone(r.Match), slices.Clone(r.NotMatch)
	return r
}

func newPolicy(rules []*rule) *Policy {
	byTool := map[string][]*rule{}
	for _, r := range rules {
		byTool[r.Tool] = append(byTool[r.Tool], r)
	}
	p := &Policy{rules: rules, tools: make(map[string]*toolRules, len(byTool))}
	for name, rules := range byTool {
		p.tools[name] = newToolRules(rules)
		if strings.HasSuffix(name, "*") {
			p.wild = append(p.wild, name)
		}
	}
	return p
}

// Join returns a policy with the rules of all the given ones. Order never matters.
func Join(policies ...*Policy) *Policy {
	var rules []*rule
	var harmless []string
	for _, p := range policies {
		if p != nil {
			rules, harmless = append(rules, p.rules...), append(harmless, p.harmless...)
		}
	}
	joined := newPolicy(rules)
	joined.harmless = harmless
	return joined
}

// Restrictions returns p without its allow rules. It is all that may be taken
// from a source that is not trusted, such as a repository or a model.
func (p *Policy) Restrictions() *Policy {
	return newPolicy(slices.DeleteFunc(slices.Clone(p.all()), func(r *rule) bool { return r.Effect == Allow }))
}

// Rules returns a copy of the rules.
func (p *Policy) Rules() []Rule {
	rules := make([]Rule, len(p.all()))
	for i, r := range p.all() {
		rules[i] = r.clone()
	}
	return rules
}

func (p *Policy) all() []*rule {
	if p == nil {
		return nil
	}
	return p.rules
}

// forTool yields the groups of rules that name a tool.
func (p *Policy) forTool(name string) iter.Seq[*toolRules] {
	return func(yield func(*toolRules) bool) {
		if p == nil {
			return
		}
		if t := p.tools[name]; t != nil && !yield(t) {
			return
		}
		for _, pattern := range p.wild {
			if namesTool(pattern, name) && !yield(p.tools[pattern]) {
				return
			}
		}
	}
}

// Env is what a check knows of the machine. The zero value knows nothing.
type Env struct {
	Now      time.Time // Zero means that rules with an expiry restrict, but do not grant.
	Resolver Resolver  // Nil means that paths are taken as written.
	Home     string    // What "~" stands for. Empty means that it is not known.
	// Protected lists further files and directories whose writing is high risk.
	Protected []string
	// HarmlessEnv names the variables that a command may set and still be allowed.
	HarmlessEnv []string
}

// Check judges a call to the tool that spec describes. It runs nothing, and
// reaches the machine only through env. Input that it cannot read is denied.
func (p *Policy) Check(spec tool.Spec, call tool.Call, env Env) Decision {
	in, err := readInput(&spec.Touches, call.Input)
	if err != nil {
		return Decision{Verdict: Deny, Reason: redact("the input is not valid: " + err.Error())}
	}
	c := newCheck(&env, &spec, &call)
	c.policies[0] = p
	return c.run(&in, spec.Risk)
}

// Warnings lists the rules that name none of the given tools, or whose pattern
// does not fit what their tool touches. They are not errors, as tools come and go.
func (p *Policy) Warnings(tools []tool.Spec) []invalid.Problem {
	var warnings []invalid.Problem
	for _, r := range p.all() {
		known, fits := false, false
		for _, spec := range tools {
			if namesTool(r.Tool, spec.Name) {
				known = true
				fits = fits || r.Pattern == "" || r.kinds&kindsOf(&spec.Touches) != 0
			}
		}
		switch {
		case fits || r.Tool == readTool || r.Tool == writeTool:
		case known:
			warnings = append(warnings, invalid.Problem{File: r.Source, Message: fmt.Sprintf(
				"%s: the pattern does not fit what the tool touches, so the rule allows nothing, and as a deny or ask it asks about every call", r.text)})
		default:
			warnings = append(warnings, invalid.Problem{File: r.Source, Message: fmt.Sprintf("%s: there is no tool named %q", r.text, r.Tool)})
		}
	}
	return warnings
}
