package task_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/task"
)

func TestEndRun(t *testing.T) {
	sending := task.Definition{Allow: []string{"send"}}
	end := func(outcome string) llm.Part {
		return callPart("e", "end_run", `{"outcome":"`+outcome+`","reason":"No news."}`)
	}

	t.Run("quiet", func(t *testing.T) {
		h := newHost(t, respond(llm.StopTools, end("quiet"), callPart("s", "send", `{}`))).define(sending)
		run, err := h.run()
		require.NoError(t, err)
		assert.Equal(t, task.Completed, run.Status)
		assert.True(t, run.Quiet)
		assert.Equal(t, "No news.", run.Reason)
		assert.Empty(t, run.Output)
		assert.Empty(t, h.tools.Calls(), "nothing runs after it")
		assert.Len(t, h.results(run.ID), 2)
	})

	t.Run("failed", func(t *testing.T) {
		run, err := newHost(t, respond(llm.StopTools, end("failed"))).define(sending).run()
		assert.ErrorIs(t, err, task.ErrFailed)
		assert.Equal(t, "the model gave up: No news.", run.Error)
	})

	t.Run("a structured answer is owed", func(t *testing.T) {
		h := newHost(t, respond(llm.StopTools, end("quiet")), porttest.Say("[]"))
		run, err := h.define(task.Definition{Allow: sending.Allow, Output: []byte(`{"type":"array"}`)}).run()
		require.NoError(t, err)
		assert.Equal(t, "[]", run.Output)
		assert.Contains(t, h.results(run.ID)[0].Content, "bad arguments for end_run")
	})

	t.Run("a task with no tools has none", func(t *testing.T) {
		h := newHost(t, respond(llm.StopTools, end("quiet")), porttest.Say("Hi.")).define(task.Definition{})
		run, err := h.run()
		require.NoError(t, err)
		assert.Empty(t, h.model.Requests()[0].Tools)
		assert.False(t, run.Quiet)
	})

	t.Run("the host's wins", func(t *testing.T) {
		h := newHost(t, respond(llm.StopTools, end("failed")), porttest.Say("Hi.")).define(task.Definition{Allow: []string{"end_run"}})
		h.tools.Stub(tool.Spec{Name: "end_run"}, "the host's")
		run, err := h.run()
		require.NoError(t, err)
		assert.Equal(t, []string{"end_run", "filter_new", "read_result"}, toolNames(h.model.Requests()[0]))
		assert.Equal(t, "the host's", h.results(run.ID)[0].Content)
	})
}

func TestARepeatedFailureStopsTheRun(t *testing.T) {
	fail := porttest.CallTool("fail", `{"a":1,"b":2}`)
	command := porttest.CallTool("command", `{}`)
	send := porttest.CallTool("send", `{}`)
	times := func(n int, steps ...llm.ModelFunc) []llm.ModelFunc { return slices.Repeat(steps, n) }
	var others []llm.ModelFunc
	for i := range 9 {
		others = append(others, porttest.CallTool("fail", fmt.Sprintf(`{"a":%d}`, i)))
	}

	for name, c := range map[string]struct {
		script []llm.ModelFunc
		turns  int // At which it is stopped; zero if it is not.
	}{
		"an error":           {times(9, fail), 5},
		"spelt otherwise":    {times(9, fail, porttest.CallTool("fail", `{"b": 2, "a": 1}`)), 5},
		"a failed command":   {times(9, command), 5},
		"a refusal":          {times(9, porttest.CallTool("wipe", `{}`)), 5},
		"two that alternate": {times(9, fail, command), 9},
		"work in between":    {times(9, command, send), 0},
		"other inputs":       {others, 0},
	} {
		h := newHost(t, append(c.script, porttest.Say("Done."))...).define(task.Definition{Allow: []string{"fail", "command", "send"}})
		h.tools.Stub(tool.Spec{Name: "command"}, `{"exitCode":2,"stdout":"no luck"}`)
		h.tools.Handle(tool.Spec{Name: "fail"}, func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, errors.New("no luck") })

		run, err := h.run()
		if c.turns == 0 {
			assert.NoError(t, err, name)
			continue
		}
		assert.Contains(t, run.Error, "keeps repeating a call that fails", name)
		assert.Equal(t, c.turns, run.Turns, name)
	}
}

var lookSpec = tool.Spec{Name: "look", Schema: pathSchema, Risk: tool.Low, ReadOnly: true, Touches: tool.Touches{Reads: []string{"path"}}}

func look(id, path string) llm.Part { return callPart(id, "look", `{"path":"`+path+`"}`) }

func TestReadsRunSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reply := respond(llm.StopTools, look("1", "ok/aaa"), look("2", "ok/a"), callPart("3", "send", `{}`), look("4", "ok/aa"), look("5", "ok/a"), look("6", "no"))
		h := newHost(t, reply, porttest.Say("Seen.")).define(task.Definition{Allow: []string{"look(ok/**)", "send"}})
		h.tools.Handle(lookSpec, func(_ context.Context, call tool.Call) (tool.Result, error) {
			time.Sleep(time.Duration(len(call.Input)-len(`{"path":"ok/"}`)) * time.Second)
			return tool.Result{Content: "seen"}, nil
		})

		start := time.Now()
		run, err := h.run()
		require.NoError(t, err)
		assert.Equal(t, (3+2)*time.Second, time.Since(start), "the longest before the write, and the longest after it")
		assert.Len(t, run.Denied, 1)
		for i, r := range h.results(run.ID) {
			assert.Equal(t, fmt.Sprint(i+1), r.CallID)
		}
	})
}

func TestReadsThatACrashCutShortAreMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, respond(llm.StopTools, look("1", "a"), look("2", "b"))).define(task.Definition{Allow: []string{"look"}})
		var made atomic.Int32
		h.tools.Handle(lookSpec, func(context.Context, tool.Call) (tool.Result, error) {
			made.Add(1)
			return tool.Result{Content: "seen"}, nil
		})
		run, err := h.failing(func(n int64) bool { return n > 1 }).Run(t.Context(), task.Request{TaskID: "t"})
		require.Error(t, err)

		run, err = h.peer(porttest.Say("Seen.")).Resume(t.Context(), run.ID)
		require.NoError(t, err)
		assert.Len(t, h.results(run.ID), 2)
		assert.EqualValues(t, 4, made.Load())
	})
}

// talker streams its one answer.
type talker struct{ llm.Model }

func (m talker) Stream(ctx context.Context, req llm.Request, onDelta func(llm.Delta)) (llm.Response, error) {
	onDelta(llm.Delta{Kind: llm.DeltaText, Text: "Hel"})
	onDelta(llm.Delta{Kind: llm.DeltaText, Text: "lo."})
	return m.Generate(ctx, req)
}

func TestDeltasAreNotices(t *testing.T) {
	h := newHost(t).with(func(c *task.Config) { c.Model = talker{porttest.Say("Hello.")} }).define(task.Definition{})
	run, err := h.run()
	require.NoError(t, err)

	deltas := h.sink.Events(task.NoticeDelta)
	require.Len(t, deltas, 2)
	assert.JSONEq(t, `{"run_id":"`+run.ID+`","kind":"text","text":"lo."}`, string(deltas[1].Data))
	stored, _ := h.logged(run.ID)
	assert.NotContains(t, stored, task.NoticeDelta)
}
