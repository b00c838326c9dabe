package pgserver

import (
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// limitResending applies [silence] while data is on its way, when no keep-alive is sent.
func limitResending(network, _ string, socket syscall.RawConn) error {
	if !strings.HasPrefix(network, "tcp") {
		return nil
	}
	return socket.Control(func(fd uintptr) {
		// Some sandboxes lack the option, and the connection works without it.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(silence.Milliseconds()))
	})
}
