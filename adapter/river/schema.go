package river

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"regexp"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// plainSchema matches the names that River still takes with "_river" after them.
var plainSchema = regexp.MustCompile(`^[A-Za-z_]\w{0,39}$`)

// defaultSchema returns River's schema for the tables in the first of the search path.
func defaultSchema(ctx context.Context, pool *pgxpool.Pool) (string, error) {
	var current string
	if err := pool.QueryRow(ctx, "SELECT COALESCE(current_schema(), 'public')").Scan(&current); err != nil {
		return "", err
	}
	switch {
	case current == "public":
		return "steward_river", nil
	case plainSchema.MatchString(current):
		return current + "_river", nil
	}
	sum := sha256.Sum256([]byte(current))
	return fmt.Sprintf("steward_river_%x", sum[:5]), nil
}

// migrate makes the schema if need be, and brings its tables up to date.
func migrate(ctx context.Context, pool *pgxpool.Pool, schema string, log *slog.Logger) error {
	// River's migrations commit one by one, so the lock that makes other processes
	// wait belongs to a connection, which is closed to release it.
	pooled, err := pool.Acquire(ctx)
	if err != nil {
		return err
	}
	conn := pooled.Hijack()
	defer conn.Close(context.WithoutCancel(ctx))
	if _, err := conn.Exec(ctx, "SELECT pg_advisory_lock(1400141668, hashtext('river'))"); err != nil {
		return err
	}

	var exists bool // Asked first, since a user who may not create schemas fails even IF NOT EXISTS.
	if err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT 1 FROM pg_namespace WHERE nspname = $1)", schema).Scan(&exists); err != nil {
		return err
	} else if !exists {
		if _, err := conn.Exec(ctx, "CREATE SCHEMA "+pgx.Identifier{schema}.Sanitize()); err != nil {
			return fmt.Errorf("%w; have it created for this user", err)
		}
	}
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: schema, Logger: log})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	var have int // River itself passes over the versions that it does not know.
	err = conn.QueryRow(ctx, "SELECT max(version) FROM "+pgx.Identifier{schema, "river_migration"}.Sanitize()+" WHERE line = 'main'").Scan(&have)
	if all := migrator.AllVersions(); err == nil && have > all[len(all)-1].Version {
		return fmt.Errorf("its version is %d, and this Steward knows only up to %d: upgrade Steward", have, all[len(all)-1].Version)
	}
	return err
}
