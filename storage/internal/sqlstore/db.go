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

	"github.com/steward/steward/internal/backoff"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/task"
)

// patience is how long a call waits for other processes to let go, or for a server to come back.
const patience = 30 * time.Second

// DB is a database in which the stores keep their tables.
type DB struct {
	writers, readers *sqlx.DB
	dialect          Dialect
	// turn is held by this process's writer where there can be only one: it does
	// better to queue its own than to let them poll for the lock.
	turn     chan struct{}
	receipts receipts
}

// Open brings the tables up to date. The two pools may be the same, and stay the caller's to close.
func Open(ctx context.Context, writers, readers *sql.DB, d Dialect) (*DB, error) {
	db := &DB{writers: sqlx.NewDb(writers, ""), readers: sqlx.NewDb(readers, ""), dialect: d, turn: make(chan struct{}, 1)}
	err := db.migrate(ctx, migrationFiles)
	if err == nil && d.remote() {
		err = db.dropOldReceipts(ctx)
	}
	return db, err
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
// a clash over locks or a lost connection f runs again, so it must set its
// results afresh. It takes effect once.
func (db *DB) update(ctx context.Context, f func(conn) error) error {
	if db.dialect.remote() {
		return db.updateOnce(ctx, f)
	}
	select {
	case db.turn <- struct{}{}:
		defer func() { <-db.turn }()
		return db.write(ctx, f)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// write is update for an f that may take effect twice.
func (db *DB) write(ctx context.Context, f func(conn) error) error {
	return Retry(ctx, &db.dialect, func() error { return db.transact(ctx, db.writers, db.dialect.BeginWrite, f) })
}

// view runs f on one snapshot. A single statement needs only [DB.reader].
func (db *DB) view(ctx context.Context, f func(conn) error) error {
	return Retry(ctx, &db.dialect, func() error { return db.transact(ctx, db.readers, db.dialect.BeginRead, f) })
}

// reader runs single statements that read.
func (db *DB) reader(ctx context.Context) conn {
	c := db.conn(ctx, db.readers)
	c.retries = db.dialect.remote()
	return c
}

func (db *DB) conn(ctx context.Context, r runner) conn {
	// Local statements are quick, and watching a context costs a goroutine a row.
	if !db.dialect.remote() && ctx.Err() == nil {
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
		if db.dialect.remote() { // The server may have begun all the same.
			discard(held)
		}
		return err
	}
	committed := false
	defer func() {
		if committed {
			return
		}
		if db.end(ctx, held, "ROLLBACK") != nil {
			discard(held)
		}
	}()
	if err := f(c); err != nil {
		return err
	}
	err = db.end(ctx, held, "COMMIT")
	committed = err == nil
	return err
}

// end ends a transaction even if ctx has ended, but does not wait for ever on a silent server.
func (db *DB) end(ctx context.Context, held *sqlx.Conn, how string) error {
	ctx = context.WithoutCancel(ctx)
	if db.dialect.remote() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience/2)
		defer cancel()
	}
	_, err := held.ExecContext(ctx, how)
	return err
}

// discard keeps a connection whose transaction may still be open from being used again.
func discard(held *sqlx.Conn) {
	_ = held.Raw(func(any) error { return driver.ErrBadConn }) // That error is the request.
}

// Retry calls f until it returns something other than a transient error or a
// lost connection, or until patience has run out.
func Retry(ctx context.Context, d *Dialect, f func() error) error {
	reconnect := backoff.Policy{Kind: backoff.Exponential, Initial: 5 * time.Millisecond, Max: 500 * time.Millisecond}
	for start, losses := time.Now(), 0; ; {
		err := f()
		lost := err != nil && d.remote() && d.Lost(err)
		if err == nil || !lost && !d.Transient(err) {
			return err
		}
		pause := time.Millisecond + rand.N(4*time.Millisecond) //nolint:gosec // Jitter needs no secrecy.
		switch late := time.Since(start) > patience; {
		case late && lost:
			return fmt.Errorf("the database has been out of reach for over %v: %w", patience, err)
		case late:
			return fmt.Errorf("another process has held the database for over %v: %w", patience, err)
		case lost:
			losses++
			pause += reconnect.Delay(losses)
		}
		if cause := clock.Sleep(ctx, clock.System{}, pause); cause != nil {
			return fmt.Errorf("%w: %w", err, cause)
		}
	}
}
