//go:build unix

package mcp

import (
	"os"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func signalGroup(leader *os.Process, sig syscall.Signal) error { return syscall.Kill(-leader.Pid, sig) }
