// Package sqlite keeps Steward's stores in one SQLite file, which several
// processes on one machine may share. It needs cgo, and no build tag.
//
// [Open] owns the file and its settings. [Attach] adds the tables, all named
// steward_*, to a database that the host has opened.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/internal/sqlstore"
)

var dialect = sqlstore.Dialect{
	Bind:       sqlx.QUESTION,
	BeginWrite: "BEGIN IMMEDIATE", // A deferred one fails, without waiting, when it must upgrade its lock.
	BeginRead:  "BEGIN",
	// The text is matched because the driver has no error type without cgo, and a host may bring another driver.
	Transient: func(err error) bool { return strings.Contains(err.Error(), "database is locked") },
	Strings:   "SELECT value FROM json_each(?)",
	In:        "IN (SELECT value FROM json_each(?))",
	Types: []string{
		"{{serial}}", "INTEGER PRIMARY KEY",
		"{{log_serial}}", "INTEGER PRIMARY KEY AUTOINCREMENT",
		"{{blob}}", "BLOB",
		"{{clustered}}", "WITHOUT ROWID",
		"{{server_tables}}", "",
	},
	Tables:  `SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'steward_*' ORDER BY name`,
	LastSeq: "SELECT COALESCE(MAX(seq), 0) FROM sqlite_sequence WHERE name = 'steward_events'",
}

var errNoCgo = errors.New("SQLite needs cgo, and this program was built without it: " +
	"install a C compiler and build with CGO_ENABLED=1, or use PostgreSQL (storage/postgres) or storage/inmem")

// DB is a SQLite database with Steward's tables.
type DB struct {
	stores storage.Stores
	owned  []*sql.DB
}

// Open opens the database at path and brings its tables up to date. A file or
// folder that it creates is private to its owner. Every commit is synced to
// disk. It refuses a file that a newer Steward has written.
func Open(ctx context.Context, path string) (*DB, error) {
	db, err := open(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("open database %s: %w", path, err)
	}
	return db, nil
}

func open(ctx context.Context, path string) (_ *DB, err error) {
	switch {
	case !haveCgo:
		return nil, errNoCgo
	case path == "" || path == ":memory:":
		return nil, errors.New("a file is needed: for a store that keeps nothing, use storage/inmem")
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if err := createPrivate(path); err != nil {
		return nil, err
	}

	db := &DB{}
	defer func() {
		if err != nil {
			_ = db.Close() // The first error is the one that matters.
		}
	}()
	// The writer's busy timeout is short because SQLite ignores contexts while
	// it waits; the stores try again for longer. Foreign keys stay off: no table
	// has one, and with them on the driver caches no statement that writes.
	for _, pool := range []struct {
		size    int
		options string
	}{
		{1, "_journal_mode=WAL&_busy_timeout=50&_cache_size=-16384"},
		{max(4, runtime.GOMAXPROCS(0)), "_query_only=1&_busy_timeout=10000"},
	} {
		handle := sql.OpenDB(connector{fileURI(path) + "?_synchronous=FULL&_stmt_cache_size=128&" + pool.options})
		db.owned = append(db.owned, handle)
		handle.SetMaxOpenConns(pool.size)
		handle.SetMaxIdleConns(pool.size)
		// Turning WAL on fails at once, whatever the timeout, while another process does the same.
		if err := sqlstore.Retry(ctx, &dialect, func() error { return handle.PingContext(ctx) }); err != nil {
			return nil, err
		}
	}
	tables, err := sqlstore.Open(ctx, db.owned[0], db.owned[1], dialect)
	if err != nil {
		return nil, err
	}
	db.stores = withFiles(tables.Stores(), path)
	return db, nil
}

// createPrivate makes the file, if there is none, before SQLite would make it
// readable by all. SQLite gives its journals the same mode.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// An existing file is not opened: closing it would drop this process's locks on it.
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return f.Close()
}

func withFiles(s storage.Stores, path string) storage.Stores {
	if path != "" {
		s.Files = []string{path, path + "-wal", path + "-shm", path + "-journal"}
	}
	return s
}

func fileURI(path string) string {
	path = filepath.ToSlash(path)
	if !strings.HasPrefix(path, "/") {
		path = "/" + path // A Windows drive.
	}
	return (&url.URL{Scheme: "file", Path: path}).String()
}

// Stores returns the ports, which work until the database is closed.
func (db *DB) Stores() storage.Stores { return db.stores }

// Close closes what [Open] opened. It leaves a host's own handle open.
func (db *DB) Close() error {
	var errs []error
	for i := range db.owned { // The writer goes last, and folds the journal into the file.
		errs = append(errs, db.owned[len(db.owned)-1-i].Close())
	}
	return errors.Join(errs...)
}
