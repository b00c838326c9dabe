package task_test

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/task"
)

func (h *host) agent(f task.AgentFunc) *host {
	return h.with(func(c *task.Config) { c.Model, c.Agent = nil, f })
}

func TestAgentMayEncodeInputsAgain(t *testing.T) {
	h := newHost(t).agent(func(ctx context.Context, s *task.Session) (string, error) {
		reply, _ := respond(llm.StopTools, callPart("1", "send", `{"b":1.0,"a":"<"}`), callPart("2", "send", `{"to":"ann"}`))(ctx, llm.Request{})
		_, err := s.Record(reply)
		require.NoError(t, err)
		_, err = s.Dispatch(ctx, tool.Call{ID: "2", Name: "send", Input: json.RawMessage(`{"to":"bob"}`)})
		assert.ErrorContains(t, err, "input was changed")
		_, err = s.Dispatch(ctx, tool.Call{ID: "1", Name: "send", Input: json.RawMessage(`{"a":"\u003c","b":1}`)})
		return "done", err
	}).define(task.Definition{Allow: []string{"send"}})
	run, err := h.run()
	require.NoError(t, err)
	assert.Equal(t, 1, run.Turns)
	assert.Len(t, h.results(run.ID), 2)
	assert.Len(t, h.tools.Calls(), 1)
}

func TestAgentMayBoundOneCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t).agent(func(ctx context.Context, s *task.Session) (string, error) {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_, err := s.Dispatch(ctx, tool.Call{Name: "send"})
			return err.Error(), s.Err()
		}).define(task.Definition{Allow: []string{"send"}})
		h.tools.Handle(sendSpec, hang)
		run, err := h.run()
		require.NoError(t, err)
		assert.Contains(t, run.Output, "may have had its effect")
	})
}

func TestSinkMayPanicOrDelete(t *testing.T) {
	h := newHost(t)
	h.with(func(c *task.Config) {
		c.Sink = event.SinkFunc(func(ctx context.Context, e event.Event) {
			switch e.Type {
			case task.EventRunStarted:
				panic("bug")
			case task.EventRunCompleted:
				assert.NoError(t, h.Delete(ctx, "t"))
			}
		})
	}).define(task.Definition{})
	run, err := h.Run(t.Context(), task.Request{TaskID: "t"})
	assert.ErrorContains(t, err, "panic: bug")
	assert.Equal(t, task.Failed, run.Status)
}

func TestKeyOutlivesRevisions(t *testing.T) {
	h := newHost(t, porttest.Say("once")).define(task.Definition{Inputs: pathSchema})
	req := task.Request{TaskID: "t", Key: "k", Inputs: map[string]string{"path": "a"}}
	first, err := h.Run(t.Context(), req)
	require.NoError(t, err)
	h.define(task.Definition{Status: task.Archived})
	again, err := h.Run(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, first, again)
	req.Inputs = map[string]string{"path": "b"}
	_, err = h.Run(t.Context(), req)
	assert.ErrorIs(t, err, store.ErrConflict)
}

func TestOneOffRun(t *testing.T) {
	h := newHost(t, porttest.CallTool("send", `{}`), porttest.Say("done"))
	run, err := h.Start(t.Context(), task.Request{Definition: &task.Definition{Template: "Go.", Allow: []string{"send"}, RequiredTools: []string{"*"}}})
	require.NoError(t, err)
	run, err = h.Resume(t.Context(), run.ID)
	require.NoError(t, err)
	assert.Empty(t, run.TaskID+run.Scope)
	assert.Len(t, h.model.Requests()[0].Tools, 5, "with end_run and read_result")
	assert.Len(t, h.tools.Calls(), 1)
}

func TestSilenceAfterOnlyRefusalsFails(t *testing.T) {
	_, err := newHost(t, porttest.CallTool("send", `{}`), porttest.Say("")).define(task.Definition{}).run()
	assert.ErrorContains(t, err, "reply was empty")
	_, err = newHost(t, porttest.CallTool("send", `{}`), porttest.Say("")).define(task.Definition{Allow: []string{"send"}}).run()
	assert.NoError(t, err)
}
