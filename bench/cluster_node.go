package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	courier "github.com/steward/steward/adapter/river"
	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage/postgres"
)

var node = flag.String("node", "", "be a worker for one `side` of the cluster suite, which starts these itself")

// nodeURL is the variable that gives a worker its database.
const nodeURL = "STEWARD_BENCH_URL"

// sides are what the cluster suite compares.
var sides = map[string]struct {
	// open makes the tables. submit then stores all the jobs.
	open func(ctx context.Context, url string) (submit, stop func())
	// work starts working, and calls completed for each job whose end has been stored.
	work func(ctx context.Context, url string, completed func()) (stop func())
}{
	"steward": {openSteward(clusterJobs), workSteward},
	"river":   {openRiver(clusterJobs), workRiver},
	"unique":  {openUniqueRiver, workRiver},

	"steward-few": {openSteward(fewAtATime), workSteward},
	"river-few":   {openRiver(fewAtATime), workRiver},
}

const fewAtATime = 8

type opener = func(ctx context.Context, url string) (submit, stop func())

// runNode works until its input ends. It prints a line when it is ready, and
// from then on how many jobs it has completed since the last line.
func runNode(side string) {
	var completed atomic.Int64
	defer sides[side].work(context.Background(), os.Getenv(nodeURL), func() { completed.Add(1) })()
	fmt.Println("ready")
	go func() {
		for range time.Tick(10 * time.Millisecond) {
			if n := completed.Swap(0); n > 0 {
				fmt.Println(n)
			}
		}
	}()
	must(io.Copy(io.Discard, os.Stdin))
}

func openSteward(batch int) opener {
	return func(ctx context.Context, url string) (submit, stop func()) {
		db := must(postgres.Open(ctx, url))
		s := must(scheduler.New(scheduler.Config{Stores: db.Stores().Scheduler}))
		must(s.Put(ctx, emptyFires))
		triggers := slices.Repeat([]scheduler.Trigger{{ScheduleID: emptyFires.ID}}, batch)
		return times(clusterJobs/batch, func() { must(s.TriggerAll(ctx, triggers)) }), func() { check(db.Close()) }
	}
}

func workSteward(ctx context.Context, url string, completed func()) (stop func()) {
	db := must(postgres.Open(ctx, url))
	s := must(scheduler.New(scheduler.Config{
		Stores: db.Stores().Scheduler, Courier: must(courier.Open(ctx, courier.Config{Pool: db.Pool()})), Concurrency: jobWorkers,
		Handlers: map[string]scheduler.Handler{"empty": {Run: func(context.Context, scheduler.Attempt) (json.RawMessage, error) { return nil, nil }}},
		Sink: event.SinkFunc(func(_ context.Context, e event.Event) {
			if e.Type == scheduler.EventFireEnded {
				completed()
			}
		}),
	}))
	halt := durable.Background(ctx, func(ctx context.Context) { check(s.Run(ctx)) })
	return func() {
		halt()
		check(db.Close())
	}
}

// riverDriver has as many connections as postgres.Open gives Steward.
func riverDriver(ctx context.Context, url string) (*riverpgxv5.Driver, func()) {
	pool := must(pgxpool.New(ctx, url+"&pool_max_conns=10"))
	return riverpgxv5.New(pool), pool.Close
}

func riverInserter(ctx context.Context, url string) (client *river.Client[pgx.Tx], stop func()) {
	driver, stop := riverDriver(ctx, url)
	silent := slog.New(slog.DiscardHandler)
	must(must(rivermigrate.New(driver, &rivermigrate.Config{Logger: silent})).Migrate(ctx, rivermigrate.DirectionUp, nil))
	return must(river.NewClient(driver, &river.Config{Logger: silent})), stop
}

// openUniqueRiver gives each job arguments of its own and makes it unique, as
// the job of a fire is, to show how much of a fire's cost is River's.
func openUniqueRiver(ctx context.Context, url string) (submit, stop func()) {
	client, stop := riverInserter(ctx, url)
	jobs, unique := make([]river.InsertManyParams, clusterJobs), &river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: true}}
	for i := range jobs {
		jobs[i] = river.InsertManyParams{Args: emptyJob{i + 1}, InsertOpts: unique}
	}
	return func() {
		for batch := range slices.Chunk(jobs, 1000) {
			must(client.InsertMany(ctx, batch))
		}
	}, stop
}

func openRiver(batch int) opener {
	return func(ctx context.Context, url string) (submit, stop func()) {
		client, stop := riverInserter(ctx, url)
		jobs := slices.Repeat([]river.InsertManyParams{{Args: emptyJob{}}}, batch)
		return times(clusterJobs/batch, func() { must(client.InsertManyFast(ctx, jobs)) }), stop
	}
}

func workRiver(ctx context.Context, url string, completed func()) (stop func()) {
	driver, closePool := riverDriver(ctx, url)
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[emptyJob]) error { return nil }))
	client := must(river.NewClient(driver, &river.Config{
		Workers: workers, Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: jobWorkers}},
		FetchCooldown: time.Millisecond, FetchPollInterval: jobPoll, Logger: slog.New(slog.DiscardHandler),
	}))
	events, _ := client.SubscribeConfig(&river.SubscribeConfig{ChanSize: clusterJobs, Kinds: []river.EventKind{river.EventKindJobCompleted}})
	go func() {
		for range events { // Stop closes it.
			completed()
		}
	}()
	check(client.Start(ctx))
	return func() {
		check(client.Stop(ctx))
		closePool()
	}
}
