package main

import (
	"encoding/json"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/storage/sqlite"
)

const eachItem = `{"id":"each-item","name":"Each item","description":"Calls a tool for each item.","version":"1.0.0","inputs":{},"outputs":{},
	"steps":[{"id":"each","kind":"map","over":"$input.items","steps":[{"id":"call","kind":"tool","tool":"echo","inputs":{"n":"$item"}}]}]}`

func benchWorkflow(b *bench) {
	db := must(sqlite.Open(b.ctx, b.path("workflow.db")))
	defer db.Close()
	commit, raw := b.rawCommit()
	defer raw.Close()
	guard := must(permission.New(permission.Config{
		Tools:  new(porttest.Tools).Stub(tool.Spec{Name: "echo"}, `{"ok":true}`),
		Policy: must(permission.NewPolicy(permission.Rule{Effect: permission.Allow, Tool: "echo"})),
		Stores: db.Stores().Permission,
	}))
	engine := must(workflow.New(workflow.Config{Stores: db.Stores().Workflow, Guard: guard}))
	over := func(n int) func() {
		items := make([]int, n)
		for i := range items {
			items[i] = i
		}
		req := workflow.Request{Source: workflow.Source{Inline: json.RawMessage(eachItem)}, Inputs: map[string][]int{"items": items}}
		return func() { must(engine.Run(b.ctx, req)) }
	}

	t := compare(15, 1, over(200), times(200, commit))
	b.atMost("A stored tool step, guard included, to one raw committed transaction", t[0]/200, t[1]/200, 4)
	t = compare(3, 1, over(10_000), times(10, over(1000)))
	b.atMost("A map over 10,000 items, to one over 1,000", t[0], t[1]/10, 12)
}
