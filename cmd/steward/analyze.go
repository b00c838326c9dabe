package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/analyzer"
	"github.com/steward/steward/storage/file"
)

// analysisFlags are those of every command that reads a repository.
type analysisFlags struct {
	Cache      string   `placeholder:"DIR" help:"Keep profiles in this folder, and reuse them."`
	Sensitive  []string `sep:"none" placeholder:"PATTERN" help:"A further path never to open, as in .gitignore; repeatable."`
	MaxEntries int      `placeholder:"N" help:"List at most this many files and folders. Default: 200,000."`
}

func (f analysisFlags) limits() analyzer.Limits { return analyzer.Limits{MaxEntries: f.MaxEntries} }

// analyze opens and profiles the repository in dir, or else the workspace.
func (f analysisFlags) analyze(ctx context.Context, a *app, dir string) (*local.Repository, analyzer.Profile, error) {
	if f.MaxEntries < 0 {
		return nil, analyzer.Profile{}, fmt.Errorf("--max-entries: is %d, and must be positive", f.MaxEntries)
	}
	cfg := analyzer.Config{Sensitive: f.Sensitive, Limits: f.limits()}
	if f.Cache != "" {
		cfg.Cache = file.NewProfileCache(f.Cache)
	}
	profiler, err := analyzer.New(cfg)
	if err != nil {
		return nil, analyzer.Profile{}, err
	}
	if dir == "" {
		dir = a.Workspace
	}
	repo, err := local.OpenRepository(dir)
	if err != nil {
		return nil, analyzer.Profile{}, err
	}
	a.closers = append(a.closers, repo)
	p, err := profiler.Analyze(ctx, repo.Source())
	return repo, p, err
}

type analyzeCmd struct {
	Dir string `arg:"" optional:"" help:"The repository. Default: the workspace."`
	App string `placeholder:"ID" help:"Narrow the profile to one application, by its id or folder."`
	analysisFlags
}

func (c *analyzeCmd) Run(ctx context.Context, a *app) error {
	_, p, err := c.analyze(ctx, a, c.Dir)
	if err == nil && c.App != "" {
		p, err = p.Scoped(c.App)
	}
	if err != nil {
		return err
	}
	return a.print(p, func() { summarize(p) })
}

func summarize(p analyzer.Profile) {
	fields(
		"Repository", p.RepositoryName, "Revision", p.Revision, "Scope", p.Scope,
		"Languages", joinEach(p.Languages[:min(len(p.Languages), 5)], func(l analyzer.Language) string { return fmt.Sprintf("%s %.0f%%", l.Name, 100*l.Share) }),
		"Frameworks", joinEach(p.Frameworks, func(f analyzer.Framework) string { return fmt.Sprintf("%s (%.2f)", f.Framework, f.Confidence) }),
		"Package managers", joinEach(p.PackageManagers, func(m analyzer.PackageManager) string { return m.Name }),
		"Confidence", fmt.Sprintf("%.2f", p.Confidence),
	)
	var apps, commands, rules [][]string
	for _, app := range p.Applications {
		apps = append(apps, []string{app.ID, app.Root, app.Framework, brief(strings.Join(app.EntryPoints, ", "), 70)})
	}
	for _, kind := range []analyzer.CommandKind{
		analyzer.UnitTest, analyzer.IntegrationTest, analyzer.E2ETest, analyzer.Lint, analyzer.Typecheck, analyzer.Build, analyzer.Migrate,
	} {
		if kind == analyzer.UnitTest && len(p.Commands.UnitTest) == 0 {
			commands = append(commands, []string{string(kind), "(none found)"})
		}
		for _, c := range p.CommandDetails {
			if c.Kind == kind {
				if c.NoTests {
					c.Source += " (no tests yet)"
				}
				commands = append(commands, []string{string(kind), c.Line, c.Source})
			}
		}
	}
	for _, r := range p.Rules {
		if r.Kind == analyzer.RuleInstructions || r.Kind == analyzer.RuleContributing {
			rules = append(rules, []string{r.Source, string(r.Level), r.Scope})
		}
	}
	titledTable(apps, "APPLICATION", "FOLDER", "FRAMEWORK", "STARTS IN")
	titledTable(commands, "KIND", "COMMAND", "FROM")
	titledTable(rules, "RULES", "LEVEL", "SCOPE")
	noteWarnings(p.Warnings)
}

// titledTable prints a table after a blank line, unless it has no rows.
func titledTable(rows [][]string, header ...string) {
	if len(rows) > 0 {
		say("")
		table(append([][]string{header}, rows...))
	}
}

func noteWarnings(warnings []analyzer.Warning) {
	for _, w := range warnings {
		if w.Path != "" {
			w.Message = w.Path + ": " + w.Message
		}
		note("warning: %s", escape(w.Message, ""))
	}
}

func joinEach[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}
