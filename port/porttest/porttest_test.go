package porttest_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
)

var start = time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC)

func ExampleClock() {
	c := porttest.NewClock(start)
	woke := make(chan error)
	go func() { woke <- clock.Sleep(context.Background(), c, 8*time.Hour) }()

	c.AwaitTimers(1)
	c.Advance(8 * time.Hour)
	fmt.Println(<-woke, c.Now().Format(time.Kitchen))
	// Output: <nil> 5:00PM
}

func ExampleModel() {
	model := porttest.NewModel(porttest.CallTool("read_file", `{"path":"go.mod"}`), porttest.Say("A Go module."))

	first, _ := model.Generate(context.Background(), llm.Request{})
	second, _ := model.Generate(context.Background(), llm.Request{})
	fmt.Println(first.Message.Parts[0].Call.Name)
	fmt.Println(second.Message.Text())
	// Output:
	// read_file
	// A Go module.
}

func TestTimersRunInOrderAtTheirOwnTime(t *testing.T) {
	c := porttest.NewClock(start)
	var fired []string
	note := func(name string) func() {
		return func() { fired = append(fired, fmt.Sprint(name, " ", c.Now().Sub(start))) }
	}
	stopLate := c.AfterFunc(3*time.Second, note("late"))
	c.AfterFunc(time.Second, note("first"))
	c.AfterFunc(time.Second, func() { c.AfterFunc(time.Second, note("nested")) })
	c.AfterFunc(time.Second, note("tied"))
	c.AfterFunc(time.Hour, note("not due"))
	assert.True(t, c.AfterFunc(time.Second, note("stopped"))())

	c.Advance(time.Minute)
	assert.Equal(t, []string{"first 1s", "tied 1s", "nested 2s", "late 3s"}, fired)
	assert.Equal(t, start.Add(time.Minute), c.Now())
	assert.False(t, stopLate())
}

func TestJumpPassesNoTimeForTimers(t *testing.T) {
	c := porttest.NewClock(start)
	fired := false
	c.AfterFunc(time.Minute, func() { fired = true })
	c.Jump(time.Hour)
	c.Advance(time.Minute - 1)
	assert.False(t, fired)
	c.Advance(1)
	assert.True(t, fired)
	assert.Equal(t, start.Add(61*time.Minute), c.Now())
}

func TestModelFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := porttest.NewModel(porttest.Fail(assert.AnError), porttest.Hang())
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()

		messages := []llm.Message{llm.Assistant("a")}
		_, err := model.Generate(ctx, llm.Request{Messages: messages})
		assert.ErrorIs(t, err, assert.AnError)
		_, err = model.Generate(ctx, llm.Request{})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		_, err = model.Generate(t.Context(), llm.Request{})
		assert.ErrorContains(t, err, "request 3, but the script has 2 steps")

		messages[0] = llm.Assistant("changed")
		require.Len(t, model.Requests(), 3)
		assert.Equal(t, "a", model.Requests()[0].Messages[0].Text())
	})
}

func TestSink(t *testing.T) {
	var sink porttest.Sink
	event.Emit(t.Context(), &sink, event.Event{Type: "a"}, event.Event{Type: "b"}, event.Event{Type: "a"})
	assert.Equal(t, []event.Event{{Type: "b"}}, sink.Events("b"))
	assert.Equal(t, []string{"a", "b", "a"}, sink.Types())
}

func TestTools(t *testing.T) {
	tools := new(porttest.Tools).Stub(tool.Spec{Name: "a"}, "old").Stub(tool.Spec{Name: "a", Risk: tool.High}, "new")
	specs, err := tools.Tools(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []tool.Spec{{Name: "a", Risk: tool.High}}, specs)

	result, err := tools.Dispatch(t.Context(), tool.Call{Name: "a"})
	require.NoError(t, err)
	assert.Equal(t, "new", result.Content)
	_, err = tools.Dispatch(t.Context(), tool.Call{Name: "b"})
	assert.ErrorIs(t, err, tool.ErrUnknown)
	assert.Equal(t, []tool.Call{{Name: "a"}, {Name: "b"}}, tools.Calls())
}
