// Command host embeds all of Steward in a shop that has its own database and agent
// loop. A scheduled task asks to make a refund, waits, and is approved. Its end fires
// a routine, whose failure lands in the ledger. The model is scripted.
package main

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"

	_ "github.com/mattn/go-sqlite3"
	"golang.org/x/sync/errgroup"

	"github.com/steward/steward"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage/sqlite"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/ledger"
)

//go:embed all:.routines
var files embed.FS

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "shop")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	db, err := sql.Open("sqlite3", filepath.Join(dir, "shop.db")+"?_journal_mode=WAL&_synchronous=FULL")
	if err != nil {
		return err
	}
	defer db.Close() // Only after Steward.Run has returned.
	s, err := open(ctx, db, dir)
	if err != nil {
		return err
	}
	if err := register(ctx, s); err != nil {
		return err
	}

	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return s.Run(ctx) })
	g.Go(func() error {
		defer stop()
		if _, err := s.Scheduler.Trigger(ctx, scheduler.Trigger{ScheduleID: "morning"}); err != nil { // Rather than wait for nine.
			return err
		}
		return follow(ctx, s, db)
	})
	return g.Wait()
}

func open(ctx context.Context, db *sql.DB, dir string) (*steward.Steward, error) {
	if _, err := db.ExecContext(ctx, shopSchema); err != nil {
		return nil, err
	}
	attached, err := sqlite.Attach(ctx, db)
	if err != nil {
		return nil, err
	}
	policy, err := permission.NewPolicy(permission.Rule{Effect: permission.Allow, Tool: "send_receipt", Principal: "routine:receipt"})
	if err != nil {
		return nil, err
	}
	model := porttest.NewModel(porttest.CallTool("refund", `{"order":7}`), porttest.Say("Refunded order 7, which came broken."))
	return steward.New(steward.Config{
		Stores: attached.Stores(), Tools: shopTools(db), Policy: policy,
		Task:    task.Config{Agent: agent{model}},
		Routine: routine.Config{Workspaces: []routine.Workspace{{Dir: dir, FS: files}}},
	})
}

// register is safe to call at every start: what is unchanged is not written.
func register(ctx context.Context, s *steward.Steward) error {
	_, err := s.Tasks.Put(ctx, task.Definition{
		ID: "refund", Template: "Refund the orders that came broken.",
		RequiredTools: []string{"refund"}, // Seen but not granted, so each call asks.
		Unattended:    permission.UnattendedWait,
	})
	if err != nil {
		return err
	}
	job, err := s.Tasks.Job(ctx, task.Request{TaskID: "refund"})
	if err != nil {
		return err
	}
	if _, err := s.Scheduler.Put(ctx, scheduler.Definition{ID: "morning", Job: job, When: scheduler.When{Cron: "0 9 * * *"}}); err != nil {
		return err
	}
	_, err = s.Routines.Reload(ctx) // Run would too, but a routine hears only the events after this.
	return err
}

// follow acts on stored events, until one tells of a new ledger entry.
func follow(ctx context.Context, s *steward.Steward, db *sql.DB) error {
	types := []string{task.EventRunStarted, permission.EventApprovalRequested, task.EventRunWaiting, task.EventRunCompleted, ledger.EventOpened}
	for e, err := range (event.Follower{Log: s.Events}).Follow(ctx, event.Query{Types: types}) {
		if err != nil {
			return err
		}
		fmt.Println(e.Type)
		switch e.Type {
		case permission.EventApprovalRequested: // A real host would show it to somebody first.
			a, err := s.Guard.Answer(ctx, e.Subject, permission.Answer{Allow: true, By: "owner"})
			if err != nil {
				return err
			}
			fmt.Printf("  allowed: %s %s\n", a.Tool, a.Input)
		case ledger.EventOpened:
			return report(ctx, s, db, e.Subject)
		}
	}
	return nil
}

func report(ctx context.Context, s *steward.Steward, db *sql.DB, entryID string) error {
	entry, err := s.Ledger.Get(ctx, entryID)
	if err != nil {
		return err
	}
	fmt.Println("  to do:", entry.Intent)
	hits, err := s.Memory.Search(ctx, task.Scope("refund"), "broken orders", 1)
	if err != nil {
		return err
	}
	for _, hit := range hits {
		fmt.Println("remembered:", hit.Text)
	}
	var refunds int
	if err := db.QueryRowContext(ctx, `SELECT count(*) FROM refunds`).Scan(&refunds); err != nil {
		return err
	}
	fmt.Println("refunds in the shop's table:", refunds)
	return nil
}
