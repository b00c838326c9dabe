// Package pgserver opens PostgreSQL databases for the core of the SQL stores.
// Package storage/postgres states the contracts.
package pgserver

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/storage/internal/sqlstore"
)

// DB is an open database.
type DB struct {
	Tables *sqlstore.DB
	Pool   *pgxpool.Pool // Nil if the connections are the host's.
}

// Open connects to the database at a postgres:// URL.
func Open(ctx context.Context, url string) (DB, error) {
	cfg, err := parse(url)
	if err != nil {
		return DB{}, fmt.Errorf("open PostgreSQL database: %w", err)
	}
	db, err := open(ctx, cfg)
	if err != nil {
		return DB{}, fmt.Errorf("open PostgreSQL database %s on %s: %w", cfg.ConnConfig.Database, cfg.ConnConfig.Host, err)
	}
	return db, nil
}

func open(ctx context.Context, cfg *pgxpool.Config) (DB, error) {
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), cfg)
	if err != nil {
		return DB{}, err
	}
	handle := stdlib.OpenDBFromPool(pool)
	closeBoth := func() error {
		defer pool.Close()
		return handle.Close()
	}

	tables, err := prepare(ctx, handle, closeBoth)
	if err != nil {
		_ = closeBoth() // The first error is the one that matters.
		return DB{}, err
	}
	return DB{tables, pool}, nil
}

// Attach checks the settings of a host's database, and brings the tables in it up to date.
func Attach(ctx context.Context, host *sql.DB) (DB, error) {
	tables, err := prepare(ctx, host, nil)
	if err != nil {
		return DB{}, fmt.Errorf("attach to database: %w", err)
	}
	return DB{Tables: tables}, nil
}

func prepare(ctx context.Context, handle *sql.DB, closePool func() error) (*sqlstore.DB, error) {
	if err := checkSettings(ctx, handle); err != nil {
		return nil, err
	}
	pools := sqlstore.Pools{Writers: handle, Readers: handle, Close: closePool}
	return sqlstore.Open(ctx, pools, dialect(&listener{handle: handle}))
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
