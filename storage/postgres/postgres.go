// Package postgres keeps Steward's stores in PostgreSQL 13 or later, which
// processes on any number of machines may share. It needs no cgo.
//
// [Open] makes a pool of connections. [Attach] adds the tables, all named
// steward_*, to a database that the host has opened. Either way they lie in the
// first schema of the search path.
//
// Leases run by the server's clock. A call whose connection breaks is tried
// again for up to 30 s, and takes effect once.
package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/internal/sqlstore"
)

// DB is a PostgreSQL database with Steward's tables.
type DB struct {
	tables *sqlstore.DB
	handle *sql.DB
	pool   *pgxpool.Pool // Nil if handle is the host's.
}

// Open connects to the database at a postgres:// URL, and brings its tables up
// to date. The URL may have pgx's parameters, such as pool_max_conns, which is 10
// by default; the PG* variables and ~/.pgpass fill in what it leaves out. Open
// refuses a database that a newer Steward has written. No error shows the password.
func Open(ctx context.Context, url string) (*DB, error) {
	cfg, err := parse(url)
	if err != nil {
		return nil, fmt.Errorf("open PostgreSQL database: %w", err)
	}
	db := &DB{}
	if db.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), cfg); err == nil {
		db.handle = stdlib.OpenDBFromPool(db.pool)
		if err = db.prepare(ctx); err != nil {
			_ = db.Close() // The first error is the one that matters.
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open PostgreSQL database %s on %s: %w", cfg.ConnConfig.Database, cfg.ConnConfig.Host, err)
	}
	return db, nil
}

// Attach adds Steward's tables to a host's database, or brings them up to date.
// The handle must be one of pgx's stdlib driver; [stdlib.OpenDBFromPool] makes
// one of a pool. Attach changes no setting, and refuses those under which a commit
// could be lost. While anything runs or follows events, one connection is kept to listen.
func Attach(ctx context.Context, host *sql.DB) (*DB, error) {
	db := &DB{handle: host}
	if err := db.prepare(ctx); err != nil {
		return nil, fmt.Errorf("attach to database: %w", err)
	}
	return db, nil
}

func (db *DB) prepare(ctx context.Context) (err error) {
	if err := checkSettings(ctx, db.handle); err != nil {
		return err
	}
	db.tables, err = sqlstore.Open(ctx, db.handle, db.handle, dialect(&listener{handle: db.handle}))
	return err
}

// checkSettings is not tried again, so that a server which is out of reach is told of at once.
func checkSettings(ctx context.Context, handle *sql.DB) error {
	conn, err := handle.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.Raw(func(c any) error { _, err := native(c); return err }); err != nil {
		return err
	}
	var version int
	var encoding, ours, commit, readOnly string
	var schema sql.NullString
	err = conn.QueryRowContext(ctx, `SELECT current_setting('server_version_num')::int, current_setting('server_encoding'), current_setting('client_encoding'),
		current_setting('synchronous_commit'), current_setting('transaction_read_only'), current_schema()`).Scan(&version, &encoding, &ours, &commit, &readOnly, &schema)
	if err != nil {
		return err
	}

	var bad invalid.Error
	if version < 130000 {
		bad.Add("server_version", "is %d, and 13 or later is needed", version/10000)
	}
	if encoding != "UTF8" {
		bad.Add("server_encoding", "is %s, which cannot hold all text: create the database with ENCODING 'UTF8'", encoding)
	} else if ours != "UTF8" {
		bad.Add("client_encoding", "is %s, which would garble text: add client_encoding=UTF8 to the URL", ours)
	}
	if commit == "off" {
		bad.Add("synchronous_commit", "is off, so a crash can undo a commit: add synchronous_commit=on to the URL")
	}
	if readOnly != "off" {
		bad.Add("transaction_read_only", "is on, so nothing can be stored: connect to the primary server")
	}
	if !schema.Valid {
		bad.Add("search_path", "names no schema that exists and that this user may use: create it")
	}
	if handle.Stats().MaxOpenConnections == 1 {
		bad.Add("pool", "has one connection, which listening would keep: call SetMaxOpenConns with 2 or more")
	}
	return bad.Err()
}

// Stores returns the ports, which work until the database is closed.
func (db *DB) Stores() storage.Stores { return db.tables.Stores() }

// Pool returns the pool that [Open] made, for adapter/river. It is nil after [Attach].
func (db *DB) Pool() *pgxpool.Pool { return db.pool }

// Close closes what [Open] opened, once nothing runs on the stores. It leaves a host's own handle open.
func (db *DB) Close() error {
	if db.pool == nil {
		return nil
	}
	defer db.pool.Close()
	return db.handle.Close()
}

// Copied says how far [DB.Import] has come with one table.
type Copied struct {
	Table string `json:"table"`
	Rows  int    `json:"rows"`
	Of    int    `json:"of"`
}

// Import copies everything from the stores of a SQLite database into this one,
// which must be empty. It does so in one transaction, which commits only if each
// table then has as many rows as its source, and it leaves the source unchanged.
// It refuses a source on which a process is at work; sqlite.OpenAlone rules out
// idle ones too. progress, which may be nil, is called for each batch of rows,
// and for each table at least once.
func (db *DB) Import(ctx context.Context, from storage.Stores, progress func(Copied)) ([]Copied, error) {
	source := sqlstore.Of(from)
	if source == nil {
		return nil, errors.New("import: the source is not the stores of storage/sqlite")
	}
	var tables []Copied
	at := map[string]int{}
	err := db.tables.CopyFrom(ctx, source, func(table string, rows, of int) {
		if _, seen := at[table]; !seen {
			at[table], tables = len(tables), append(tables, Copied{})
		}
		if tables[at[table]] = (Copied{table, rows, of}); progress != nil {
			progress(tables[at[table]])
		}
	})
	if err != nil {
		return nil, fmt.Errorf("import: %w", err)
	}
	return tables, nil
}
