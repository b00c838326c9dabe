package mcp_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/adapter/mcp"
	"github.com/steward/steward/storage/inmem"
)

// rawServer answers a call with its process ID, unless the tool is "refuse" or "freeze".
func rawServer() {
	for in := json.NewDecoder(os.Stdin); ; {
		var req struct {
			ID     json.RawMessage
			Method string
			Params struct{ Name string }
		}
		if in.Decode(&req) != nil {
			return
		}
		reply := `"error":{"code":-32601,"message":"unknown method"}`
		switch {
		case req.ID == nil:
			continue
		case req.Method == "server/discover" && os.Getenv("NEWEST") != "":
			reply = `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
		case req.Method == "initialize" && os.Getenv("NEWEST") == "":
			reply = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"raw","version":"1"}}`
		case req.Method == "tools/list":
			reply = fmt.Sprintf(`"result":{"tools":[],"nextCursor":%q}`, os.Getenv("CURSOR"))
		case req.Params.Name == "refuse":
			reply = `"error":{"code":-32000,"message":"over quota"}`
		case req.Params.Name == "freeze":
			time.Sleep(time.Minute)
		case req.Method == "tools/call":
			reply = fmt.Sprintf(`"result":{"content":[{"type":"text","text":"%d"}]}`, os.Getpid())
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", req.ID, reply)
	}
}

func TestRefusalDoesNotRestartAServer(t *testing.T) {
	c := newClient(t, mcp.ClientConfig{Endpoints: []mcp.Endpoint{self("raw", "raw")}})
	before, err := call(t, c, "mcp__raw__pid", `{}`)
	require.NoError(t, err)
	_, err = call(t, c, "mcp__raw__refuse", `{}`)
	require.ErrorContains(t, err, "over quota")
	after, err := call(t, c, "mcp__raw__pid", `{}`)
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

func TestFrozenServerIsRestarted(t *testing.T) {
	for name, newest := range map[string]string{"with ping": "", "on the newest protocol": "1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := self("raw", "raw")
			e.Env["NEWEST"] = newest
			freeze(t, e)
		})
	}
}

func freeze(t *testing.T, e mcp.Endpoint) {
	c := newClient(t, mcp.ClientConfig{Endpoints: []mcp.Endpoint{e}, CallTimeout: 100 * time.Millisecond, ConnectTimeout: time.Second})
	_, err := c.Tools(t.Context())
	require.NoError(t, err)
	for _, input := range []string{`{}`, `{"more than a pipe holds":"` + strings.Repeat("x", 1<<18) + `"}`} {
		_, err = call(t, c, "mcp__raw__freeze", input)
		require.ErrorContains(t, err, "no answer within")
	}
	assert.Eventually(t, func() bool { _, err := call(t, c, "mcp__raw__pid", `{}`); return err == nil }, 20*time.Second, time.Millisecond)
}

func TestLogSaysWhyAServerFailed(t *testing.T) {
	var logged bytes.Buffer
	endless := self("endless", "raw")
	endless.Env["CURSOR"] = "more"
	c := newClient(t, mcp.ClientConfig{Endpoints: []mcp.Endpoint{self("dying", "dying"), endless}, Logger: slog.New(slog.NewTextHandler(&logged, nil))})
	_, err := c.Tools(t.Context())
	require.NoError(t, err)
	require.NoError(t, c.Close())
	assert.Contains(t, logged.String(), "no licence")
	assert.Contains(t, logged.String(), "1000 pages")
}

func TestCloseEndsALaunchersChildren(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no process groups")
	}
	fifo := filepath.Join(t.TempDir(), "held")
	require.NoError(t, exec.CommandContext(t.Context(), "mkfifo", fifo).Run())
	e := self("raw", "raw")
	e.Command, e.Args = "sh", []string{"-c", `exec 3>"$1"; (sleep 20; echo survived >&3) & exec "$0" raw`, os.Args[0], fifo}
	said := make(chan []byte)
	go func() { data, _ := os.ReadFile(fifo); said <- data }()
	c := newClient(t, mcp.ClientConfig{Endpoints: []mcp.Endpoint{e}})
	_, err := call(t, c, "mcp__raw__pid", `{}`)
	require.NoError(t, err)
	require.NoError(t, c.Close())
	assert.Empty(t, <-said)
}

func TestServerAnswersEveryLineOfAClosedPipe(t *testing.T) {
	server, err := mcp.NewServer(mcp.ServerConfig{Host: steward.Config{Stores: inmem.New()}})
	require.NoError(t, err)
	requests := strings.Join([]string{
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}} `,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
		``, `{oops`, `[]`, `{"id":2,"method":"ping"}`, strings.Repeat("x", 17<<20),
		`{"jsonrpc":"2.0","id":"last","method":"tools/call","params":{"name":"ledger_open","arguments":{"intent":"Ship it"}}}`,
	}, "\r\n")
	replies, out := io.Pipe()
	served := make(chan error)
	go func() { served <- server.Serve(t.Context(), io.NopCloser(strings.NewReader(requests)), out) }()
	var got []string
	for in := json.NewDecoder(replies); in.More(); {
		var reply struct {
			ID    json.RawMessage
			Error struct{ Code int }
		}
		require.NoError(t, in.Decode(&reply))
		got = append(got, fmt.Sprintf("%s %d", reply.ID, reply.Error.Code))
	}
	require.NoError(t, <-served)
	assert.ElementsMatch(t, []string{"1 0", "null -32700", "null -32600", "2 -32600", "null -32600", `"last" 0`}, got)
}
