//go:build !linux

package sandbox

import (
	"errors"
	"runtime"
)

func (*Sandbox) probe() (Mechanism, error) {
	return None, errors.New("there is a sandbox only for Linux, and this is " + runtime.GOOS)
}

func (*Cell) confine() error { return errors.ErrUnsupported }

// Signal returns zero, since no command runs in a cell here.
func (*Cell) Signal(int) int { return 0 }
