package pgserver

import (
	"net"
	"time"
)

// silence is how long the server's machine may acknowledge nothing. One that
// vanishes closes no connection, and the system's defaults would keep a call
// waiting for minutes, long after a standby has taken over.
const silence = 10 * time.Second

func dialer(timeout time.Duration) *net.Dialer {
	return &net.Dialer{
		Timeout:         timeout,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: silence * 2 / 5, Interval: silence / 5, Count: 3},
		Control:         limitResending,
	}
}
