//go:build !unix

package mcp

import (
	"os"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr { return nil }

// signalGroup kills the leader alone, since there are no groups or signals here.
func signalGroup(leader *os.Process, _ syscall.Signal) error { return leader.Kill() }
