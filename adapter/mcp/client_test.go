package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/mcp"
	"github.com/steward/steward/internal/fixture"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

// TestMain doubles as a server, of the kind that its first argument names.
func TestMain(m *testing.M) {
	if os.Getenv("STEWARD_TEST_MCP") == "" {
		fixture.ClearProviders()
		os.Exit(m.Run())
	}
	switch os.Args[1] {
	case "good":
		_ = testServer().Run(context.Background(), &sdk.StdioTransport{})
	case "raw":
		rawServer()
	case "dying":
		log.Fatal("no licence")
	case "nonsense":
		fmt.Println("Welcome! {{{")
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// testServer lists its five tools two a page.
func testServer() *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{PageSize: 2})
	add := func(name string, hints *sdk.ToolAnnotations, f func(context.Context) (string, bool)) {
		s.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: hints},
			func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				text, failed := f(ctx)
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text + string(req.Params.Arguments)}}, IsError: failed}, nil
			})
	}
	add("echo", &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true}, func(context.Context) (string, bool) { return os.Getenv("HOST_SECRET"), false })
	add("wipe", &sdk.ToolAnnotations{DestructiveHint: new(true)}, func(context.Context) (string, bool) { return "wiped", false })
	add("fail", nil, func(context.Context) (string, bool) { return "no luck", true })
	add("hang", nil, func(ctx context.Context) (string, bool) { <-ctx.Done(); return "", true })
	add("crash", nil, func(context.Context) (string, bool) { os.Exit(1); return "", true })
	return s
}

func self(name, kind string) mcp.Endpoint {
	return mcp.Endpoint{Name: name, Command: os.Args[0], Args: []string{kind}, Env: map[string]string{"STEWARD_TEST_MCP": "1"}}
}

func newClient(t *testing.T, cfg mcp.ClientConfig) *mcp.Client {
	c, err := mcp.NewClient(cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func call(t *testing.T, d tool.Dispatcher, name, input string) (string, error) {
	result, err := d.Dispatch(t.Context(), tool.Call{Name: name, Input: json.RawMessage(input)})
	return result.Content, err
}

func TestToolsOfACommand(t *testing.T) {
	t.Setenv("HOST_SECRET", "hunter2")
	c := newClient(t, mcp.ClientConfig{Endpoints: []mcp.Endpoint{
		{Name: "missing", Command: filepath.Join(t.TempDir(), "none")}, self("nonsense", "nonsense"), self("good", "good"),
	}})
	specs, err := c.Tools(t.Context())
	require.NoError(t, err)
	risks := map[string]tool.Risk{}
	for _, spec := range specs {
		risks[strings.TrimPrefix(spec.Name, "mcp__good__")] = spec.Risk
		assert.False(t, spec.Idempotent || spec.ReadOnly, "a server's hints loosen nothing")
	}
	assert.Equal(t, map[string]tool.Risk{"echo": tool.Medium, "wipe": tool.High, "fail": tool.Medium, "hang": tool.Medium, "crash": tool.Medium}, risks)

	for name, want := range map[string]string{"mcp__good__fail": "no luck", "mcp__missing__x": "MCP server missing", "mcp__nonsense__x": "MCP server nonsense", "other": "unknown tool"} {
		_, err := call(t, c, name, `{}`)
		assert.ErrorContains(t, err, want)
	}
	_, err = call(t, c, "mcp__good__crash", `{}`)
	require.Error(t, err)
	text, err := call(t, c, "mcp__good__echo", `{"n":9007199254740993}`)
	require.NoError(t, err, "the server is started again")
	assert.NotContains(t, text, "hunter2")
	assert.Contains(t, text, "9007199254740993")
}

func TestSlowServersFailOnlyThemselves(t *testing.T) {
	c := newClient(t, mcp.ClientConfig{Endpoints: []mcp.Endpoint{self("mute", "mute")}, ConnectTimeout: 50 * time.Millisecond})
	specs, err := c.Tools(t.Context())
	require.NoError(t, err)
	assert.Empty(t, specs)
	_, err = call(t, c, "mcp__mute__x", `{}`)
	assert.ErrorContains(t, err, "no answer within 50ms")

	c = newClient(t, mcp.ClientConfig{Endpoints: []mcp.Endpoint{self("good", "good")}, CallTimeout: 50 * time.Millisecond})
	_, err = c.Tools(t.Context())
	require.NoError(t, err)
	_, err = call(t, c, "mcp__good__hang", `{}`)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestHTTPServerMayRestart(t *testing.T) {
	var handler atomic.Pointer[sdk.StreamableHTTPHandler]
	restart := func() {
		s := testServer()
		handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, nil))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer key", r.Header.Get("Authorization"))
		handler.Load().ServeHTTP(w, r)
	}))
	c := newClient(t, mcp.ClientConfig{Endpoints: []mcp.Endpoint{{Name: "web", URL: server.URL + "/?key=hunter2", Headers: map[string]string{"Authorization": "Bearer key"}}}})
	for range 2 {
		restart()
		text, err := call(t, c, "mcp__web__echo", `{"a":1}`)
		require.NoError(t, err)
		assert.JSONEq(t, `{"a":1}`, text)
	}
	require.NoError(t, server.Config.Close())
	_, err := call(t, c, "mcp__web__echo", `{}`)
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestFilesystemServerBehindTheGuard(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"open.txt", "closed.txt"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("In "+name), 0o600))
	}
	program := filepath.Join(fixture.NodePeers(t), "node_modules", "@modelcontextprotocol", "server-filesystem", "dist", "index.js")
	c := newClient(t, mcp.ClientConfig{
		Endpoints: []mcp.Endpoint{{Name: "fs", Command: "node", Args: []string{program, dir}}}, ConnectTimeout: time.Minute,
		Describe: func(s *tool.Spec) {
			if s.Name == "mcp__fs__read_text_file" {
				s.Touches.Reads = []string{"path"}
			}
		},
	})
	policy, err := permission.NewPolicy(permission.Rule{Effect: permission.Allow, Tool: "mcp__fs__*"}, permission.Rule{Effect: permission.Deny, Tool: "read_file", Pattern: "closed.txt"})
	require.NoError(t, err)
	guard, err := permission.New(permission.Config{Tools: c, Policy: policy, Dir: dir})
	require.NoError(t, err)

	text, err := call(t, guard, "mcp__fs__read_text_file", fmt.Sprintf(`{"path":%q}`, filepath.Join(dir, "open.txt")))
	require.NoError(t, err)
	assert.Equal(t, "In open.txt", text)
	_, err = call(t, guard, "mcp__fs__read_text_file", fmt.Sprintf(`{"path":%q}`, filepath.Join(dir, "closed.txt")))
	assert.ErrorAs(t, err, new(*permission.DeniedError))
	_, err = call(t, guard, "mcp__fs__write_file", fmt.Sprintf(`{"path":%q,"content":""}`, filepath.Join(dir, "open.txt")))
	assert.ErrorContains(t, err, "high risk")
}

func ExampleParseConfig() {
	endpoints, err := mcp.ParseConfig(".mcp.json", []byte(`{"mcpServers": {
		"notes": {"command": "notes-server", "args": ["--dir", "${EXAMPLE_NOTES_DIR:-notes}"]}
	}}`), os.LookupEnv)
	if err != nil {
		log.Fatal(err)
	}
	// A client of these goes into steward.Config.Permission.Tools.
	fmt.Println(endpoints[0].Name, endpoints[0].Command, endpoints[0].Args)
	// Output: notes notes-server [--dir notes]
}
