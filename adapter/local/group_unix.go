//go:build unix

package local

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// group is a command and what it starts: a session of its own, which also
// keeps it from the host's terminal.
type group struct {
	id         int
	supervised bool // Its leader is a sandbox, which takes all with it when it dies.

	// The watchdog kills the group if the host dies, which closes the lifeline.
	watchdog *exec.Cmd
	lifeline io.Closer
}

func startGroup(j job) (*group, error) {
	cmd := j.cmd
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := j.cell.Start(cmd); err != nil {
		return nil, err
	}
	g := &group{id: cmd.Process.Pid, supervised: j.cell.Supervised()}
	if g.supervised {
		return g, nil // It watches the host itself.
	}
	watchdog := &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", `read _; kill -s KILL -- "-$0"`, strconv.Itoa(g.id)},
		Dir: "/", Env: []string{}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	// A system with no shell still runs programs, unwatched.
	if lifeline, err := watchdog.StdinPipe(); err == nil && watchdog.Start() == nil {
		g.watchdog, g.lifeline = watchdog, lifeline
	}
	return g, nil
}

func (g *group) interrupt() {
	if !g.supervised {
		_ = syscall.Kill(-g.id, syscall.SIGTERM) // The group may be gone.
		return
	}
	for _, pid := range processes() {
		if id, err := syscall.Getpgid(pid); err == nil && id == g.id && pid != g.id {
			_ = syscall.Kill(pid, syscall.SIGTERM)
		}
	}
}

func (g *group) kill() {
	_ = syscall.Kill(-g.id, syscall.SIGKILL)
	// timeout(1), job control and test runners make further groups in the session.
	for _, pid := range processes() {
		if session, err := unix.Getsid(pid); err != nil || session != g.id {
			continue
		}
		if id, err := syscall.Getpgid(pid); err == nil && id > 1 {
			_ = syscall.Kill(-id, syscall.SIGKILL)
		}
	}
}

func (g *group) close() {
	g.kill()
	if g.watchdog != nil {
		_ = errors.Join(g.watchdog.Process.Kill(), g.watchdog.Wait(), g.lifeline.Close()) // It reports being killed.
	}
}

func signalName(state *os.ProcessState) *string {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return new(unix.SignalName(status.Signal()))
	}
	return nil
}

func signalCalled(number int) string { return unix.SignalName(syscall.Signal(number)) }
