package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/tool"
)

// ClientConfig configures a [Client].
type ClientConfig struct {
	Endpoints []Endpoint
	Dir       string // Where commands start; empty means the current directory.

	// Describe, if set, may change what the guard is told of a tool, such as
	// the fields that hold paths. Without it a tool is of medium risk, or high if
	// its server's hints make it destructive, and is never taken to be idempotent or
	// read-only: a server's word can only make the guard stricter.
	Describe func(*tool.Spec)

	ConnectTimeout time.Duration // To start a server and list its tools; zero means 20 s.
	CallTimeout    time.Duration // Zero means two minutes.
	Logger         *slog.Logger  // Nil means silence.
}

// Client is a [tool.Dispatcher] of MCP servers' tools. It starts a server when
// tools are first listed, and again when one has gone away. A server that is
// missing, slow or broken fails its own calls only. It is safe for concurrent use.
type Client struct {
	cfg   ClientConfig
	peers []*peer
	told  sync.Once       // Of what is wrong with the endpoints.
	ctx   context.Context // Ends at Close.
	stop  context.CancelFunc
	wg    sync.WaitGroup
}

// NewClient checks cfg. It starts nothing; the caller closes it.
func NewClient(cfg ClientConfig) (*Client, error) {
	cfg.ConnectTimeout, cfg.CallTimeout = cmp.Or(cfg.ConnectTimeout, 20*time.Second), cmp.Or(cfg.CallTimeout, 2*time.Minute)
	cfg.Logger = durable.OrSilent(cfg.Logger)
	c := &Client{cfg: cfg}
	var bad invalid.Error
	for i, e := range cfg.Endpoints {
		if e.Problem != nil {
			continue
		}
		field := fmt.Sprintf("Endpoints[%d]", i)
		if other, _ := c.peerOf(toolName(e.Name, "")); !validName(e.Name) || other != nil {
			bad.Add(field+".Name", "%s, and be no other's", nameAdvice)
		} else if (e.Command == "") == (e.URL == "") || e.URL != "" && !validURL(e.URL) {
			bad.Add(field, "needs a Command, or else an http or https URL")
		}
		c.peers = append(c.peers, &peer{Endpoint: e, client: c})
	}
	if err := bad.Err(); err != nil {
		return nil, err
	}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c, nil
}

func toolName(server, name string) string { return "mcp__" + server + "__" + name }

func (c *Client) peerOf(name string) (*peer, string) {
	for _, p := range c.peers {
		if own, ok := strings.CutPrefix(name, toolName(p.Name, "")); ok {
			return p, own
		}
	}
	return nil, ""
}

// Tools lists each server's tools as they were last known. Only the first call
// waits for the servers, and their failures are logged.
func (c *Client) Tools(ctx context.Context) (specs []tool.Spec, _ error) {
	c.told.Do(c.logProblems)
	firsts := make([]*dial, len(c.peers))
	for i, p := range c.peers {
		firsts[i] = p.keepUp()
	}
	for i, p := range c.peers {
		select {
		case <-firsts[i].done:
			specs = append(specs, p.known()...)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return specs, nil
}

func (c *Client) logProblems() {
	for _, e := range c.cfg.Endpoints {
		for _, w := range e.Warnings {
			c.cfg.Logger.Warn("part of an MCP server's entry is not used", "server", e.Name, "warning", w.String())
		}
		if e.Problem != nil {
			c.cfg.Logger.Warn("MCP server is skipped", "server", e.Name, "error", e.Problem)
		}
	}
}

// Dispatch calls a server's tool. A call that may have reached the server is never repeated.
func (c *Client) Dispatch(ctx context.Context, call tool.Call) (tool.Result, error) {
	p, name := c.peerOf(call.Name)
	if p == nil {
		return tool.Result{}, fmt.Errorf("%w %q", tool.ErrUnknown, call.Name)
	}
	timeout := cmp.Or(p.Timeout, c.cfg.CallTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v: %w", timeout, context.DeadlineExceeded))
	defer cancel()
	params := &sdk.CallToolParams{Name: name}
	if len(call.Input) > 0 {
		params.Arguments = call.Input
	}
	result, err := p.call(ctx, params)
	if errors.Is(err, sdk.ErrSessionMissing) { // The server has restarted, and so did not take the call.
		result, err = p.call(ctx, params)
	}
	if err != nil {
		return tool.Result{}, fmt.Errorf("MCP server %s: %w", p.Name, p.hide(cmp.Or(context.Cause(ctx), err)))
	}
	if result.IsError {
		return tool.Result{}, errors.New(cmp.Or(resultOf(result).Content, "the tool failed, and did not say why"))
	}
	return resultOf(result), nil
}

// Close ends the sessions and the servers that it started, and waits for them.
func (c *Client) Close() error {
	c.stop()
	for _, p := range c.peers { // Whoever is starting a dial has counted it once this lock is had.
		p.known()
	}
	c.wg.Wait()
	return nil
}
