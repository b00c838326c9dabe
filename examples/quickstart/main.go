// Command quickstart surveys the Go module in the current directory, with real
// tools, the permission guard and SQLite. It uses the model that STEWARD_MODEL
// names, and otherwise a scripted one. It changes nothing in the directory.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/steward/steward"
	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/internal/provider"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/storage/sqlite"
	"github.com/steward/steward/task"
)

var survey = task.Definition{
	ID:    "survey",
	Title: "Survey a Go module",
	Template: "List the directory and read {{manifest}}. Try to save a note in SURVEY.md. " +
		"Then say in two sentences what this module is and what it depends on.",
	Inputs: json.RawMessage(`{"type": "object", "properties": {"manifest": {"type": "string", "default": "go.mod"}}}`),
	Allow:  []string{"list_dir(**)", "read_file(go.mod)", "read_file(*.md)"},
	// The model sees this tool but has no grant for it, so the guard refuses the note.
	RequiredTools: []string{"write_file"},
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	model, err := chooseModel()
	if err != nil {
		return err
	}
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
	workspace, err := local.Open(local.Config{Dir: "."})
	if err != nil {
		return err
	}
	defer workspace.Close()

	s, err := steward.New(steward.Config{Stores: db.Stores(), Model: model, Workspace: workspace, Sink: event.SinkFunc(show)})
	if err != nil {
		return err
	}
	if _, err := s.Tasks.Put(ctx, survey); err != nil {
		return err
	}
	fmt.Printf("Running task %q, which is granted %q:\n", survey.ID, survey.Allow)
	run, err := s.Tasks.Run(ctx, task.Request{TaskID: survey.ID})
	if err != nil {
		return err
	}
	fmt.Printf("\n%s\n\n", run.Output)

	transcript, err := s.Tasks.Transcript(ctx, run.ID)
	if err != nil {
		return err
	}
	fmt.Printf("SQLite holds %s as %s, with %d messages and %d denied.\n", run.ID, run.Status, len(transcript), len(run.Denied))
	return nil
}

func chooseModel() (llm.Model, error) {
	if name := os.Getenv("STEWARD_MODEL"); name != "" {
		fmt.Println("Model:", name)
		return provider.Model(name)
	}
	fmt.Println("Model: scripted. For a real one, set STEWARD_MODEL to openai/NAME or anthropic/NAME.")
	return scripted(), nil
}

// show prints each tool call as it ends.
func show(_ context.Context, e event.Event) {
	var call task.CallEvent
	if e.Type != task.NoticeResult || json.Unmarshal(e.Data, &call) != nil {
		return
	}
	if call.Error == "" {
		fmt.Printf("  ✓ %s %s\n", call.Tool, call.Input)
	} else {
		fmt.Printf("  ✗ %s: %q\n", call.Tool, call.Error)
	}
}
