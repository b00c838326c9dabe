package sqlitefile

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/storage/internal/sqlstore"
)

// Attach checks the settings of a host's database, and brings the tables in it up to date.
func Attach(ctx context.Context, host *sql.DB) (DB, error) {
	var file string
	err := sqlstore.Retry(ctx, &dialect, func() (err error) {
		file, err = checkSettings(ctx, host)
		return err
	})
	if err != nil {
		return DB{}, fmt.Errorf("attach to database: %w", err)
	}
	tables, err := sqlstore.Open(ctx, sqlstore.Pools{Writers: host, Readers: host}, hostDialect())
	if err != nil {
		return DB{}, fmt.Errorf("attach to database: %w", err)
	}
	return DB{tables, file}, nil
}

// checkSettings also returns the path of the database, which is empty for one in memory.
func checkSettings(ctx context.Context, host *sql.DB) (string, error) {
	const full = 2
	var file, journal string
	var synchronous, busyTimeout, queryOnly int
	err := host.QueryRowContext(ctx, `SELECT file, journal_mode, synchronous, timeout, query_only
		FROM pragma_database_list, pragma_journal_mode, pragma_synchronous, pragma_busy_timeout, pragma_query_only
		WHERE name = 'main'`).Scan(&file, &journal, &synchronous, &busyTimeout, &queryOnly)
	if err != nil {
		return "", err
	}

	var bad invalid.Error
	if file == "" {
		if host.Stats().MaxOpenConnections != 1 {
			bad.Add("pool", "would give each connection its own in-memory database: call SetMaxOpenConns(1)")
		}
	} else {
		if journal == "off" || journal == "memory" {
			bad.Add("journal_mode", "is %s, so a crash can corrupt the file: add _journal_mode=WAL to the data source name", journal)
		}
		if synchronous < full {
			bad.Add("synchronous", "is below FULL, so a power cut can undo a commit: add _synchronous=FULL to the data source name")
		}
		if busyTimeout == 0 {
			bad.Add("busy_timeout", "is 0, so reads fail while another connection holds a lock: add _busy_timeout=5000 to the data source name")
		}
	}
	if queryOnly != 0 {
		bad.Add("query_only", "is on, so nothing can be stored: remove _query_only from the data source name")
	}
	return file, bad.Err()
}
