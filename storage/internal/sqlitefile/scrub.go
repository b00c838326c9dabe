package sqlitefile

import (
	"context"
	"database/sql"
	"errors"

	"github.com/steward/steward/storage/internal/sqlstore"
)

// ownDialect is for a file that Steward has opened. Only rewriting it is sure to remove
// the copies of a row in pages that it was moved from, perhaps by an earlier release.
func ownDialect() sqlstore.Dialect {
	d := dialect
	d.Scrub = append(d.Scrub, vacuum, emptyLog)
	return d
}

// hostDialect is for a host's database. It must not be vacuumed behind the host's
// back, since that renumbers the rows of tables which have no INTEGER PRIMARY KEY.
func hostDialect() sqlstore.Dialect {
	d := dialect
	d.Scrub = append(d.Scrub, emptyLog)
	d.Overwrite = true
	return d
}

func vacuum(ctx context.Context, writers *sql.DB) error {
	conn, err := writers.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()

	// The copy that it makes may be larger than memory.
	_, err = conn.ExecContext(ctx, "PRAGMA temp_store = FILE; VACUUM")
	_, restoreErr := conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA temp_store = MEMORY")
	return errors.Join(err, restoreErr)
}

// emptyLog folds the WAL into the file and truncates it. It does nothing in other journal modes.
func emptyLog(ctx context.Context, writers *sql.DB) error {
	var busy, pages, moved int
	if err := writers.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &pages, &moved); err != nil {
		return err
	}
	if busy != 0 {
		return errors.New("database is locked by a reader of its log")
	}
	return nil
}
