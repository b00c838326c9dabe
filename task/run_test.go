package task_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/task"
)

func TestRunWithTools(t *testing.T) {
	h := newHost(t,
		respond(llm.StopTools, callPart("", "read", `{"path": "docs/a"}`), callPart("", "read", `{"path":"secret"}`)),
		porttest.CallTool("wipe", `{}`),
		porttest.CallTool("send", `{}`),
		porttest.Say("Done."),
	).define(task.Definition{
		Template: "Read {{path}}.", Allow: []string{"read(docs/**)", "wipe"},
		Inputs: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string","default":"docs/a"}}}`),
	})
	run, err := h.run()
	require.NoError(t, err)

	assert.Equal(t, task.Completed, run.Status)
	assert.Equal(t, "Done.", run.Output)
	assert.JSONEq(t, `{"path":"docs/a"}`, string(run.Inputs))
	assert.Equal(t, llm.Usage{InputTokens: 30, OutputTokens: 15}, run.Usage)
	var denied []string
	for _, d := range run.Denied {
		denied = append(denied, d.Tool)
	}
	assert.Equal(t, []string{"read", "wipe", "send"}, denied, "not granted, high risk, and not declared")

	first := h.model.Requests()[0]
	assert.Equal(t, []llm.Message{llm.User("Read docs/a.")}, first.Messages)
	assert.Equal(t, []string{"read", "wipe", "end_run", "filter_new", "read_result"}, toolNames(first), "only the declared tools are seen, and the run's own")
	assert.Equal(t, []tool.Call{{
		ID: run.ID + ".1.0", Name: "read", Input: json.RawMessage(`{"path":"docs/a"}`),
		Dir: "/work", Principal: "task:t", RunID: run.ID, Scope: "task:t",
	}}, h.tools.Calls())
	results := h.results(run.ID)
	assert.Equal(t, "contents", results[0].Content)
	assert.NotEqual(t, results[0].CallID, results[1].CallID)
	assert.Contains(t, results[1].Content, run.Denied[0].Reason)

	types, last := h.logged(run.ID)
	assert.Equal(t, []string{task.EventRunStarted, task.EventRunCompleted}, types)
	assert.Equal(t, task.RunEvent{RunID: run.ID, TaskID: "t", ThreadID: run.ThreadID, Principal: "task:t", RunStatus: task.Completed, Status: "success", Refused: 3, Usage: run.Usage}, last)
	assert.Len(t, h.sink.Events(task.EventRunStarted, task.EventRunCompleted), 2)
}

func TestBadCallsGoBackToTheModel(t *testing.T) {
	h := newHost(t, respond(llm.StopTools,
		callPart("1", "nope", `{}`), callPart("2", "read", `{"path":7}`), callPart("3", "read", `{"path":`),
		callPart("4", "boom", ``), callPart("5", "fail", `{}`), callPart("6", "flood", `{}`),
	), porttest.Say("Sorry.")).define(task.Definition{Allow: []string{"read", "boom", "fail", "flood"}})
	h.tools.Handle(tool.Spec{Name: "boom"}, func(context.Context, tool.Call) (tool.Result, error) { panic("kaboom") })
	h.tools.Handle(tool.Spec{Name: "fail"}, func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, errors.New("no luck") })
	h.tools.Stub(tool.Spec{Name: "flood"}, strings.Repeat("配", 1<<20))

	run, err := h.run()
	require.NoError(t, err)
	assert.Empty(t, run.Denied)
	results := h.results(run.ID)
	for i, want := range []string{"unknown tool", "bad arguments for read: path", "bad arguments", "kaboom", "no luck"} {
		assert.True(t, results[i].IsError)
		assert.Contains(t, results[i].Content, want)
	}
	assert.Len(t, results[5].Content, 3<<20)
}

func TestRunFailsWithTheReason(t *testing.T) {
	send, text := porttest.CallTool("send", `{}`), llm.Part{Text: "I would rather not"}
	for want, c := range map[string]struct {
		script []llm.ModelFunc
		limits task.Limits
		calls  int
		cause  error
	}{
		"model: model quota":          {script: []llm.ModelFunc{porttest.Fail(llm.ErrQuota)}, cause: llm.ErrQuota},
		"timed out after 1m0s":        {script: []llm.ModelFunc{porttest.Hang()}, limits: task.Limits{Timeout: time.Minute}, cause: context.DeadlineExceeded},
		"cut off":                     {script: []llm.ModelFunc{respond(llm.StopLength, callPart("1", "send", `{}`))}},
		"refused: I would rather not": {script: []llm.ModelFunc{respond(llm.StopRefusal, text)}},
		"content filter":              {script: []llm.ModelFunc{respond(llm.StopFiltered)}},
		"unknown reason":              {script: []llm.ModelFunc{respond("", text)}},
		"named none":                  {script: []llm.ModelFunc{respond(llm.StopTools, text)}},
		"reply was empty":             {script: []llm.ModelFunc{porttest.Say(" ")}},
		"limit of 3 turns":            {script: []llm.ModelFunc{send, send, send}, limits: task.Limits{Turns: 3}, calls: 2},
		"limit of 20 tokens":          {script: []llm.ModelFunc{send, send}, limits: task.Limits{Tokens: 20}, calls: 1},
		"panic: bug":                  {script: []llm.ModelFunc{func(context.Context, llm.Request) (llm.Response, error) { panic("bug") }}},
	} {
		t.Run(want, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newHost(t, c.script...).define(task.Definition{Allow: []string{"send"}, Limits: c.limits})
				run, err := h.run()
				require.ErrorIs(t, err, task.ErrFailed)
				if c.cause != nil {
					assert.ErrorIs(t, err, c.cause)
				}
				assert.Equal(t, task.Failed, run.Status)
				assert.Contains(t, run.Error, want)
				assert.Len(t, h.tools.Calls(), c.calls)
				_, last := h.logged(run.ID)
				assert.Equal(t, "error", last.Status)
			})
		})
	}
}

func TestPausedReplyIsContinued(t *testing.T) {
	run, err := newHost(t, respond(llm.StopPause, llm.Part{Text: "One, "}), porttest.Say("two.")).define(task.Definition{}).run()
	require.NoError(t, err)
	assert.Equal(t, "One, two.", run.Output)
}

func TestBadInputsMakeNoRun(t *testing.T) {
	h := newHost(t).define(task.Definition{Template: "{{path}}", Inputs: pathSchema})
	_, err := h.Run(t.Context(), task.Request{TaskID: "t", Key: "a\x00"})
	assert.Equal(t, []string{"key", "inputs.path"}, fieldsOf(t, err))
	_, err = h.Run(t.Context(), task.Request{TaskID: "t", Inputs: make(chan int)})
	assert.Equal(t, []string{"inputs"}, fieldsOf(t, err))
	_, err = h.Run(t.Context(), task.Request{TaskID: "other"})
	assert.ErrorIs(t, err, store.ErrNotFound)
	assert.Empty(t, h.runs())
}

func TestOutputSchemaGetsOneRetry(t *testing.T) {
	h := newHost(t, porttest.Say(`{"path":1}`), porttest.Say("Here:\n```json\n{\"path\": \"a\"}\n```"), porttest.Say("no"), porttest.Say(`{}`))
	h.define(task.Definition{Output: pathSchema})
	run, err := h.run()
	require.NoError(t, err)
	assert.JSONEq(t, `{"path":"a"}`, string(run.Data))
	retry := h.model.Requests()[1]
	assert.Contains(t, retry.System, string(pathSchema))
	assert.Contains(t, retry.Messages[2].Text(), "path: ")

	run, err = h.run()
	require.ErrorIs(t, err, task.ErrFailed)
	assert.Contains(t, run.Error, "output schema: path")
	assert.Len(t, h.model.Requests(), 4)
}

func TestKeyMakesOneRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, func(ctx context.Context, req llm.Request) (llm.Response, error) {
			time.Sleep(time.Second)
			return porttest.Say("once")(ctx, req)
		}).define(task.Definition{Inputs: json.RawMessage(`{"type":"object","additionalProperties":true}`)})
		done := make(chan outcome)
		for _, inputs := range []string{`{"a":1,"b":2}`, `{"b":2, "a":1}`} {
			go func() {
				run, err := h.Run(t.Context(), task.Request{TaskID: "t", Key: "k", Inputs: json.RawMessage(inputs)})
				done <- outcome{run, err}
			}()
		}
		for range 2 {
			got := <-done
			require.NoError(t, got.err)
			assert.Equal(t, "once", got.Output)
		}
		_, err := h.Run(t.Context(), task.Request{TaskID: "t", Key: "k", Inputs: map[string]int{"a": 2}})
		assert.ErrorIs(t, err, store.ErrConflict)
		assert.Len(t, h.runs(), 1)
	})
}

func TestCancellation(t *testing.T) {
	for name, cancel := range map[string]func(h *host, id string, stop func()) error{
		"by context": func(_ *host, _ string, stop func()) error { stop(); return nil },
		"here":       func(h *host, id string, _ func()) error { _, err := h.Cancel(h.t.Context(), id); return err },
		"elsewhere":  func(h *host, id string, _ func()) error { _, err := h.peer().Cancel(h.t.Context(), id); return err },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newHost(t, porttest.CallTool("send", `{}`)).define(task.Definition{Allow: []string{"send"}})
				h.tools.Handle(sendSpec, hang)
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				done := h.background(ctx)
				synctest.Wait()
				start := time.Now()
				require.NoError(t, cancel(h, h.runs()[0].ID, stop))

				got := <-done
				assert.LessOrEqual(t, time.Since(start), time.Second)
				require.ErrorIs(t, got.err, task.ErrCancelled)
				assert.Equal(t, task.Cancelled, h.stored(got.ID).Status)
				assert.Contains(t, got.Error, "to send has no result")
				types, _ := h.logged(got.ID)
				assert.Equal(t, []string{task.EventRunStarted, task.EventRunCompleted}, types)
				_, err := h.Cancel(t.Context(), got.ID)
				assert.NoError(t, err, "a repeat does nothing")
			})
		})
	}
}

func TestToolThatIgnoresItsContextIsAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, porttest.CallTool("send", `{}`)).define(task.Definition{Allow: []string{"send"}, Limits: task.Limits{Timeout: time.Minute}})
		h.tools.Handle(sendSpec, func(context.Context, tool.Call) (tool.Result, error) {
			time.Sleep(time.Hour)
			return tool.Result{Content: "late"}, nil
		})
		run, err := h.run()
		require.ErrorIs(t, err, context.DeadlineExceeded)
		time.Sleep(2 * time.Hour)
		assert.Equal(t, run, h.stored(run.ID))
		assert.Empty(t, h.results(run.ID))
	})
}

func TestOwnAgent(t *testing.T) {
	for _, ending := range []string{"return", "panic"} {
		var kept *task.Session
		h := newHost(t).with(func(c *task.Config) {
			c.Model, c.Agent = nil, task.AgentFunc(func(ctx context.Context, s *task.Session) (string, error) {
				kept = s
				result, err := s.Dispatch(ctx, tool.Call{Name: "send", Dir: "/etc", Scope: "default"})
				_, denied := s.Dispatch(ctx, tool.Call{Name: "wipe"})
				assert.ErrorAs(t, denied, new(*permission.DeniedError))
				if ending == "panic" {
					panic("bug")
				}
				return fmt.Sprint(result.Content, s.Task().ContextFlags, s.Run().Scope), err
			})
		}).define(task.Definition{Allow: []string{"send"}, ContextFlags: []string{"quiet"}})

		run, err := h.run()
		if ending == "return" {
			require.NoError(t, err)
			assert.Equal(t, "sent[quiet]task:t", run.Output)
		} else {
			require.ErrorIs(t, err, task.ErrFailed)
		}
		assert.Len(t, run.Denied, 1)
		assert.Len(t, h.results(run.ID), 2)

		_, err = kept.Dispatch(t.Context(), tool.Call{Name: "send"})
		require.Error(t, err, "the grants ended with the run")
		require.Len(t, h.tools.Calls(), 1)
		assert.Equal(t, []string{"/work", "task:t"}, []string{h.tools.Calls()[0].Dir, h.tools.Calls()[0].Scope})
	}
}

func TestChildRunGetsNoMoreThanItsCreator(t *testing.T) {
	h := newHost(t,
		porttest.CallTool("spawn", `{}`),
		porttest.CallTool("read", `{"path":"docs/a"}`), porttest.CallTool("read", `{"path":"secret"}`), porttest.Say("child"),
		porttest.Say("parent"),
	).define(task.Definition{Allow: []string{"spawn", "read(docs/**)"}}).define(task.Definition{ID: "child", Allow: []string{"read(**)"}})
	var child task.Run
	h.tools.Handle(tool.Spec{Name: "spawn"}, func(ctx context.Context, _ tool.Call) (tool.Result, error) {
		var err error
		child, err = h.Start(ctx, task.Request{TaskID: "child"})
		if err == nil {
			child, err = h.Resume(t.Context(), child.ID) // The ceiling is stored, and needs no context.
		}
		return tool.Result{}, err
	})
	_, err := h.run()
	require.NoError(t, err)
	require.Len(t, child.Denied, 1)
	assert.JSONEq(t, `{"path":"secret"}`, string(child.Denied[0].Input))
}
