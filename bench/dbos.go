package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/storage/postgres"
)

const echoed = `{"ok":true}`

// benchDBOS sets workflows beside those of DBOS, on one server and with ten connections each.
func benchDBOS(b *bench) {
	b.withPostgres(func(s server) {
		ours, stopOurs := s.stewardSteps()
		defer stopOurs()
		theirs, stopTheirs := s.dbosSteps()
		defer stopTheirs()

		for _, atOnce := range []int{1, 64} {
			for _, c := range []struct {
				measure     string
				steps, each int
			}{{"Steps a second, in workflows of 50", 50, 1}, {"Workflows of three steps a second", 3, 5}} {
				side := func(run func()) func() {
					return func() {
						var wg sync.WaitGroup
						for range atOnce {
							wg.Go(times(c.each, run))
						}
						wg.Wait()
					}
				}
				t := compare(max(5, 21/atOnce), 1, side(ours(c.steps)), side(theirs(c.steps)))
				rate := func(d time.Duration) float64 {
					if c.each == 1 {
						return float64(atOnce*c.steps) / d.Seconds()
					}
					return float64(atOnce*c.each) / d.Seconds()
				}
				result := fmt.Sprintf("%.2f× (%.0f, %.0f)", rate(t[0])/rate(t[1]), rate(t[0]), rate(t[1]))
				b.report(fmt.Sprintf("%s, to DBOS (%d at once)", c.measure, atOnce), result, "≥ 1.5×", rate(t[0]) >= 1.5*rate(t[1]))
			}
		}
	})
}

// stepper returns a function that runs a workflow of some steps to its end.
type stepper func(steps int) func()

func (s server) stewardSteps() (_ stepper, stop func()) {
	db := must(postgres.Open(s.ctx, s.url))
	guard := must(permission.New(permission.Config{
		Tools:  new(porttest.Tools).Stub(tool.Spec{Name: "echo"}, echoed),
		Policy: must(permission.NewPolicy(permission.Rule{Effect: permission.Allow, Tool: "echo"})),
		Stores: db.Stores().Permission,
	}))
	engine := must(workflow.New(workflow.Config{Stores: db.Stores().Workflow, Guard: guard}))
	return func(n int) func() {
		steps := make([]string, n)
		for i := range steps {
			steps[i] = fmt.Sprintf(`{"id":"s%d","kind":"tool","tool":"echo","inputs":{}}`, i)
		}
		definition := `{"id":"steps","name":"Steps","description":"Calls a tool.","version":"1.0.0","inputs":{},"outputs":{},"steps":[` + strings.Join(steps, ",") + `]}`
		req := workflow.Request{Source: workflow.Source{Inline: json.RawMessage(definition)}}
		return func() { must(engine.Run(s.ctx, req)) }
	}, func() { check(db.Close()) }
}

func echoSteps(ctx dbos.Context, n int) (out string, err error) {
	for i := 0; i < n && err == nil; i++ {
		out, err = dbos.RunAsStep(ctx, func(context.Context) (string, error) { return echoed, nil })
	}
	return out, err
}

func (s server) dbosSteps() (_ stepper, stop func()) {
	pool := must(pgxpool.New(s.ctx, s.url+"&pool_max_conns=10"))
	ctx := must(dbos.NewContext(s.ctx, dbos.Config{AppName: "bench", SystemDBPool: pool, Logger: slog.New(slog.DiscardHandler)}))
	dbos.RegisterWorkflow(ctx, echoSteps)
	check(dbos.Launch(ctx))
	return func(n int) func() {
		return func() { must(must(dbos.RunWorkflow(ctx, echoSteps, n)).GetResult()) }
	}, func() { check(dbos.Shutdown(ctx, 10*time.Second)) }
}
