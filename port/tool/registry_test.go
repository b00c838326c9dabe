package tool_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
)

type pathInput struct {
	Path string `json:"path"`
}

func echo(spec tool.Spec) tool.Tool {
	return tool.Func(spec, func(_ context.Context, in pathInput) (string, error) { return in.Path, nil })
}

func dispatch(t *testing.T, one tool.Tool, input string) (string, error) {
	t.Helper()
	r, err := tool.NewRegistry(one)
	require.NoError(t, err)
	result, err := r.Dispatch(t.Context(), tool.Call{Name: one.Name, Input: json.RawMessage(input)})
	return result.Content, err
}

func TestAddIsAllOrNothing(t *testing.T) {
	var r tool.Registry
	require.NoError(t, r.Add(echo(tool.Spec{Name: "a"})))
	err := r.Add(
		echo(tool.Spec{Name: "good"}),
		echo(tool.Spec{Name: "good"}),
		echo(tool.Spec{Name: "a", Risk: "hihg"}),
		tool.Tool{Spec: tool.Spec{Name: "b c"}},
		echo(tool.Spec{Name: "d", ReadOnly: true, Touches: tool.Touches{Writes: []string{"paht"}, Args: "path"}}),
		echo(tool.Spec{Name: "e", Schema: json.RawMessage(`{"$ref": "#"}`)}),
		tool.Func(tool.Spec{Name: "f"}, func(context.Context, string) (string, error) { return "", nil }),
		tool.Func(tool.Spec{Name: "g"}, func(context.Context, chan int) (string, error) { return "", nil }),
	)
	bad, ok := errors.AsType[*invalid.Error](err)
	require.True(t, ok)
	var fields []string
	for _, p := range bad.Problems {
		fields = append(fields, p.Field)
	}
	assert.Equal(t, []string{
		`tools["good"].name`, `tools["a"].name`, `tools["a"].risk`, `tools["b c"].name`, `tools["b c"].handler`,
		`tools["d"].touches.writes`, `tools["d"].touches.args`, `tools["d"].touches.writes`,
		`tools["e"].schema.$ref`, `tools["f"].schema`, `tools["g"].schema`,
	}, fields)
	assert.ErrorContains(t, err, `"paht" is not a property of the schema; did you mean "path"?`)

	specs, err := r.Tools(t.Context())
	require.NoError(t, err)
	assert.Len(t, specs, 1)
}

func TestInputIsCheckedBeforeTheToolRuns(t *testing.T) {
	touches := tool.Touches{Reads: []string{"path"}}
	open := echo(tool.Spec{Name: "t", Schema: json.RawMessage(`{"properties": {"path": {}}}`), Touches: touches})
	schemaless := tool.Tool{Spec: tool.Spec{Name: "t", Touches: touches}, Handler: open.Handler}
	for _, one := range []tool.Tool{open, schemaless} {
		for input, want := range map[string]string{
			`{"path": "a", "PATH": "b"}`: `PATH: must be spelt "path"`,
			`{"path": "a", "path": "b"}`: "path: is given twice",
			`{"path": "a"} junk`:         "is not valid JSON",
			`"a"`:                        "the input must be an object, not a string",
			`{"path": 1}`:                "path: must fit the type string",
		} {
			_, err := dispatch(t, one, input)
			assert.ErrorContains(t, err, want)
			assert.ErrorAs(t, err, new(*invalid.Error))
		}
		for _, input := range []string{"", "null", `{"other": 1}`} {
			_, err := dispatch(t, one, input)
			assert.NoError(t, err)
		}
	}
}

func TestResults(t *testing.T) {
	returning := func(out any, err error) tool.Tool {
		return tool.Func(tool.Spec{Name: "t"}, func(context.Context, any) (any, error) { return out, err })
	}
	for want, out := range map[string]any{`a "b"`: `a "b"`, "low": tool.Low, `{"path":"<a>"}`: pathInput{"<a>"}, "null": nil} {
		content, err := dispatch(t, returning(out, nil), "{}")
		assert.NoError(t, err)
		assert.Equal(t, want, content)
	}
	_, err := dispatch(t, returning("", assert.AnError), "{}")
	assert.ErrorIs(t, err, assert.AnError)
	_, err = dispatch(t, returning(make(chan int), nil), "{}")
	assert.ErrorContains(t, err, "encode result")
	_, err = dispatch(t, tool.Func(tool.Spec{Name: "t"}, func(context.Context, struct{}) (int, error) { panic("boom") }), "{}")
	assert.EqualError(t, err, `tool "t" panicked: boom`)
}

func TestUnknownAndCancelled(t *testing.T) {
	r, err := tool.NewRegistry(echo(tool.Spec{Name: "read_file"}))
	require.NoError(t, err)
	_, err = r.Dispatch(t.Context(), tool.Call{Name: "readFile"})
	assert.ErrorIs(t, err, tool.ErrUnknown)
	assert.EqualError(t, err, `unknown tool "readFile"; did you mean "read_file"?`)

	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(assert.AnError)
	_, err = r.Dispatch(ctx, tool.Call{Name: "read_file", Input: json.RawMessage(`{"path": "a"}`)})
	assert.ErrorIs(t, err, assert.AnError)
}

func TestConcurrentUse(t *testing.T) {
	var r tool.Registry
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			name := fmt.Sprint("t", i)
			assert.NoError(t, r.Add(echo(tool.Spec{Name: name})))
			result, err := tool.Join(&r).Dispatch(t.Context(), tool.Call{Name: name, Input: json.RawMessage(`{"path": "a"}`)})
			assert.NoError(t, err)
			assert.Equal(t, "a", result.Content)
		})
	}
	wg.Wait()
}

type unlisted struct{ tool.Dispatcher }

func (unlisted) Tools(context.Context) ([]tool.Spec, error) { return nil, assert.AnError }

func TestJoin(t *testing.T) {
	first := new(porttest.Tools).Handle(tool.Spec{Name: "a", Risk: tool.High}, func(context.Context, tool.Call) (tool.Result, error) {
		return tool.Result{}, tool.ErrUnknown
	})
	second := new(porttest.Tools).Stub(tool.Spec{Name: "a", Risk: tool.Low}, "").Stub(tool.Spec{Name: "b"}, "B")
	both := tool.Join(first, nil, second)

	specs, err := both.Tools(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []tool.Spec{{Name: "a", Risk: tool.High}, {Name: "b"}}, specs)

	for _, name := range []string{"a", "absent"} {
		_, err = both.Dispatch(t.Context(), tool.Call{Name: name})
		assert.ErrorIs(t, err, tool.ErrUnknown)
	}
	_, err = tool.Join(unlisted{}, second).Dispatch(t.Context(), tool.Call{Name: "a"})
	assert.ErrorIs(t, err, assert.AnError)
	assert.Empty(t, second.Calls(), "a tool that is hidden, or might be, never runs")

	result, err := both.Dispatch(t.Context(), tool.Call{Name: "b"})
	require.NoError(t, err)
	assert.Equal(t, "B", result.Content)
}
