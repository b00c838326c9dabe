// Command daemon is a small custom daemon: the scheduler alone, on SQLite, with
// one job of its own that counts the files in the current directory. Stop it and
// start it again later to see it catch up once. Several may run at a time.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"io/fs"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage/sqlite"
)

func main() {
	path := flag.String("db", ".steward/daemon.db", "the SQLite `file`")
	every := flag.Duration("every", 5*time.Second, "the interval")
	flag.Parse()
	if err := run(*path, *every); err != nil {
		log.Fatal(err)
	}
}

func run(path string, every time.Duration) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	db, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	defer db.Close()

	s, err := scheduler.New(scheduler.Config{
		Stores:   db.Stores().Scheduler,
		Handlers: map[string]scheduler.Handler{"count": {Run: count, Resumes: true}}, // Counting twice does no harm.
		Logger:   slog.Default(),
	})
	if err != nil {
		return err
	}
	// Registering at every start changes nothing, unless the definition has changed.
	sc, err := s.Put(ctx, scheduler.Definition{
		ID:      "count-files",
		Job:     scheduler.Job{Kind: "count", Timeout: time.Minute},
		When:    scheduler.When{Every: every},
		CatchUp: scheduler.CatchUpOne,
		Retry:   scheduler.Retry{Attempts: 3, Initial: time.Second},
	})
	if err != nil {
		return err
	}
	slog.Info("running until Ctrl-C", "next", sc.NextAt)
	return s.Run(ctx)
}

func count(ctx context.Context, a scheduler.Attempt) (json.RawMessage, error) {
	files := 0
	err := filepath.WalkDir(".", func(_ string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if d.Type().IsRegular() {
			files++
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	slog.Info("counted", "files", files, "due", a.ScheduledAt, "attempt", a.Attempts)
	return json.Marshal(files)
}
