// Package sqlstore implements the store ports in SQL, once for every database.
// What databases disagree on is in [Dialect], and nowhere else.
//
// A record is a JSON body, beside copies of the fields that queries select on.
// Times in columns are Unix milliseconds. No statement relies on foreign keys
// or triggers, since a host's own connections may have them turned off.
package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/task"
)

// Dialect is how one database differs from the others.
type Dialect struct {
	Bind int // The sqlx style of placeholders; statements are written with "?".

	BeginWrite string // Starts a transaction that will write.
	BeginRead  string // Starts one that reads a single snapshot.
	// OneWriter says that the database admits one writer at a time, so that a
	// process does better to queue its own than to let them poll for the lock.
	OneWriter bool
	// Local says that statements wait for no network and are quick. They then
	// run without the caller's context, whose watching costs a goroutine a row.
	Local bool
	// Transient reports whether a transaction that failed with err was rolled
	// back for want of a lock, and so can be tried again.
	Transient func(err error) bool

	// Strings is a subquery that yields, in order and in a column named value,
	// the strings of the JSON list bound to its one "?".
	Strings string
	// ForUpdate ends a SELECT whose rows must stay as they are until the
	// commit, and SkipLocked one that passes over rows held so by others.
	ForUpdate, SkipLocked string

	// Types replaces the {{names}} in migrations: serial (a rising primary
	// key), log_serial (one that is never used again), blob, and clustered (the
	// suffix of a table of small rows that is kept in the order of its key).
	Types map[string]string
}

// lockTimeout is how long a write waits for other processes to let go.
const lockTimeout = 30 * time.Second

// DB is a database in which the stores keep their tables.
type DB struct {
	writers, readers *sqlx.DB
	dialect          Dialect
	turn             chan struct{} // Held by this process's writer, if there can be only one.
}

// Open brings the tables up to date. The two pools may be the same, and stay the caller's to close.
func Open(ctx context.Context, writers, readers *sql.DB, d Dialect) (*DB, error) {
	db := &DB{writers: sqlx.NewDb(writers, ""), readers: sqlx.NewDb(readers, ""), dialect: d}
	if d.OneWriter {
		db.turn = make(chan struct{}, 1)
	}
	return db, db.migrate(ctx, migrationFiles)
}

// Stores returns every port.
func (db *DB) Stores() storage.Stores {
	timed := scheduler.Stores{Schedules: schedules{db}, Fires: fires{db}, Work: queue{db}}
	return storage.Stores{
		Events:     eventLog{db},
		Work:       queue{db},
		Task:       task.Stores{Tasks: tasks{db}, Runs: runs{db}, Cleanup: taskCleanup{db}, Work: queue{db}},
		Permission: db.permissionStores(),
		Ledger:     ledgerEntries{db},
		Candidates: candidates{db},
		Scheduler:  timed,
		Routine:    routine.Stores{Progress: routineProgress{db}, Events: eventLog{db}, Scheduler: timed},
		Memory:     db.memoryStores(),
		Execute:    db.executeStores(),
		Workflow:   db.workflowStores(),
	}
}

// update runs f in a writing transaction, and commits if it returns nil. After
// a clash over locks f runs again, so it must set its results afresh.
func (db *DB) update(ctx context.Context, f func(conn) error) error {
	if db.turn != nil {
		select {
		case db.turn <- struct{}{}:
			defer func() { <-db.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return Retry(ctx, db.dialect, func() error { return db.transact(ctx, db.writers, db.dialect.BeginWrite, f) })
}

// view runs f on one snapshot. A single statement needs only [DB.reader].
func (db *DB) view(ctx context.Context, f func(conn) error) error {
	return Retry(ctx, db.dialect, func() error { return db.transact(ctx, db.readers, db.dialect.BeginRead, f) })
}

// reader runs single statements that read.
func (db *DB) reader(ctx context.Context) conn { return db.conn(ctx, db.readers) }

func (db *DB) conn(ctx context.Context, r runner) conn {
	if db.dialect.Local && ctx.Err() == nil {
		ctx = context.WithoutCancel(ctx)
	}
	return conn{ctx: ctx, runner: r, Dialect: &db.dialect}
}

// transact sends BEGIN itself, since database/sql cannot ask SQLite for the
// write lock on a pool that the host opened.
func (db *DB) transact(ctx context.Context, pool *sqlx.DB, begin string, f func(conn) error) error {
	held, err := pool.Connx(ctx)
	if err != nil {
		return err
	}
	defer held.Close()
	c := db.conn(ctx, held)
	if err := c.exec(begin); err != nil {
		return err
	}
	committed := false
	defer func() {
		if committed {
			return
		}
		if _, err := held.ExecContext(context.WithoutCancel(ctx), "ROLLBACK"); err != nil {
			// The transaction may still be open, so the connection must not be used again.
			_ = held.Raw(func(any) error { return driver.ErrBadConn })
		}
	}()
	if err := f(c); err != nil {
		return err
	}
	_, err = held.ExecContext(context.WithoutCancel(ctx), "COMMIT")
	committed = err == nil
	return err
}

// Retry calls f until it returns something other than a transient error, or
// the lock timeout has passed.
func Retry(ctx context.Context, d Dialect, f func() error) error {
	for start := time.Now(); ; {
		err := f()
		if err == nil || !d.Transient(err) {
			return err
		}
		if time.Since(start) > lockTimeout {
			return fmt.Errorf("another process has held the database for over %v: %w", lockTimeout, err)
		}
		pause := time.Millisecond + rand.N(4*time.Millisecond) //nolint:gosec // Jitter needs no secrecy.
		if cause := clock.Sleep(ctx, clock.System{}, pause); cause != nil {
			return fmt.Errorf("%w: %w", err, cause)
		}
	}
}
