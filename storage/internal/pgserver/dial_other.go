//go:build !linux

package pgserver

import "syscall"

// limitResending leaves the system's own limit in place.
func limitResending(string, string, syscall.RawConn) error { return nil }
