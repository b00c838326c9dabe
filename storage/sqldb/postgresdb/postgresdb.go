// Package postgresdb opens a PostgreSQL database as storage/postgres does, with the same
// settings and checks, but compiles none of the stores. See package [sqldb].
package postgresdb

import (
	"context"
	"database/sql"

	"github.com/steward/steward/storage/internal/pgserver"
	"github.com/steward/steward/storage/sqldb"
)

// Open opens the database at url, and brings its tables up to date.
func Open(ctx context.Context, url string) (*sqldb.DB, error) {
	db, err := pgserver.Open(ctx, url)
	return (*sqldb.DB)(db.Tables), err
}

// Attach adds Steward's tables to a host's database, or brings them up to date.
func Attach(ctx context.Context, host *sql.DB) (*sqldb.DB, error) {
	db, err := pgserver.Attach(ctx, host)
	return (*sqldb.DB)(db.Tables), err
}
