// Package porttest has fakes of Steward's ports, for tests that need no
// network, key or real time. All are safe for concurrent use. For stores, see
// storage/inmem.
package porttest
