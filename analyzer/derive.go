package analyzer

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/steward/steward/analyzer/internal/command"
	"github.com/steward/steward/analyzer/internal/framework"
	"github.com/steward/steward/analyzer/internal/manifest"
	"github.com/steward/steward/analyzer/internal/tree"
)

const (
	genericFramework = "generic"
	maxSignals       = 12 // Of one framework.
)

// commandKinds are in the order of [command.Kind].
var commandKinds = [...]CommandKind{UnitTest, IntegrationTest, E2ETest, Lint, Typecheck, Build, Migrate}

// inputs reads each rule, manifest and configuration file once, and remembers
// which it has read.
type inputs struct {
	*tree.Tree
	read map[*tree.File]input
}

type input struct {
	text string
	bom  bool
	err  error
}

func (in inputs) get(f *tree.File) input {
	got, ok := in.read[f]
	if !ok {
		data, err := in.Bytes(f)
		got = input{tree.Decode(data), bytes.HasPrefix(data, []byte("\ufeff")) || bytes.HasPrefix(data, []byte("\xff\xfe")), err}
		in.read[f] = got
	}
	return got
}

func (in inputs) load(f *tree.File) (string, bool) {
	got := in.get(f)
	if got.err != nil {
		in.Unreadable(f.Path, got.err)
	} else if got.bom && manifest.Is(f.Name) && !strings.HasSuffix(f.Name, "proj") { // Visual Studio writes one.
		in.Warn(string(WarnEncoding), f.Path, "starts with a byte order mark, which some tools refuse; it was read all the same")
	}
	return got.text, got.err == nil
}

// derive makes the part of a profile that follows from rules, manifests and configuration.
func derive(in inputs) (p Profile, err error) {
	rules, err := readRules(in)
	if err != nil {
		return p, err
	}
	set := manifest.Discover(in.Tree, in.load, sync.OnceValue(func() string {
		texts := rules.texts
		for _, f := range command.CIFiles(in.Tree) {
			texts = append(texts, in.get(f).text)
		}
		return strings.Join(texts, "\n")
	}))
	detected := framework.Detect(in.Tree, set)
	for _, c := range command.Find(command.Input{Tree: in.Tree, Load: in.load, Set: set, Detected: detected, Snippets: rules.snippets}) {
		p.CommandDetails = append(p.CommandDetails, Command{
			Kind: commandKinds[c.Kind], Line: c.Line(), Package: c.For.Path, Dir: c.Dir.Path, Run: c.Run, Runner: c.Runner, Source: c.Source, NoTests: c.NoTests,
		})
	}
	for _, m := range set.Managers {
		p.PackageManagers = append(p.PackageManagers, PackageManager{m.Name, m.Roots, m.Evidence})
	}
	for _, d := range in.Dirs {
		for _, m := range detected.Frameworks[d] {
			p.addFramework(Framework{m.Name, m.Confidence, m.Signals, []string{d.Path}})
		}
	}
	p.addPackages(set)
	p.addApplications(set, detected)
	p.Rules = slices.Concat(rules.list, configRules(in.Tree, set, p.CommandDetails))
	p.Warnings = takeWarnings(in.Tree)
	return p, nil
}

func (p *Profile) addFramework(f Framework) {
	i := slices.IndexFunc(p.Frameworks, func(old Framework) bool { return old.Framework == f.Framework })
	if i < 0 {
		i, p.Frameworks = len(p.Frameworks), append(p.Frameworks, Framework{Framework: f.Framework})
	}
	old := &p.Frameworks[i]
	old.Confidence, old.Roots = max(old.Confidence, f.Confidence), append(old.Roots, f.Roots...)
	for _, signal := range f.Signals {
		if len(old.Signals) < maxSignals && !slices.Contains(old.Signals, signal) {
			old.Signals = append(old.Signals, signal)
		}
	}
}

func (p *Profile) addPackages(set *manifest.Set) {
	for _, m := range set.All {
		pkg := Package{Name: cmp.Or(m.Name, m.Dir.Path), Root: m.Dir.Path, Manifest: m.File.Path, Ecosystem: m.Ecosystem, External: m.External}
		for _, local := range m.Local {
			pkg.DependsOn = append(pkg.DependsOn, local.File.Path)
		}
		p.Packages = append(p.Packages, pkg)
	}
}

func (p *Profile) addApplications(set *manifest.Set, detected framework.Result) {
	type slot struct {
		root string
		kind CommandKind
	}
	lines, names, testers := map[slot][]string{}, map[string]int{}, map[*manifest.Package][]string{}
	for _, c := range p.CommandDetails {
		lines[slot{c.Package, c.Kind}] = append(lines[slot{c.Package, c.Kind}], c.Line)
	}
	tests := func(root string) []string {
		return slices.Concat(lines[slot{root, UnitTest}], lines[slot{root, IntegrationTest}], lines[slot{root, E2ETest}])
	}
	for _, m := range set.All {
		if m.Helper { // A test project's commands test what it refers to.
			for _, tested := range m.Local {
				testers[tested] = append(testers[tested], tests(m.Dir.Path)...)
			}
		}
	}
	for _, app := range detected.Applications {
		names[app.Dir.Name]++
	}
	for _, app := range detected.Applications {
		a := Application{
			ID: app.Dir.Name, Root: app.Dir.Path, Framework: genericFramework, PackageManager: app.Manager, EntryPoints: app.EntryPoints,
			TestCommands: append(tests(app.Dir.Path), testers[app.Package]...), BuildCommands: lines[slot{app.Dir.Path, Build}],
		}
		if app.Dir.Parent == nil && names["root"] == 0 {
			a.ID = "root"
		} else if names[a.ID] > 1 || a.ID == "src" {
			a.ID = a.Root
		}
		if found := detected.Frameworks[app.Dir]; len(found) > 0 {
			a.Framework = found[0].Name
		}
		if top := app.Top().Dir.Path; len(a.TestCommands) == 0 && len(app.Tests) > 0 {
			a.TestCommands = tests(top)
		}
		if len(a.BuildCommands) == 0 && app.Ecosystem != "node" {
			a.BuildCommands = lines[slot{app.Top().Dir.Path, Build}]
		}
		p.Applications = append(p.Applications, a)
	}
}
