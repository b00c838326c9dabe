// Package sqlitedb opens a SQLite file as storage/sqlite does, with the same
// settings and checks, but compiles none of the stores. See package [sqldb].
package sqlitedb

import (
	"context"
	"database/sql"

	"github.com/steward/steward/storage/internal/sqlitefile"
	"github.com/steward/steward/storage/sqldb"
)

// Open opens the database at path, and brings its tables up to date.
func Open(ctx context.Context, path string) (*sqldb.DB, error) {
	db, err := sqlitefile.Open(ctx, path)
	return (*sqldb.DB)(db.Tables), err
}

// Attach adds Steward's tables to a host's database, or brings them up to date.
func Attach(ctx context.Context, host *sql.DB) (*sqldb.DB, error) {
	db, err := sqlitefile.Attach(ctx, host)
	return (*sqldb.DB)(db.Tables), err
}
