package postgres_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/steward/steward/internal/fixture/pgtest"
)

func TestConnectionsGiveUpOnASilentMachine(t *testing.T) {
	conn, err := open(t, pgtest.URL(t)).Pool().Acquire(t.Context())
	require.NoError(t, err)
	defer conn.Release()
	plain, ok := conn.Conn().PgConn().Conn().(syscall.Conn)
	require.True(t, ok, "the test server takes TLS")
	socket, err := plain.SyscallConn()
	require.NoError(t, err)
	require.NoError(t, socket.Control(func(fd uintptr) {
		for option, want := range map[int]int{unix.TCP_USER_TIMEOUT: 10_000, unix.TCP_KEEPIDLE: 4, unix.TCP_KEEPINTVL: 2} {
			got, err := unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, option)
			assert.NoError(t, err)
			assert.Equal(t, want, got)
		}
	}))
}
