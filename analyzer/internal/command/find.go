// Package command finds how a repository is tested, checked, built and migrated.
// It judges a script by what it runs, and runs nothing itself.
package command

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/steward/steward/analyzer/internal/framework"
	"github.com/steward/steward/analyzer/internal/manifest"
	"github.com/steward/steward/analyzer/internal/tree"
)

// Command is one way to do one kind of work.
type Command struct {
	Kind      Kind
	For, Dir  *tree.Dir // The package that it is for, and where it is run.
	Run       string
	Runner    string
	Source    string
	NoTests   bool
	ecosystem string
}

// Line returns the command as it is run from the repository's root.
func (c Command) Line() string {
	if c.Dir.Parent == nil {
		return c.Run
	}
	return "cd " + operand(c.Dir.Path) + " && " + c.Run
}

// Snippet is a block of shell in a file of instructions.
type Snippet struct {
	Text   string
	Dir    *tree.Dir
	Source string
}

// Input is what is known of the repository so far.
type Input struct {
	Tree     *tree.Tree
	Load     manifest.Load
	Set      *manifest.Set
	Detected framework.Result
	Snippets []Snippet
}

type finder struct {
	Input
	parser          *syntax.Parser
	judged          map[judged]effect
	depth, followed int
	bodies          map[recipe]string
	recipesIn       map[*tree.Dir][]task
	members         map[*manifest.Package][]*manifest.Package // By outermost workspace.
	apps            map[*tree.Dir]bool
	tested          map[*tree.Dir]bool // Made on first use.
	found           map[slot][]Command
}

// slot is one kind of work for one folder.
type slot struct {
	dir  *tree.Dir
	kind Kind
}

// Find returns the commands, those of shallow packages first. For one package,
// what its rules say comes first, then its scripts, then CI, then convention.
func Find(in Input) (all []Command) {
	f := &finder{
		Input: in, parser: syntax.NewParser(), judged: map[judged]effect{}, recipesIn: map[*tree.Dir][]task{}, bodies: map[recipe]string{},
		members: map[*manifest.Package][]*manifest.Package{}, apps: map[*tree.Dir]bool{}, found: map[slot][]Command{},
	}
	for _, p := range in.Set.All {
		if p.Workspace != nil {
			f.members[p.Top()] = append(f.members[p.Top()], p)
		}
	}
	for _, app := range in.Detected.Applications {
		f.apps[app.Dir] = true
	}
	var ruled []Command
	for _, s := range in.Snippets {
		ruled = append(ruled, f.fromText(s.Text, s.Dir, s.Source)...)
	}
	ci := f.fromCI()
	for _, d := range in.Tree.Dirs {
		if d.Parent != nil && len(in.Set.In(d)) == 0 {
			continue
		}
		f.settle(d, ruled, ci)
		for kind := range kinds {
			all = append(all, f.found[slot{d, kind}]...)
		}
	}
	return all
}

// settle decides the commands of one folder.
func (f *finder) settle(d *tree.Dir, ruled, ci []Command) {
	var usual []Command
	tasks := [][]task{f.recipes(d)}
	for _, p := range f.Set.In(d) {
		tasks, usual = append(tasks, scripts(p)), append(usual, f.conventions(p)...)
	}
	usual = append(usual, f.folderConventions(d)...)
	for _, c := range ruled {
		// At a workspace's root, rules often leave unsaid which member to run it in.
		if p := f.Set.Nearest(d, c.ecosystem); c.For == d && (p == nil || !p.Aggregate) && !f.has(c, sameRunner) {
			f.add(c)
		}
	}
	for _, list := range tasks {
		for _, c := range f.fromTasks(list) {
			f.add(c)
		}
	}
	declared := func(c Command) bool {
		return f.has(c, func(c, old Command) bool {
			return old.ecosystem == c.ecosystem || old.ecosystem == "" && old.Runner == c.Runner
		})
	}
	usual = slices.DeleteFunc(usual, func(c Command) bool {
		if c.Kind == Unit && c.ecosystem != "node" && c.ecosystem != "deno" {
			// A test recipe often needs more than the tools, so only a rule displaces the plain form.
			return slices.ContainsFunc(ruled, func(r Command) bool { return r.For == d && sameRunner(r, c) }) && declared(c)
		}
		return declared(c)
	})
	for _, c := range ci {
		// CI's form of a usual command wins only if it adds options: another form may
		// rely on what the job has installed.
		i := slices.IndexFunc(usual, func(u Command) bool { return u.Kind == c.Kind && u.Runner == c.Runner })
		switch {
		case c.For != d || declared(c):
		case i >= 0:
			if strings.HasPrefix(c.Run, usual[i].Run) && !slices.Contains(ci, usual[i]) {
				usual[i] = c
			}
		case c.Kind == Lint || !slices.ContainsFunc(usual, func(u Command) bool { return u.Kind == c.Kind && u.ecosystem == c.ecosystem }):
			usual = append(usual, c)
		}
	}
	for _, c := range withFeatures(usual, ci, d) {
		f.add(c)
	}
}

func sameRunner(a, b Command) bool { return a.Runner == b.Runner }

func (f *finder) has(c Command, like func(c, old Command) bool) bool {
	return slices.ContainsFunc(f.found[slot{c.For, c.Kind}], func(old Command) bool { return like(c, old) })
}

func (f *finder) add(c Command) {
	if c.ecosystem == "dart" && !strings.HasPrefix(c.Run, "fvm ") && f.usesFVM(c.Dir) {
		c.Run = "fvm " + c.Run
	}
	// A workspace's own command already checks and builds its libraries.
	if p := f.Set.Nearest(c.For, c.ecosystem); p != nil && p.Workspace != nil && !f.apps[c.For] && c.Kind >= Lint && c.Kind != Migrate &&
		slices.ContainsFunc(f.found[slot{p.Top().Dir, c.Kind}], func(top Command) bool { return top.ecosystem == c.ecosystem }) {
		return
	}
	if !f.has(c, func(c, old Command) bool { return c.Run == old.Run }) {
		f.found[slot{c.For, c.Kind}] = append(f.found[slot{c.For, c.Kind}], c)
	}
}

func (f *finder) usesFVM(dir *tree.Dir) bool {
	for d := range dir.Up() {
		if d.File(".fvmrc", ".fvm/fvm_config.json") != nil {
			return true
		}
	}
	return false
}
