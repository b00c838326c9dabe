package call_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/durable/call"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
)

var (
	plain      = tool.Spec{Name: "t"}
	idempotent = tool.Spec{Name: "t", Idempotent: true}
	resuming   = tool.Spec{Name: "t", Resumes: true}
)

// prepare returns a call of a tool that fails with toolErr, and a log of what is done.
func prepare(t *testing.T, spec tool.Spec, effect permission.Verdict, toolErr error) (call.Call, *[]string) {
	log := new([]string)
	tools := new(porttest.Tools).Handle(spec, func(_ context.Context, c tool.Call) (tool.Result, error) {
		*log = append(*log, "dispatch")
		assert.Equal(t, spec.Resumes, c.Parent != nil)
		assert.Equal(t, "user:42", c.Principal)
		return tool.Result{}, toolErr
	})
	policy, err := permission.NewPolicy(permission.Rule{Effect: effect, Tool: "t"})
	require.NoError(t, err)
	guard, err := permission.New(permission.Config{Tools: tools, Policy: policy})
	require.NoError(t, err)
	session, err := guard.Open(permission.Caller{Principal: "user:42"})
	require.NoError(t, err)

	return call.Call{Session: session, Tool: tool.Call{Name: "t"}, Record: func(_ context.Context, m call.Mark) error {
		*log = append(*log, map[call.Mark]string{call.Dispatched: "record", call.Nested: "nest"}[m])
		return nil
	}}, log
}

func TestWhatIsDoneWithACall(t *testing.T) {
	for name, c := range map[string]struct {
		spec    tool.Spec
		rule    permission.Verdict
		earlier call.Mark
		want    []string
		problem string
	}{
		"new":                             {plain, permission.Allow, call.Unmade, []string{"record", "dispatch"}, ""},
		"refused":                         {plain, permission.Ask, call.Unmade, nil, "permission denied"},
		"no result":                       {plain, permission.Allow, call.Dispatched, nil, "interrupted"},
		"no result, idempotent":           {idempotent, permission.Allow, call.Dispatched, []string{"record", "dispatch"}, ""},
		"an approval is good for once":    {idempotent, permission.Ask, call.Dispatched, nil, "permission denied"},
		"nested":                          {resuming, permission.Allow, call.Unmade, []string{"nest", "dispatch"}, ""},
		"nested goes on unasked":          {resuming, permission.Ask, call.Nested, []string{"nest", "dispatch"}, ""},
		"nested, and denied since":        {resuming, permission.Deny, call.Nested, nil, "no result"},
		"made before its tool could nest": {resuming, permission.Allow, call.Dispatched, nil, "interrupted"},
		"its tool nests no longer":        {plain, permission.Allow, call.Nested, nil, "interrupted"},
	} {
		t.Run(name, func(t *testing.T) {
			made, log := prepare(t, c.spec, c.rule, nil)
			made.Earlier = c.earlier
			result, err := call.Make(t.Context(), made)
			assert.Equal(t, c.want, *log)
			assert.Equal(t, c.want != nil, result.Made)
			if c.problem == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.problem)
			}
		})
	}
}

func TestNothingIsDispatchedThatWasNotRecorded(t *testing.T) {
	c, log := prepare(t, plain, permission.Allow, nil)
	c.Record = func(context.Context, call.Mark) error { return durable.StoreFailed(errors.New("disk error")) }
	_, err := call.Make(t.Context(), c)
	require.ErrorIs(t, err, work.ErrNotStored)
	assert.Empty(t, *log)
}

func TestOnlyAnInnerUnitSuspendsItsCaller(t *testing.T) {
	for _, cause := range []error{&work.Wait{}, work.ErrLeaseLost, work.ErrNotStored, work.ErrStopping} {
		for _, spec := range []tool.Spec{plain, resuming} {
			c, _ := prepare(t, spec, permission.Allow, cause)
			_, err := call.Make(t.Context(), c)
			require.Error(t, err)
			assert.Equal(t, spec.Resumes, durable.Suspends(err), cause)
		}
	}
}
