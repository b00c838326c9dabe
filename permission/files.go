package permission

import (
	"context"
	"slices"

	"github.com/steward/steward/permission/internal/shell"
	"github.com/steward/steward/port/tool"
)

const listTool = "list_dir"

// Readable returns a test of whether the guarded call that ctx belongs to may
// read a file, for a tool that [tool.Touches.Searches]. It asks nobody and logs
// nothing, and is not safe for concurrent use. Outside a guard every file passes.
func Readable(ctx context.Context) (func(path string) bool, error) {
	p, ok := ctx.Value(permitKey{}).(*Permit)
	if !ok {
		return func(string) bool { return true }, nil
	}
	c, err := p.check(ctx)
	if err != nil {
		return nil, err
	}
	spec := &p.request.spec
	call := c.run(&p.request.in, spec.Risk)

	c.oneFile = true
	return func(path string) bool {
		c.result = finding{}
		file := c.run(&touched{reads: []string{path}}, spec.Risk)
		// If the call had to ask, a person has answered that very question for the folder.
		answered := call.Verdict == Ask && file.Verdict == Ask && file.Rule == call.Rule && file.Risk == call.Risk
		return file.Verdict == Allow || answered
	}, nil
}

// check returns a new check of p's tool, by the rules as they are now.
func (p *Permit) check(ctx context.Context) (*check, error) {
	saved, err := p.session.guard.currentSaved(ctx)
	if err != nil {
		return nil, err
	}
	c := p.session.newCheck(saved, &p.request.spec)
	return &c, nil
}

// offers reports whether a run, and each of its creators, sees a tool: it names
// that, or the file tools whose work it does.
func (g *grantSet) offers(spec *tool.Spec) bool {
	if g == nil {
		return true
	}
	kin := fileTools(&spec.Touches)
	byKin := len(kin) > 0 && !slices.ContainsFunc(kin, func(name string) bool { return !g.names(name) })
	return (byKin || g.names(spec.Name)) && g.within.offers(spec)
}

// fileTools returns the tools whose rules judge a tool as well as its own.
func fileTools(t *tool.Touches) (names []string) {
	if t.AsFiles && len(t.Reads) > 0 {
		names = append(names, readTool)
	}
	if t.AsFiles && len(t.Writes) > 0 {
		names = append(names, writeTool)
	}
	return names
}

// countKin adds to t the rules of the file tools that stand for p's own.
func (c *check) countKin(t *tally, policy *Policy, p *part) {
	for _, name := range p.kin {
		kin := *p
		kin.tool = name
		c.count(t, policy, &kin)
	}
	if !p.lists {
		return
	}

	// A search shows names, so what may not be listed is kept from it. Leave to list grants nothing.
	var listing tally
	kin := *p
	kin.tool = listTool
	c.count(&listing, policy, &kin)
	t.addRestrictions(&listing)
}

func (t *tally) addRestrictions(from *tally) {
	if from.deny != nil {
		t.add(from.deny, sureMatch)
	}
	if from.mayDeny != nil {
		t.add(from.mayDeny, mayMatch)
	}
	if from.ask != nil && !from.prevails(from.allow) {
		t.add(from.ask, from.askMatch)
	}
}

// reaches reports whether an allow pattern may cover something beneath a folder.
func (p *pathPattern) reaches(folder, base *place) bool {
	if folder.real == "" || base.real == "" {
		return false
	}
	rule := components(shell.EscapeGlob(p.from(base.real)) + "/" + p.glob)
	return globsOverlap(rule, append(components(shell.EscapeGlob(folder.real)), "**"))
}
