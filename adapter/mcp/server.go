package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/version"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/reminder"
)

// Principal is the name under which rules address the callers of a [Server].
const Principal = "mcp"

// ServerConfig configures a [Server].
type ServerConfig struct {
	// Host is the Steward to serve. The server builds it, since its own tools
	// must stand behind the same guard.
	Host  steward.Config
	Scope string // The one scope of memory and the ledger that callers reach; empty means "default".
	FS    fs.FS  // The files of the guard's directory; nil means no analysis or planning.
}

// Server offers a Steward to an MCP host. Callers may read tasks, analyze, compile
// plans, and use the ledger and memory of one scope, unless a rule forbids it.
// Running a task, reading its answers, or scheduling needs an allow rule. No tool answers an
// approval, changes a task or a rule, or takes a scope.
type Server struct {
	cfg     ServerConfig
	host    *steward.Steward
	granted []string
}

// NewServer checks cfg. It starts nothing.
func NewServer(cfg ServerConfig) (*Server, error) {
	cfg.Scope = cmp.Or(cfg.Scope, "default")
	s := &Server{cfg: cfg, granted: []string{"memory_recall", "memory_save"}}
	own := s.tools()
	for _, t := range own {
		s.granted = append(s.granted, t.Name)
	}
	cfg.Host.Tools = slices.Concat(cfg.Host.Tools, own)
	var err error
	if s.host, err = steward.New(cfg.Host); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) caller() permission.Caller {
	return permission.Caller{Principal: Principal, Scope: s.cfg.Scope}
}

// Serve speaks MCP until ctx ends, or the client has closed its side and had its
// answers, and then closes in and out. A bad line gets an error, and serving goes on.
func (s *Server) Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	caller := s.caller()
	// A task must not be started under these grants, which would cap its own.
	running, err := s.host.Guard.Open(caller)
	if err != nil {
		return err
	}
	defer running.Close()
	caller.Grants = &permission.Grants{Allow: s.granted}
	using, err := s.host.Guard.Open(caller)
	if err != nil {
		return err
	}
	defer using.Close()

	server := sdk.NewServer(&sdk.Implementation{Name: "steward", Version: version.String()}, nil)
	for session, names := range map[*permission.Session][]string{using: s.granted, running: {task.ToolName, reminder.AddTool, reminder.ListTool, reminder.CancelTool}} {
		specs, err := session.Tools(ctx)
		if err != nil {
			return err
		}
		for _, spec := range specs {
			if slices.Contains(names, spec.Name) {
				offer(ctx, server, session, spec)
			}
		}
	}
	reading, stop := context.WithCancel(ctx)
	defer stop()
	err = server.Run(ctx, lineTransport(reading, in, out))
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func offer(serving context.Context, server *sdk.Server, session *permission.Session, spec tool.Spec) {
	described := &sdk.Tool{
		Name: spec.Name, Description: spec.Description, InputSchema: spec.Schema,
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: spec.ReadOnly, IdempotentHint: spec.Idempotent},
	}
	if spec.Risk == tool.Low { // Left out, the hint would mean destructive.
		described.Annotations.DestructiveHint = new(false)
	}
	server.AddTool(described, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(serving, cancel)()
		input := req.Params.Arguments
		if len(input) == 0 || string(input) == "null" {
			input = json.RawMessage("{}")
		}
		result, err := session.Dispatch(ctx, tool.Call{Name: spec.Name, Input: input})
		if err != nil { // The model is to read it, so it is no error of the protocol's.
			result.Content = err.Error()
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: result.Content}}, IsError: err != nil}, nil
	})
}
