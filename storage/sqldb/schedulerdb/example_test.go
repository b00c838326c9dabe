package schedulerdb_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage/sqldb/schedulerdb"
	"github.com/steward/steward/storage/sqldb/sqlitedb"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	db, err := sqlitedb.Open(ctx, filepath.Join(dir, "jobs.db"))
	if err != nil {
		log.Fatal(err)
	}

	report := func(context.Context, scheduler.Attempt) (json.RawMessage, error) { return nil, nil }
	s, err := scheduler.New(scheduler.Config{
		Stores:   schedulerdb.Stores(db),
		Handlers: map[string]scheduler.Handler{"report": {Run: report}},
	})
	if err != nil {
		log.Fatal(err)
	}
	stored, err := s.Put(ctx, scheduler.Definition{ID: "morning", Job: scheduler.Job{Kind: "report"}, When: scheduler.When{Cron: "0 9 * * *"}})
	fmt.Println(stored.ID, err, db.Close(), os.RemoveAll(dir))
	// Output: morning <nil> <nil> <nil>
}
