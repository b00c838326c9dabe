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

// Policy is a set of rules, immutable unless it is [Live], and safe for concurrent
// use. The nil Policy has none, and so asks about everything.
type Policy struct {
	rules []*rule
	tools map[string]*toolRules // By Rule.Tool.
	wild  []string              // The keys of tools that have a star.
	lines bool                  // Whether any rule may speak of a whole shell line.

	harmless []string // Adds to Env.HarmlessEnv.

	live func() *Policy // If it is set, nothing else is.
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
		for _, meant := range r.also {
			byTool[meant.Tool] = append(byTool[meant.Tool], meant)
		}
	}
	p := &Policy{rules: rules, tools: make(map[string]*toolRules, len(byTool))}
	for name, rules := range byTool {
		p.tools[name] = newToolRules(rules)
		p.lines = p.lines || len(p.tools[name].lineLimiters) > 0
		if strings.Contains(name, "*") {
			p.wild = append(p.wild, name)
		}
	}
	return p
}

// Join returns a policy with the rules of all the given ones. Order never matters.
func Join(policies ...*Policy) *Policy { return derive(policies, join) }

func join(policies []*Policy) *Policy {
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
	return derive([]*Policy{p}, func(from []*Policy) *Policy {
		return newPolicy(slices.DeleteFunc(slices.Clone(from[0].all()), func(r *rule) bool { return r.Effect == Allow }))
	})
}

// Rules returns a copy of the rules.
func (p *Policy) Rules() []Rule {
	all := p.all()
	rules := make([]Rule, len(all))
	for i, r := range all {
		rules[i] = r.clone()
	}
	return rules
}

func (p *Policy) all() []*rule {
	p = p.now()
	if p == nil {
		return nil
	}
	return p.rules
}

func (p *Policy) limitsLines() bool { return p != nil && p.lines }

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
	// Private lists files and directories, such as the database, that no call may read.
	Private []string
	// HarmlessEnv names further variables that a command may set and still be allowed.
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
	c.policies[0] = p.now()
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
		case !known && r.also != nil:
			warnings = append(warnings, invalid.Problem{File: r.Source, Message: fmt.Sprintf(
				"%s: there is no tool named %q, so it is read as %s", r.text, r.Tool, r.alsoText())})
		case known:
			warnings = append(warnings, invalid.Problem{File: r.Source, Message: fmt.Sprintf(
				"%s: the pattern does not fit what the tool touches, so the rule allows nothing, and as a deny or ask it asks about every call", r.text)})
		default:
			warnings = append(warnings, invalid.Problem{File: r.Source, Message: fmt.Sprintf("%s: there is no tool named %q%s", r.text, r.Tool, inOurWords(r.Rule))})
		}
	}
	return warnings
}
