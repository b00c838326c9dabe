package scheduler_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage/inmem"
)

func Example() {
	ctx := context.Background()
	clock := porttest.NewClock(time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC))
	report := func(_ context.Context, a scheduler.Attempt) (json.RawMessage, error) {
		fmt.Println("report for", a.ScheduledAt.Format(time.RFC3339))
		return nil, nil
	}
	s, err := scheduler.New(scheduler.Config{
		Stores:   inmem.New().Scheduler,
		Handlers: map[string]scheduler.Handler{"report": {Run: report}},
		Clock:    clock,
	})
	if err != nil {
		log.Fatal(err)
	}
	_, err = s.Put(ctx, scheduler.Definition{
		ID:      "morning",
		Job:     scheduler.Job{Kind: "report"},
		When:    scheduler.When{Cron: "0 9 * * MON-FRI", Zone: "Europe/Berlin"},
		CatchUp: scheduler.CatchUpOne,
	})
	if err != nil {
		log.Fatal(err)
	}

	clock.Advance(7 * 24 * time.Hour)   // A week of downtime costs one run.
	if err := s.Tick(ctx); err != nil { // A daemon calls s.Run(ctx) instead.
		log.Fatal(err)
	}
	// Output: report for 2026-05-07T07:00:00Z
}

func ExampleWhen_Next() {
	// New York's clocks skip from 2:00 to 3:00 on 8 March 2026.
	when := scheduler.When{Cron: "30 2 * * *", Zone: "America/New_York"}
	times, err := when.Next(time.Date(2026, 3, 7, 0, 0, 0, 0, time.UTC), 3)
	fmt.Println(times, err)
	// Output: [2026-03-07 07:30:00 +0000 UTC 2026-03-08 07:00:00 +0000 UTC 2026-03-09 06:30:00 +0000 UTC] <nil>
}
