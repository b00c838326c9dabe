// Package sqlite keeps Steward's stores in one SQLite file, which several
// processes on one machine may share. It needs cgo, and no build tag.
//
// [Open] owns the file and its settings. [Attach] adds the tables, all named
// steward_*, to a database that the host has opened.
//
// This package compiles every store. For one alone, see storage/sqldb.
package sqlite

import (
	"context"
	"database/sql"

	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/internal/sqlitefile"
	"github.com/steward/steward/storage/internal/sqlstore"
	"github.com/steward/steward/storage/internal/sqlstore/whole"
)

// DB is a SQLite database with Steward's tables.
type DB struct {
	stores storage.Stores
	tables *sqlstore.DB
}

// Open opens the database at path and brings its tables up to date. A file or
// folder that it creates is private to its owner. Every commit is synced to
// disk. It refuses a file that a newer Steward has written.
func Open(ctx context.Context, path string) (*DB, error) {
	return withStores(sqlitefile.Open(ctx, path))
}

// Attach adds Steward's tables to a host's database, or brings them up to date.
// It changes no setting, and refuses those under which a commit could be lost.
// With go-sqlite3, a good data source name is
//
//	file:app.db?_journal_mode=WAL&_synchronous=FULL&_stmt_cache_size=128
func Attach(ctx context.Context, host *sql.DB) (*DB, error) {
	return withStores(sqlitefile.Attach(ctx, host))
}

// OpenAlone is [Open] for moving a database elsewhere. It refuses a file that
// does not exist, has none of Steward's tables, or is open anywhere else, even
// in an idle process; and it keeps all others out until it is closed.
func OpenAlone(ctx context.Context, path string) (*DB, error) {
	return withStores(sqlitefile.OpenAlone(ctx, path))
}

func withStores(file sqlitefile.DB, err error) (*DB, error) {
	if err != nil {
		return nil, err
	}
	stores := whole.Stores(file.Tables)
	if file.Path != "" {
		stores.Files = []string{file.Path, file.Path + "-wal", file.Path + "-shm", file.Path + "-journal"}
	}
	return &DB{stores, file.Tables}, nil
}

// Stores returns the ports, which work until the database is closed.
func (db *DB) Stores() storage.Stores { return db.stores }

// Close closes what [Open] opened. It leaves a host's own handle open.
func (db *DB) Close() error { return db.tables.Close() }

// Backup writes a consistent copy of the database at path to a new file, while
// other processes go on using it. The copy holds all that had committed when it
// began, the host's own tables included; it is private to its owner, synced to
// disk, and opens as any other database. Backup changes nothing at path, so it
// also copies a file of an older or newer Steward. It replaces no file.
func Backup(ctx context.Context, path, to string) error { return sqlitefile.Backup(ctx, path, to) }
