package task_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

func Example() {
	ctx := context.Background()
	tasks, err := task.New(task.Config{Stores: inmem.New().Task, Model: porttest.Say("Bonjour.")})
	if err != nil {
		log.Fatal(err)
	}
	_, err = tasks.Put(ctx, task.Definition{
		ID:       "translate",
		Template: "Translate into French: {{text}}",
		Inputs:   json.RawMessage(`{"type": "object", "properties": {"text": {"type": "string"}}}`),
	})
	if err != nil {
		log.Fatal(err)
	}

	run, err := tasks.Run(ctx, task.Request{TaskID: "translate", Inputs: map[string]any{"text": "Hello."}})
	fmt.Println(run.Status, run.Output, err)
	_, err = tasks.Run(ctx, task.Request{TaskID: "translate"})
	fmt.Println(err)
	// Output:
	// completed Bonjour. <nil>
	// inputs.text: is required, since the template uses it and it has no default
}

func ExampleDefine() {
	type Ticket struct {
		Text string `json:"text"`
	}
	type Triage struct {
		Urgent bool `json:"urgent"`
	}
	ctx := context.Background()
	tasks, err := task.New(task.Config{Stores: inmem.New().Task, Model: porttest.Say(`{"urgent": true}`)})
	if err != nil {
		log.Fatal(err)
	}
	triage, err := task.Define[Ticket, Triage](ctx, tasks, task.Definition{ID: "triage", Template: "Is this urgent? {{text}}"})
	if err != nil {
		log.Fatal(err)
	}
	out, _, err := triage.Run(ctx, Ticket{Text: "The site is down."})
	fmt.Println(out.Urgent, err)
	// Output: true <nil>
}
