package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/steward/steward"
	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/storage/sqlite"
	"github.com/steward/steward/task"
)

// sqliteOptions are the settings that sqlite.Open uses, for floors and peers.
const sqliteOptions = "?_journal_mode=WAL&_synchronous=FULL&_txlock=immediate&_stmt_cache_size=128&_cache_size=-16384&_busy_timeout=10000"

func benchTasks(b *bench) {
	small, large := b.newRunner("small.db", true), b.newRunner("large.db", true)
	forgetful := b.newRunner("forgetful.db", false)
	defer forgetful.db.Close()
	defer small.db.Close()
	defer large.db.Close()
	commit, raw := b.rawCommit()
	defer raw.Close()

	t := compare(50, 20, small.run, commit)
	b.atMost("A run without tools, to one raw committed transaction", t[0], t[1], 6)

	// Until its first checkpoint, at 1,000 pages, each commit of the floor also lengthened its log file.
	t = compare(50, 20, large.run, commit, forgetful.run)
	b.atMost("The same, once the floor's log has stopped growing", t[0], t[1], 6)
	b.atMost("That again, with memory switched off", t[2], t[1], 6)

	for range 100_000 - 50*20 {
		large.run()
	}
	t = compare(30, 10, large.run, small.run)
	b.atMost("A run with 100,000 runs stored, to one with 1,000", t[0], t[1], 1.5)
	t = compare(30, 10, large.list, small.list)
	b.atMost("Listing the newest 50 of 100,000 runs, to of 1,000", t[0], t[1], 1.5)

	var wg sync.WaitGroup
	var failed atomic.Int64
	for range 200 {
		wg.Go(func() {
			if _, err := small.tasks.Run(b.ctx, greeting); err != nil {
				failed.Add(1)
			}
		})
	}
	wg.Wait()
	b.report("Errors in 200 concurrent runs", fmt.Sprint(failed.Load()), "0", failed.Load() == 0)
}

// rawCommit returns the floor of any durable step: a transaction that inserts one row.
func (b *bench) rawCommit() (commit func(), db *sql.DB) {
	db = must(sql.Open("sqlite3", "file:"+b.path("raw.db")+sqliteOptions))
	must(db.ExecContext(b.ctx, "CREATE TABLE floor (id INTEGER PRIMARY KEY, body TEXT)"))
	return func() {
		tx := must(db.BeginTx(b.ctx, nil))
		must(tx.ExecContext(b.ctx, "INSERT INTO floor (body) VALUES (?)", "a row"))
		check(tx.Commit())
	}, db
}

var greeting = task.Request{TaskID: "greet", Inputs: map[string]string{"name": "Ada"}}

// runner runs one task with an instant model.
type runner struct {
	*bench
	db    *sqlite.DB
	tasks *task.Service
}

func (b *bench) newRunner(file string, remembers bool) runner {
	db := must(sqlite.Open(b.ctx, b.path(file)))
	s := must(steward.New(steward.Config{
		Stores: db.Stores(), Model: porttest.Say("Hello, Ada."), Memory: memory.Config{Enabled: func() bool { return remembers }},
	}))
	must(s.Tasks.Put(b.ctx, task.Definition{
		ID: "greet", Template: "Greet {{name}}.",
		Inputs: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}}}`),
	}))
	return runner{b, db, s.Tasks}
}

func (r runner) run()  { must(r.tasks.Run(r.ctx, greeting)) }
func (r runner) list() { must(r.tasks.ListRuns(r.ctx, task.RunQuery{})) }
