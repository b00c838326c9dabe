// Package revokeddb is the part of the SQL stores that lists ended sessions.
package revokeddb

import (
	"context"
	"time"

	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/internal/sqlstore"
)

// Store returns the port.
func Store(db *sqlstore.DB) storage.Revoked { return revoked{db} }

type revoked struct{ db *sqlstore.DB }

func (s revoked) Add(ctx context.Context, key string, now, until time.Time) error {
	return s.db.Update(ctx, func(c sqlstore.Conn) error {
		if err := c.Exec("DELETE FROM steward_revoked WHERE until < ?", now.UnixMilli()); err != nil {
			return err
		}
		return c.Exec("INSERT INTO steward_revoked (id, until) VALUES (?, ?) ON CONFLICT DO NOTHING", sqlstore.IndexKey(key), until.UnixMilli())
	})
}

func (s revoked) Has(ctx context.Context, key string) (bool, error) {
	var n int
	err := s.db.Reader(ctx).Get(&n, "SELECT count(*) FROM steward_revoked WHERE id = ?", sqlstore.IndexKey(key))
	return n > 0, err
}
