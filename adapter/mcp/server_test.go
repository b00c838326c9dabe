package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/fstest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/adapter/mcp"
	"github.com/steward/steward/internal/fixture/recorded"
	"github.com/steward/steward/memory"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/ledger"
)

func TestServer(t *testing.T) {
	ctx, own := t.Context(), new(porttest.Tools).Stub(tool.Spec{Name: "ping"}, "pong")
	policy, err := permission.NewPolicy(
		permission.Rule{Effect: permission.Allow, Tool: "run_task", Pattern: "allowed", Principal: mcp.Principal},
		permission.Rule{Effect: permission.Deny, Tool: "read_file", Pattern: "closed/package.json"},
		permission.Rule{Effect: permission.Deny, Tool: "run_list"})
	require.NoError(t, err)
	cfg := steward.Config{
		Stores: inmem.New(), Policy: policy, Permission: permission.Config{Tools: own, Dir: "/work"},
		Model: porttest.NewModel(porttest.CallTool("ping", `{}`), porttest.Say("Pinged.")),
	}
	host, err := steward.New(cfg)
	require.NoError(t, err)
	for _, id := range []string{"allowed", "other"} {
		_, err = host.Tasks.Put(ctx, task.Definition{ID: id, Template: "Go.", Allow: []string{"ping"}})
		require.NoError(t, err)
	}
	foreign, err := host.Ledger.Open(ctx, ledger.Request{Intent: "Somebody else's"})
	require.NoError(t, err)
	_, err = host.Memory.Add(ctx, "default", memory.Item{Content: "The editor of another scope is vi."})
	require.NoError(t, err)

	server, err := mcp.NewServer(mcp.ServerConfig{Host: cfg, Scope: "mine", FS: fstest.MapFS{
		"open/package.json": {Data: []byte(`{"name":"overt"}`)}, "closed/package.json": {Data: []byte(`{"name":"covert"}`)},
		"app/go.mod": {Data: []byte("module example.test/app\n")}, "app/main.go": {Data: []byte("package main\n")},
	}})
	require.NoError(t, err)
	session := visit(t, server)

	var names []string
	for listed, err := range session.Tools(ctx, nil) {
		require.NoError(t, err)
		names = append(names, listed.Name)
	}
	assert.ElementsMatch(t, []string{"task_list", "run_task", "memory_save", "memory_recall", "ledger_list", "ledger_open", "ledger_update", "analyze", "plan_compile",
		"schedule_add", "schedule_list", "schedule_cancel"}, names)

	use := func(name, input string, fails bool) string {
		result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(input)})
		require.NoError(t, err)
		text := result.Content[0].(*sdk.TextContent).Text
		assert.Equal(t, fails, result.IsError, "%s %s: %s", name, input, text)
		return text
	}
	assert.Contains(t, use("task_list", `{}`, false), `"id":"allowed"`)
	assert.Contains(t, use("run_task", `{"task":"other"}`, true), "permission denied")
	assert.Contains(t, use("run_task", `{"task":"allowed"}`, false), "Pinged.")
	assert.Len(t, own.Calls(), 1, "the task has its own grants")

	use("memory_save", `{"kind":"preference","subject":"Editor","statement":"The editor is Acme."}`, false)
	recalled := use("memory_recall", `{"query":"editor"}`, false)
	assert.Contains(t, recalled, "Acme")
	assert.NotContains(t, recalled, "another scope")
	use("ledger_open", `{"intent":"Sneak","scope":"default"}`, true)
	var entry ledger.Entry
	require.NoError(t, json.Unmarshal([]byte(use("ledger_open", `{"intent":"Mine"}`, false)), &entry))
	assert.Contains(t, use("ledger_update", `{"id":"`+entry.ID+`","status":"in_progress","note":"Begun."}`, false), `"notes":"Begun."`)
	assert.Contains(t, use("ledger_update", `{"id":"`+foreign.ID+`","status":"shipped"}`, true), "not found")
	assert.NotContains(t, use("ledger_list", `{"all":true}`, false), "Somebody")

	assert.Contains(t, use("analyze", `{"dir":"/work/app"}`, false), `"name":"go"`)
	assert.Contains(t, use("analyze", `{"dir":"open"}`, false), "overt")
	assert.NotContains(t, use("analyze", `{"dir":"closed"}`, false)+use("analyze", `{}`, false), "covert")
	use("analyze", `{"dir":"../etc"}`, true)
	assert.Contains(t, use("plan_compile", `{"dir":"app","requirement":"# Greet\n\nPrint a greeting.\n\n## Acceptance criteria\n- It prints hello."}`, false), "It prints hello.")
}

func TestTheToolsAreKept(t *testing.T) {
	server, err := mcp.NewServer(mcp.ServerConfig{Host: steward.Config{Stores: inmem.New()}, FS: fstest.MapFS{}})
	require.NoError(t, err)
	var lines []string
	for listed, err := range visit(t, server).Tools(t.Context(), nil) {
		require.NoError(t, err)
		lines = append(lines, recorded.Schema(t, listed.Name, listed.InputSchema)...)
	}
	recorded.Hold(t, "mcp.txt", lines)
}

func TestAnswersAreForThoseWhoMayRunTheTask(t *testing.T) {
	ctx := t.Context()
	policy, err := permission.NewPolicy(permission.Rule{Effect: permission.Allow, Tool: "run_task", Pattern: "open", Principal: mcp.Principal})
	require.NoError(t, err)
	cfg := steward.Config{Stores: inmem.New(), Policy: policy, Model: porttest.NewModel(porttest.Say("overt"), porttest.Say("covert"), porttest.Say("covert"), porttest.Fail(errors.New("covert")))}
	host, err := steward.New(cfg)
	require.NoError(t, err)
	for _, id := range []string{"open", "closed"} {
		_, err = host.Tasks.Put(ctx, task.Definition{ID: id, Template: "Go."})
		require.NoError(t, err)
	}
	for _, req := range []task.Request{{TaskID: "open"}, {TaskID: "closed"}, {Definition: &task.Definition{Template: "Go."}}, {TaskID: "closed"}} {
		run, _ := host.Tasks.Run(ctx, req)
		require.Contains(t, run.Output+run.Error, "overt")
	}
	server, err := mcp.NewServer(mcp.ServerConfig{Host: cfg})
	require.NoError(t, err)
	result, err := visit(t, server).CallTool(ctx, &sdk.CallToolParams{Name: "run_list"})
	require.NoError(t, err)
	text := result.Content[0].(*sdk.TextContent).Text
	assert.Contains(t, text, `"output":"overt"`)
	assert.NotContains(t, text, "covert")
	assert.Equal(t, 3, strings.Count(text, `"withheld":true`))
}

// visit connects a client to server for the rest of the test.
func visit(t *testing.T, server *mcp.Server) *sdk.ClientSession {
	ctx := context.WithoutCancel(t.Context()) // Serving must end because the client has closed.
	requests, toServer := io.Pipe()
	replies, toClient := io.Pipe()
	served := make(chan error)
	go func() { served <- server.Serve(ctx, requests, toClient) }()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(ctx, &sdk.IOTransport{Reader: replies, Writer: toServer}, nil)
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, session.Close())
		require.NoError(t, <-served)
	})
	return session
}
