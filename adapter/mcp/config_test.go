package mcp_test

import (
	"bytes"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/mcp"
)

func environment(name string) (string, bool) {
	value, set := map[string]string{"TOKEN": "t", "API_KEY": "k", "HOME": "/home/me"}[name]
	return value, set
}

func TestAnUnusableEntryIsReportedAndSkipped(t *testing.T) {
	endpoints, err := mcp.ParseConfig(".mcp.json", []byte(`{"mcpServers": {
"a__b": {"command": "x"},
"b": {"comand": "x"},
"c": {"type": "ws", "url": "ws://127.0.0.1/"},
"d": {"url": "ftp://me:hunter2@host"},
"e": {"command": "x", "args": ["${UNSET}"]},
"f": 7,
"g": {"command": ""},
"off": {"disabled": true, "command": "${UNSET}"}}}`), environment)
	require.NoError(t, err)

	var logged bytes.Buffer
	c := newClient(t, mcp.ClientConfig{Endpoints: append(endpoints, self("good", "good")), Logger: slog.New(slog.NewTextHandler(&logged, nil))})
	specs, err := c.Tools(t.Context())
	require.NoError(t, err)
	assert.Len(t, specs, 5)
	for _, want := range []string{
		":2: mcpServers.a__b: its name", ":3: mcpServers.b.comand", ":4: mcpServers.c.type", ":5: mcpServers.d.url",
		":6: mcpServers.e.args[0]: the variable UNSET", ":7: mcpServers.f", ":8: mcpServers.g.command: is empty",
	} {
		assert.Contains(t, logged.String(), want)
	}
	assert.NotContains(t, logged.String(), "hunter2")
	assert.NotContains(t, logged.String(), "mcpServers.off")

	for _, text := range []string{`{"mcpServers": {`, `{"mcpServers": []}`, `{}`, `[]`} {
		_, err := mcp.ParseConfig(".mcp.json", []byte(text), environment)
		assert.Error(t, err, text)
	}
}

func TestOtherHostsFiles(t *testing.T) {
	dir := t.TempDir()
	endpoints, err := mcp.ParseConfig(filepath.Join(dir, ".vscode", "mcp.json"), []byte("\uFEFF"+`// Ours.
{
  "inputs": [{"type": "promptString", "id": "api-key"}, {"id": "region", "default": "eu"}],
  "servers": {
    /* Local. */
    "My Notes": {"command": "notes", "args": ["${workspaceFolder}", "${userHome}", 8], "envFile": ".env", "timeout": 30, "autoApprove": ["x"],
      "env": {"A": "${env:TOKEN}", "B": "${input:api-key}", "C": "${input:region}", "D": "${UNSET}", "E": 1, "F": "${UNSET:-a-b}", "G": null},},
    "web": {"type": "sse", "url": "http://127.0.0.1/a//b", "timeout": 90000, "alwaysLoad": true, "oauth": {"clientId": "x"}},
  },
}`), environment)
	require.NoError(t, err)
	require.Len(t, endpoints, 2)

	for i, want := range []string{":7: servers[\"My Notes\"].env.D: is left out: the variable UNSET is not set", "oauth: is passed over"} {
		require.Len(t, endpoints[i].Warnings, 1)
		assert.Contains(t, endpoints[i].Warnings[0].String(), want)
		endpoints[i].Warnings = nil
	}
	assert.Equal(t, []mcp.Endpoint{
		{
			Name: "My_Notes", Command: "notes", Args: []string{dir, "/home/me", "8"}, EnvFile: ".env",
			Env: map[string]string{"A": "t", "B": "k", "C": "eu", "E": "1", "F": "a-b"},
		},
		{Name: "web", URL: "http://127.0.0.1/a//b", SSE: true, Timeout: 90 * time.Second, Headers: map[string]string{}},
	}, endpoints)
}
