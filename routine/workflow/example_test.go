package workflow_test

import (
	"context"
	"fmt"
	"strings"
	"testing/fstest"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/storage/inmem"
)

func Example() {
	files := fstest.MapFS{".workflows/shout/WORKFLOW.md": {Data: []byte(`---
name: Shout
id: shout
description: Waits for a word, and says it louder.
version: 1.0.0
inputs: {}
outputs: {type: string}
steps:
  - {id: listen, kind: suspend, resume: {on: [said]}}
  - {id: upper, kind: transform}
---`)}}
	upper := func(_ context.Context, s workflow.Scope) (any, error) {
		var word string
		err := s.Decode("$steps.listen.word", &word)
		return strings.ToUpper(word), err
	}
	ctx := context.Background()
	guard, _ := permission.New(permission.Config{})
	engine, _ := workflow.New(workflow.Config{Stores: inmem.New().Workflow, Guard: guard, Transforms: map[string]workflow.Transform{"upper": upper}})

	run, _ := engine.Run(ctx, workflow.Request{Source: workflow.Source{FS: files, ID: "shout"}})
	fmt.Println(run.Status)
	_ = engine.Signal(ctx, run.ID, "said", []byte(`{"word":"hello"}`))
	run, err := engine.Resume(ctx, run.ID)
	fmt.Println(run.Status, string(run.Result), err)
	// Output:
	// waiting
	// completed "HELLO" <nil>
}
