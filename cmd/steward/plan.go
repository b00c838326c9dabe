package main

import (
	"context"
	"strings"

	"github.com/steward/steward/analyzer/graph"
	"github.com/steward/steward/capability"
	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/requirement"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/spend"
)

type planCmd struct {
	Compile  planCompileCmd  `cmd:"" help:"Compile a requirement into a plan."`
	Validate planValidateCmd `cmd:"" help:"Check a plan that was edited, and put it in order."`
	Show     planShowCmd     `cmd:"" help:"Print a plan as a checklist or a diagram."`
	Run      planRunCmd      `cmd:"" help:"Carry a plan out, on a branch of its own."`
}

type planFormat struct {
	Format string `enum:"markdown,mermaid,json" default:"markdown" help:"markdown, mermaid or json."`
}

func (f planFormat) print(a *app, p compiler.Plan) error {
	a.JSON = a.JSON || f.Format == "json"
	return a.print(p, func() {
		render := p.Markdown
		if f.Format == "mermaid" {
			render = p.Mermaid
		}
		say("%s", strings.TrimSuffix(render(), "\n"))
	})
}

type planWorkers struct {
	Workers []string `sep:"none" placeholder:"CAPABILITY,..." help:"What one worker can do; repeatable. Each node must then suit one."`
}

func (f planWorkers) workers() (workers []compiler.Worker) {
	for _, list := range f.Workers {
		w := compiler.Worker{ID: list}
		for name := range strings.SplitSeq(list, ",") {
			w.Capabilities = append(w.Capabilities, capability.Capability(strings.TrimSpace(name)))
		}
		workers = append(workers, w)
	}
	return workers
}

type planCompileCmd struct {
	File  string `arg:"" help:"The requirement, as Markdown, text, JSON or YAML; - for standard input."`
	Repo  string `placeholder:"DIR" help:"The repository. Default: the workspace."`
	Tasks string `placeholder:"FILE" help:"A spec-kit or Kiro tasks.md that gives the breakdown."`
	App   string `placeholder:"ID" help:"The application that the work is in, by its id or folder."`
	planFormat

	SkipDone      bool             `help:"Leave out the tasks that are ticked."`
	Omit          []compiler.Stage `placeholder:"STAGE" help:"Stages to leave out: analysis, design, test, e2e, review, repair, documentation."`
	MaxComplexity int              `placeholder:"N" help:"Split work above this: 1, 2, 3, 5 or 8. Default: 5."`
	FailOnOverlap bool             `help:"Fail if nodes share files, and do not put one after the other."`
	Allow         []string         `sep:"none" placeholder:"COMMAND" help:"A further command that nodes may run; repeatable."`
	Prohibit      []string         `sep:"none" placeholder:"COMMAND" help:"A command that no node may run; repeatable."`
	Decompose     bool             `help:"Let the model named by --model propose the breakdown."`
	JobID         string           `name:"job-id" placeholder:"ID" help:"Default: one made from the requirement."`
	planWorkers
	registryFlags
	analysisFlags
}

func (c *planCompileCmd) Run(ctx context.Context, a *app) error {
	cfg, err := c.config(ctx, a)
	if err != nil {
		return err
	}
	comp, err := compiler.New(cfg)
	if err != nil {
		return err
	}
	r, warnings, err := c.requirement()
	if err != nil {
		return err
	}
	in, err := c.project(ctx, a)
	if err != nil {
		return err
	}
	in.Requirement, in.JobID = r, c.JobID
	p, err := comp.Compile(ctx, in)
	if err != nil {
		return err
	}
	p.Warnings = append(warnings, p.Warnings...)
	if a.JSON || c.Format != "markdown" {
		for _, warning := range p.Warnings {
			note("warning: %s", warning)
		}
	}
	return c.print(a, p)
}

func (c *planCompileCmd) config(ctx context.Context, a *app) (compiler.Config, error) {
	cfg := compiler.Config{
		Workers: c.workers(),
		Policy: compiler.Policy{
			Omit: c.Omit, MaxComplexity: c.MaxComplexity, FailOnOverlap: c.FailOnOverlap,
			SkipDone: c.SkipDone, Allow: c.Allow, Prohibit: c.Prohibit,
		},
	}
	var err error
	if cfg.Models, err = a.registry(ctx, c.NoDefaults); err != nil || !c.Decompose {
		return cfg, err
	}
	if err := a.requireModel(); err != nil {
		return cfg, err
	}
	s, err := a.open(ctx, a.toSpend())
	if err != nil {
		return cfg, err
	}
	cfg.Decomposer = compiler.ModelDecomposer{Model: llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Response, error) {
		return s.Model.Generate(spend.For(ctx, spend.Account{Task: "plan:compile"}), req)
	})}
	return cfg, nil
}

func (c *planCompileCmd) requirement() (r requirement.Requirement, warnings []string, err error) {
	data, err := readFile(c.File)
	if err != nil {
		return r, nil, err
	}
	if r, err = requirement.Parse(c.File, data); err != nil || c.Tasks == "" {
		return r, nil, err
	}
	if data, err = readFile(c.Tasks); err != nil {
		return r, nil, err
	}
	return r.WithTasks(c.Tasks, data)
}

func (c *planCompileCmd) project(ctx context.Context, a *app) (in compiler.Input, err error) {
	repo, profile, err := c.analyze(ctx, a, c.Repo)
	if err != nil {
		return in, err
	}
	in.FS, in.Profile = repo.Source().FS, profile
	if c.App != "" {
		if in.Profile, err = profile.Scoped(c.App); err != nil {
			return in, err
		}
	}
	in.Graph, err = graph.Build(ctx, graph.Config{FS: in.FS, Profile: profile, Limits: c.limits()})
	return in, err
}

func readPlan(name string, workers ...compiler.Worker) (compiler.Plan, error) {
	data, err := readFile(name)
	if err != nil {
		return compiler.Plan{}, err
	}
	return compiler.ParsePlan(name, data, workers...)
}

type planValidateCmd struct {
	File string `arg:"" help:"The plan, as JSON or YAML."`
	planWorkers
}

func (c *planValidateCmd) Run(a *app) error {
	p, err := readPlan(c.File, c.workers()...)
	if err != nil {
		return err
	}
	return a.print(p, func() { say("Plan %s is valid. Nodes: %d. Waves: %d.", p.JobID, len(p.Nodes), len(p.Waves)) })
}

type planShowCmd struct {
	File string `arg:"" help:"The plan, as JSON or YAML."`
	planFormat
}

func (c *planShowCmd) Run(a *app) error {
	p, err := readPlan(c.File)
	if err != nil {
		return err
	}
	return c.print(a, p)
}
