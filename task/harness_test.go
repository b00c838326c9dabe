package task_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	pathSchema = json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`)
	readSpec   = tool.Spec{Name: "read", Schema: pathSchema, Risk: tool.Low, Idempotent: true, Touches: tool.Touches{Reads: []string{"path"}}}
	sendSpec   = tool.Spec{Name: "send"}
	wipeSpec   = tool.Spec{Name: "wipe", Risk: tool.High}
)

// host is one process: a service with fakes round it.
type host struct {
	*task.Service
	t      *testing.T
	stores storage.Stores
	guard  *permission.Guard
	model  *porttest.Model
	tools  *porttest.Tools
	sink   *porttest.Sink
	cfg    task.Config
}

func newHost(t *testing.T, script ...llm.ModelFunc) *host {
	tools := new(porttest.Tools).Stub(readSpec, "contents").Stub(sendSpec, "sent").Stub(wipeSpec, "wiped")
	return (&host{t: t, stores: inmem.New(), tools: tools}).peer(script...)
}

// peer returns another process with the same stores and tools.
func (h *host) peer(script ...llm.ModelFunc) *host {
	p := &host{t: h.t, stores: h.stores, tools: h.tools, model: porttest.NewModel(script...), sink: new(porttest.Sink)}
	var err error
	p.guard, err = permission.New(permission.Config{Tools: p.tools, Dir: "/work", Stores: p.stores.Permission, ApprovalTTL: time.Hour})
	require.NoError(h.t, err)
	p.cfg = task.Config{Stores: p.stores.Task, Model: p.model, Guard: p.guard, Sink: p.sink}
	return p.with(func(*task.Config) {})
}

// with changes the host's settings.
func (h *host) with(change func(*task.Config)) *host {
	change(&h.cfg)
	var err error
	h.Service, err = task.New(h.cfg)
	require.NoError(h.t, err)
	return h
}

// define stores d as the task "t", with a template if it has none.
func (h *host) define(d task.Definition) *host {
	if d.ID == "" {
		d.ID = "t"
	}
	if d.Template == "" {
		d.Template = "Go."
	}
	_, err := h.Put(h.t.Context(), d)
	require.NoError(h.t, err)
	return h
}

// run runs the task "t", and checks that what it returns is what is stored.
func (h *host) run() (task.Run, error) {
	run, err := h.Run(h.t.Context(), task.Request{TaskID: "t"})
	require.Equal(h.t, h.stored(run.ID), run)
	return run, err
}

type outcome struct {
	task.Run
	err error
}

// background runs the task "t" in a goroutine.
func (h *host) background(ctx context.Context) <-chan outcome {
	done := make(chan outcome, 1)
	go func() {
		run, err := h.Run(ctx, task.Request{TaskID: "t"})
		done <- outcome{run, err}
	}()
	return done
}

func (h *host) stored(id string) task.Run {
	run, err := h.GetRun(h.t.Context(), id)
	require.NoError(h.t, err)
	return run
}

func (h *host) runs() []task.Run {
	page, err := h.ListRuns(h.t.Context(), task.RunQuery{})
	require.NoError(h.t, err)
	return page.Items
}

// results returns the tool results in a run's transcript.
func (h *host) results(id string) (results []llm.ToolResult) {
	messages, err := h.Transcript(h.t.Context(), id)
	require.NoError(h.t, err)
	for _, m := range messages {
		results = append(results, m.Results()...)
	}
	return results
}

// logged returns the types of a run's stored events, and the data of the last.
func (h *host) logged(id string) (types []string, last task.RunEvent) {
	events, err := h.stores.Events.Read(h.t.Context(), event.Query{Limit: 1000})
	require.NoError(h.t, err)
	for _, e := range events {
		if e.Subject == id {
			types, last = append(types, e.Type), task.RunEvent{}
			require.NoError(h.t, json.Unmarshal(e.Data, &last))
		}
	}
	return types, last
}

// hang is a tool that works until it is stopped.
func hang(ctx context.Context, _ tool.Call) (tool.Result, error) {
	<-ctx.Done()
	return tool.Result{}, ctx.Err()
}

func respond(stop llm.Stop, parts ...llm.Part) llm.ModelFunc {
	return func(context.Context, llm.Request) (llm.Response, error) {
		return llm.Response{Message: llm.Message{Role: llm.RoleAssistant, Parts: parts}, Stop: stop}, nil
	}
}

func callPart(id, name, input string) llm.Part {
	return llm.Part{Call: &llm.ToolCall{ID: id, Name: name, Input: json.RawMessage(input)}}
}

func toolNames(req llm.Request) (names []string) {
	for _, t := range req.Tools {
		names = append(names, t.Name)
	}
	return names
}
