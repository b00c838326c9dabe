package tool_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/tool"
)

func TestFuncTakesEverySpellingOfAnInteger(t *testing.T) {
	type input struct {
		Counts []int64 `json:"counts"`
		Share  float64 `json:"share"`
	}
	echo := tool.Func(tool.Spec{Name: "echo"}, func(_ context.Context, in input) (input, error) { return in, nil })
	call := func(input string) (tool.Result, error) {
		return echo.Handler(t.Context(), tool.Call{Name: "echo", Input: json.RawMessage(input)})
	}

	result, err := call(`{"counts":[3.0,-1e3,9007199254740993.0],"share":0.5}`)
	require.NoError(t, err)
	assert.Equal(t, `{"counts":[3,-1000,9007199254740993],"share":0.5}`, result.Content) //nolint:testifylint // JSONEq would round the large number.

	for _, unfit := range []string{`{"counts":[3.5]}`, `{"counts":[1e30]}`} {
		_, err = call(unfit)
		assert.ErrorContains(t, err, "counts: must fit the type int64")
	}
}
