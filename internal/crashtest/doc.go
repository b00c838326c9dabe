// Package crashtest holds the tests that kill real processes which share a
// SQLite file or a PostgreSQL server. It has no other code.
package crashtest
