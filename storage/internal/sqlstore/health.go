package sqlstore

import (
	"context"
	"fmt"

	"github.com/steward/steward/port/store"
)

// Health returns the port by which a daemon looks after the database.
func (db *DB) Health() store.Health { return health{db} }

type health struct{ db *DB }

func (h health) Present() error {
	if h.db.present == nil {
		return nil
	}
	return h.db.present()
}

// Probe commits a row's coming and going, since an update that changes nothing need not reach the disk.
func (h health) Probe(ctx context.Context) error {
	err := h.db.Update(ctx, func(c Conn) error {
		if err := c.Exec("INSERT INTO steward_migrations (version) VALUES (0)"); err != nil {
			return err
		}
		return c.Exec("DELETE FROM steward_migrations WHERE version = 0")
	})
	if err != nil {
		return fmt.Errorf("the database cannot be written: %w", err)
	}
	return nil
}

func (h health) Size(ctx context.Context) (bytes int64, err error) {
	err = h.db.Reader(ctx).Get(&bytes, h.db.dialect.Size)
	return bytes, err
}
