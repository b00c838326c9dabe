// Package sqldb is for a host that wants one store alone, and none of the others
// in its program. It opens a [DB] with sqlitedb or postgresdb, and takes that
// store from it with schedulerdb or memorydb.
//
// The database gets all of Steward's tables, so storage/sqlite or
// storage/postgres can open it whole, later or at the same time.
package sqldb

import (
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/storage/internal/sqlstore"
)

// DB is a SQLite or PostgreSQL database with Steward's tables. It is safe for concurrent use.
type DB sqlstore.DB

// Events returns the log that the stores write to.
func (db *DB) Events() event.Log { return (*sqlstore.DB)(db).Events() }

// Close closes what Open opened, once nothing runs on the stores. It leaves a host's own handle open.
func (db *DB) Close() error { return (*sqlstore.DB)(db).Close() }
