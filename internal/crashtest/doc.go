// Package crashtest holds the tests that kill real processes which share a
// SQLite file. It has no other code.
package crashtest
