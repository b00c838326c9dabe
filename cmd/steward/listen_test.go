//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestListenAddress(t *testing.T) {
	for flag, want := range map[string]string{"80": "127.0.0.1:80", ":80": "127.0.0.1:80", "[]:80": "127.0.0.1:80", "[::1]:80": "[::1]:80"} {
		assert.Equal(t, want, listenAddress(flag))
	}
}

func TestServeMakesATokenAndStopsCleanly(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "steward", "serve", "--listen", "127.0.0.1:0")
	var log strings.Builder
	cmd.Dir, cmd.Stderr = t.TempDir(), &log
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	link, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	base, token, _ := strings.Cut(strings.TrimSpace(link), "#token=")

	r, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"api/events", nil)
	require.NoError(t, err)
	refused, err := http.DefaultClient.Do(r)
	require.NoError(t, err)
	refused.Body.Close()
	assert.Equal(t, http.StatusUnauthorized, refused.StatusCode)
	r.Header.Set("Authorization", "Bearer "+token)
	stream, err := http.DefaultClient.Do(r)
	require.NoError(t, err)
	defer stream.Body.Close()
	assert.Equal(t, http.StatusOK, stream.StatusCode)

	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	_, err = io.ReadAll(stream.Body)
	assert.NoError(t, err, "the stream is ended, not cut")
	require.NoError(t, cmd.Wait())
	assert.NotContains(t, log.String(), token)
}
