package sqlstore

import (
	"context"
	"errors"
	"fmt"
)

// Erasing runs f, which removes text that must not outlive its rows, and reports
// whether it did. [DB.Scrub] is then owed.
func (c Conn) Erasing(reason string, f func() (removed bool, err error)) error {
	return c.Erasable(func() error {
		removed, err := f()
		if err != nil || !removed || c.Scrub == nil {
			return err
		}
		return c.Exec("INSERT INTO steward_scrubs (reason) VALUES (?)", reason)
	})
}

// Erasable runs f, which writes text that may later be erased. Where no scrub will
// rewrite the file, what f frees is overwritten: even an insert moves rows between pages.
func (c Conn) Erasable(f func() error) error {
	if !c.Overwrite {
		return f()
	}
	// The connection is the host's, and gets its setting back.
	var setting int
	if err := c.Get(&setting, "PRAGMA secure_delete"); err != nil {
		return err
	}
	if err := c.Exec("PRAGMA secure_delete = ON"); err != nil {
		return err
	}
	err := f()
	if restoreErr := c.Exec("PRAGMA secure_delete = " + []string{"OFF", "ON", "FAST"}[setting]); restoreErr != nil {
		return errors.Join(err, restoreErr)
	}
	return err
}

// Scrub removes what [Conn.Erasing] has left in the files of a local database, if anything.
func (db *DB) Scrub(ctx context.Context) error {
	if db.dialect.Scrub == nil {
		return nil
	}
	var owed int64
	err := db.Reader(ctx).Get(&owed, "SELECT COALESCE(MAX(seq), 0) FROM steward_scrubs")
	if err != nil || owed == 0 {
		return err
	}

	for _, step := range db.dialect.Scrub {
		err := db.inTurn(ctx, func() error {
			return Retry(ctx, &db.dialect, func() error { return step(ctx, db.writers.DB) })
		})
		if err != nil {
			return fmt.Errorf("scrub the database: %w", err)
		}
	}
	return db.Update(ctx, func(c Conn) error { return c.Exec("DELETE FROM steward_scrubs WHERE seq <= ?", owed) })
}
