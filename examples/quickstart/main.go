// Command quickstart shows the whole loop on the Go module in the current
// directory: a routine fires a task, the guard allows one call and denies another,
// and the second run recalls the first. Tools, scheduler and SQLite are real. The
// model is scripted unless STEWARD_MODEL names one. It changes nothing in the directory.
package main

import (
	"context"
	"embed"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/steward/steward"
	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/adapter/provider"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/storage/sqlite"
	"github.com/steward/steward/task"
)

// routines holds the one routine, which runs the task every second.
//
//go:embed all:.routines
var routines embed.FS

var survey = task.Definition{
	ID:       "survey",
	Template: "Sum up go.mod, in SURVEY.md too if you may. Has it changed?",
	Allow:    []string{"read_file(go.mod)"},
	// The model sees this tool but has no grant for it, so the guard refuses the note.
	RequiredTools: []string{"write_file"},
}

func main() {
	model, err := chooseModel()
	if err == nil {
		err = run(context.Background(), ".", model, os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string, model llm.Model, out io.Writer) error {
	scratch, err := os.MkdirTemp("", "steward-quickstart")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	db, err := sqlite.Open(ctx, filepath.Join(scratch, "steward.db"))
	if err != nil {
		return err
	}
	defer db.Close()
	workspace, err := local.Open(local.Config{Dir: dir})
	if err != nil {
		return err
	}
	defer workspace.Close()
	// A routine's file grants it nothing: the host does.
	policy, err := permission.NewPolicy(permission.Rule{Effect: permission.Allow, Tool: "run_task", Pattern: survey.ID, Principal: "routine:survey"})
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	story := &narrator{out: out, firesLeft: 2, done: stop}
	s, err := steward.New(steward.Config{
		Stores: db.Stores(), Model: model, Workspace: workspace, Policy: policy, Sink: story,
		Routine: routine.Config{Workspaces: []routine.Workspace{{Dir: workspace.Dir(), FS: routines}}},
	})
	if err != nil {
		return err
	}
	story.tasks = s.Tasks
	if _, err := s.Tasks.Put(ctx, survey); err != nil {
		return err
	}
	if err := s.Run(ctx); err != nil {
		return err
	}
	return story.err
}

func chooseModel() (llm.Model, error) {
	if name := os.Getenv("STEWARD_MODEL"); name != "" {
		fmt.Println("Model:", name)
		return provider.Open(name, provider.Config{})
	}
	fmt.Println("Model: scripted. For a real one, set STEWARD_MODEL to openai/NAME or anthropic/NAME.")
	return llm.ModelFunc(scripted), nil
}
