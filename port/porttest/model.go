package porttest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/steward/steward/port/llm"
)

// Model is an [llm.Model] that follows a script and records what it was asked.
type Model struct {
	mu       sync.Mutex
	script   []llm.ModelFunc
	requests []llm.Request
}

// NewModel returns a model that answers each request with the next step of the
// script, and with an error once the script has run out.
func NewModel(script ...llm.ModelFunc) *Model { return &Model{script: script} }

// Generate plays the next step.
func (m *Model) Generate(ctx context.Context, req llm.Request) (llm.Response, error) {
	if ctx.Err() != nil {
		return llm.Response{}, context.Cause(ctx)
	}
	req.Messages = slices.Clone(req.Messages)
	m.mu.Lock()
	n := len(m.requests)
	m.requests = append(m.requests, req)
	m.mu.Unlock()
	if n >= len(m.script) {
		return llm.Response{}, fmt.Errorf("scripted model: request %d, but the script has %d steps", n+1, len(m.script))
	}
	return m.script[n](ctx, req)
}

// Requests returns the requests so far, in order.
func (m *Model) Requests() []llm.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Say is a step that ends the turn with text. Like [CallTool], it reports 10
// input tokens and 5 output tokens.
func Say(text string) llm.ModelFunc {
	return func(context.Context, llm.Request) (llm.Response, error) {
		return reply(llm.Assistant(text), llm.StopEnd), nil
	}
}

// CallTool is a step that calls one tool with the given JSON input.
func CallTool(name, input string) llm.ModelFunc {
	return func(_ context.Context, req llm.Request) (llm.Response, error) {
		call := llm.ToolCall{ID: fmt.Sprintf("call_%d", len(req.Messages)), Name: name, Input: json.RawMessage(input)}
		return reply(llm.Message{Role: llm.RoleAssistant, Parts: []llm.Part{{Call: &call}}}, llm.StopTools), nil
	}
}

// Fail is a step that returns err.
func Fail(err error) llm.ModelFunc {
	return func(context.Context, llm.Request) (llm.Response, error) { return llm.Response{}, err }
}

// Hang is a step that answers nothing until its context ends.
func Hang() llm.ModelFunc {
	return func(ctx context.Context, _ llm.Request) (llm.Response, error) {
		<-ctx.Done()
		return llm.Response{}, context.Cause(ctx)
	}
}

func reply(m llm.Message, stop llm.Stop) llm.Response {
	return llm.Response{Message: m, Stop: stop, Usage: llm.Usage{InputTokens: 10, OutputTokens: 5}, Model: "scripted"}
}
