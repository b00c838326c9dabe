package main

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

type emptyJob struct {
	N int `json:"n,omitempty"`
}

func (emptyJob) Kind() string { return "empty" }

// startRiver starts River on SQLite, tuned for speed.
func (b *bench) startRiver(file string, started func()) (client *river.Client[*sql.Tx], stop func()) {
	db := must(sql.Open("sqlite3", "file:"+b.path(file)+sqliteOptions))
	db.SetMaxOpenConns(1) // As River advises for SQLite.
	must(db.ExecContext(b.ctx, "PRAGMA temp_store = MEMORY"))
	driver, silent := riversqlite.New(db), slog.New(slog.DiscardHandler)
	must(must(rivermigrate.New(driver, &rivermigrate.Config{Logger: silent})).Migrate(b.ctx, rivermigrate.DirectionUp, nil))
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[emptyJob]) error {
		started()
		return nil
	}))
	client = must(river.NewClient(driver, &river.Config{
		Workers: workers, Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: jobWorkers}},
		FetchCooldown: time.Millisecond, FetchPollInterval: jobPoll, Logger: silent,
	}))
	check(client.Start(b.ctx))
	return client, func() {
		check(client.Stop(b.ctx))
		check(db.Close())
	}
}

// riverThroughput times jobs from their submission to the last stored completion.
func (b *bench) riverThroughput(file string, numbered bool) time.Duration {
	client, stop := b.startRiver(file, func() {})
	defer stop()
	completed, unsubscribe := client.SubscribeConfig(&river.SubscribeConfig{ChanSize: jobCount, Kinds: []river.EventKind{river.EventKindJobCompleted}})
	defer unsubscribe()
	jobs := make([]river.InsertManyParams, jobCount)
	for i := range jobs {
		if jobs[i].Args = (emptyJob{}); numbered {
			jobs[i].Args = emptyJob{i + 1}
		}
	}

	start := time.Now()
	must(client.InsertManyFast(b.ctx, jobs))
	for range jobCount {
		<-completed
	}
	return time.Since(start)
}

// riverLateness returns how long after its submission each of many immediate jobs started.
func (b *bench) riverLateness(file string) (times []time.Duration) {
	started := make(chan time.Time)
	client, stop := b.startRiver(file, func() { started <- time.Now() })
	defer stop()
	for range latenessJobs {
		time.Sleep(latenessGap)
		submitted := time.Now()
		must(client.Insert(b.ctx, emptyJob{}, nil))
		times = append(times, (<-started).Sub(submitted))
	}
	return times
}
