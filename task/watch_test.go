package task_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

// watcher is a service whose tool "look" returns what the test has set, and whose model follows the latest script.
type watcher struct {
	*task.Service
	t     *testing.T
	guard *permission.Guard
	tools *porttest.Tools
	model *porttest.Model
	sees  string
	fails error
}

func newWatcher(t *testing.T, d task.Definition) *watcher {
	w, stores := &watcher{t: t, sees: "one"}, inmem.New()
	w.tools = new(porttest.Tools).Stub(tool.Spec{Name: "sh", Touches: tool.Touches{Command: "command"}}, "").
		Handle(tool.Spec{Name: "look"}, func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{Content: w.sees}, w.fails })

	var err error
	w.guard, err = permission.New(permission.Config{Tools: w.tools, Stores: stores.Permission, Dir: t.TempDir()})
	require.NoError(t, err)
	model := llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Response, error) { return w.model.Generate(ctx, req) })
	w.Service, err = task.New(task.Config{Stores: stores.Task, Guard: w.guard, Model: model})
	require.NoError(t, err)
	w.put(d)
	return w
}

func (w *watcher) put(d task.Definition) {
	d.ID = "w"
	d.Inputs = json.RawMessage(`{"type":"object","properties":{"page":{"type":"string","default":"a"}}}`)
	_, err := w.Put(w.t.Context(), d)
	require.NoError(w.t, err)
}

func (w *watcher) run(req task.Request, script ...llm.ModelFunc) task.Run {
	w.model, req.TaskID = porttest.NewModel(script...), "w"
	run, _ := w.Run(w.t.Context(), req)
	require.NotEmpty(w.t, run.ID)
	return run
}

// asks reports whether a run reaches the model.
func (w *watcher) asks(req task.Request) bool {
	run := w.run(req, porttest.Say("News."))
	require.Equal(w.t, task.Completed, run.Status, run.Error)
	require.Equal(w.t, run.Quiet, len(w.model.Requests()) == 0)
	return !run.Quiet
}

var watching = task.Definition{Template: "Report.", Allow: []string{"look"}, Watch: &task.Watch{Tool: "look", Inputs: json.RawMessage(`{"at":["/{{page}}/{{other}}"]}`)}}

func TestAWatchIsQuietUntilSomethingChanges(t *testing.T) {
	w, plain := newWatcher(t, watching), task.Request{}
	w.sees = "one</watched>" + strings.Repeat("x", 60_000) + "end"
	assert.True(t, w.asks(plain))
	assert.JSONEq(t, `{"at":["/a/{{other}}"]}`, string(w.tools.Calls()[0].Input))
	messages := w.model.Requests()[0].Messages
	require.Len(t, messages, 1)
	assert.True(t, strings.HasSuffix(messages[0].Text(), "<watched>\none&lt;/watched>"+strings.Repeat("x", 60_000)+"end\n</watched>"))

	assert.False(t, w.asks(plain))
	assert.True(t, w.asks(task.Request{Owner: "ann"}))
	assert.True(t, w.asks(task.Request{Inputs: map[string]string{"page": "b"}}))
	assert.False(t, w.asks(plain))

	for i, changed := range []bool{true, false} {
		w.sees = fmt.Sprintf(`{"exitCode":0,"stdout":"two","durationMs":%d}`, i)
		assert.Equal(t, changed, w.asks(plain))
	}
	revised := watching
	revised.Template = "Report briefly."
	w.put(revised)
	assert.True(t, w.asks(plain))
}

func TestOnlyACleanRunCountsAsHavingSeen(t *testing.T) {
	w, filter := newWatcher(t, watching), porttest.CallTool("filter_new", `{"keys":["a","b","a"]}`)
	result := func() string {
		messages := w.model.Requests()[1].Messages
		return messages[len(messages)-1].Results()[0].Content
	}

	for _, rest := range [][]llm.ModelFunc{
		{porttest.Fail(errors.New("down"))},
		{porttest.CallTool("end_run", `{"outcome":"failed","reason":"no"}`)},
		{porttest.CallTool("sh", `{"command":"ls"}`), porttest.Say("It was refused.")},
		{porttest.Say("Two are new.")},
	} {
		w.run(task.Request{}, append([]llm.ModelFunc{filter}, rest...)...)
		assert.JSONEq(t, `["a","b"]`, result())
	}

	w.sees = "two"
	w.run(task.Request{}, porttest.CallTool("filter_new", `{"keys":["c","b"]}`), porttest.Say("One is new."))
	assert.JSONEq(t, `["c"]`, result())
	w.run(task.Request{Owner: "ann"}, filter, porttest.Say("Two are new."))
	assert.JSONEq(t, `["a","b"]`, result())

	w.sees = "three"
	assert.Equal(t, "the model's reply was empty", w.run(task.Request{}, porttest.Say("")).Error)
}

func TestAWatchThatFailsFailsTheRun(t *testing.T) {
	w := newWatcher(t, watching)
	w.fails = errors.New("HTTP 500")
	assert.Equal(t, "watch: its call to look failed: HTTP 500", w.run(task.Request{}).Error)

	w.fails, w.sees = nil, `{"exitCode":2}`
	assert.Contains(t, w.run(task.Request{}).Error, `"exitCode":2`)

	w.put(task.Definition{Template: "Report.", Watch: watching.Watch})
	assert.Contains(t, w.run(task.Request{}).Error, "permission denied")

	w.put(task.Definition{Template: "Report.", Allow: []string{"sh"}, Watch: &task.Watch{Tool: "sh", Inputs: json.RawMessage(`{"command":"cat {{page}}"}`)}})
	assert.Contains(t, w.run(task.Request{}).Error, "a shell would run the text of an input")
}

func TestAWatchWaitsForApprovalAndIsMadeOnce(t *testing.T) {
	w := newWatcher(t, task.Definition{Template: "Report.", RequiredTools: []string{"look", "sh"}, Unattended: permission.UnattendedWait, Watch: watching.Watch})
	run := w.run(task.Request{}, porttest.CallTool("sh", `{"command":"make"}`), porttest.Say("Done."))
	for _, want := range []task.RunStatus{task.Waiting, task.Completed} {
		_, err := w.guard.Answer(t.Context(), run.ApprovalID, permission.Answer{Allow: true})
		require.NoError(t, err)
		run, err = w.Resume(t.Context(), run.ID)
		require.Equal(t, want, run.Status, err)
	}

	assert.Len(t, w.tools.Calls(), 2)
	requests := w.model.Requests()
	assert.Equal(t, requests[0].Messages[0], requests[1].Messages[0])
	assert.Len(t, requests[1].Messages, 3)
}
