package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage/sqlite"
	"github.com/steward/steward/task"
)

// longRun compares the time from one reply to the next request, late in a run and early.
// The model and the tool answer at once, so all of it is Steward's.
func (b *bench) longRun() {
	const turns, around = 525, 25
	db := must(sqlite.Open(b.ctx, b.path("long.db")))
	defer db.Close()
	result := strings.Repeat("A line of a file that was read.\n", 100)
	read := tool.Func(tool.Spec{Name: "read"}, func(context.Context, map[string]int) (string, error) { return result, nil })

	var early, late []time.Duration
	var turn int
	var replied time.Time
	model := llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Response, error) {
		switch took := time.Since(replied); {
		case turn > 50-around && turn <= 50+around:
			early = append(early, took)
		case turn > 500-around:
			late = append(late, took)
		}
		defer func() { replied = time.Now() }()
		if req.NoCalls || len(req.Tools) == 0 || turn == turns { // A summary, or the answer.
			return llm.Response{Message: llm.Assistant("Files were read."), Stop: llm.StopEnd}, nil
		}
		turn++
		resp, err := porttest.CallTool("read", fmt.Sprintf(`{"file":%d}`, turn))(ctx, req)
		resp.Usage = llm.Usage{}
		return resp, err
	})

	s := must(steward.New(steward.Config{Stores: db.Stores(), Model: model, Tools: []tool.Tool{read}}))
	d := task.Definition{Template: "Read.", Allow: []string{"read"}, Limits: task.Limits{Turns: turns + 1, Context: 32_000}}
	for range 5 {
		turn = 0
		if run := must(s.Tasks.Run(b.ctx, task.Request{Definition: &d})); run.Turns != turns+1 {
			panic(run.Turns)
		}
	}
	b.atMost("A turn around the 500th of a run that is compacted, to one around the 50th", percentile(late, 50), percentile(early, 50), 1.5)
}
