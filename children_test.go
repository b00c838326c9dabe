package steward_test

import (
	"context"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

// family is a host with the task "parent", which runs the task "child", which publishes.
type family struct {
	*steward.Steward
	t         *testing.T
	cfg       steward.Config
	published []tool.Call
	traces    []any
}

type traceKey struct{}

func newFamily(t *testing.T, rules ...permission.Rule) *family {
	policy, err := permission.NewPolicy(append(rules, permission.Rule{Effect: permission.Allow, Tool: task.ToolName})...)
	require.NoError(t, err)
	f := &family{t: t}
	publish := tool.Tool{Spec: tool.Spec{Name: "publish"}, Handler: func(ctx context.Context, c tool.Call) (tool.Result, error) {
		f.published, f.traces = append(f.published, c), append(f.traces, ctx.Value(traceKey{}))
		return tool.Result{Content: "published"}, nil
	}}
	f.cfg = steward.Config{Stores: inmem.New(), Model: llm.ModelFunc(familyModel), Tools: []tool.Tool{publish}, Policy: policy}
	f.restart()
	f.put(task.Definition{ID: "parent", Template: "Delegate.", Allow: []string{task.ToolName, "publish"}})
	f.put(task.Definition{ID: "child", Template: "Publish.", Allow: []string{"publish"}, Unattended: permission.UnattendedWait})
	return f
}

// familyModel makes one call and then answers, at 100 tokens a turn for the parent and 1,000 for the child.
func familyModel(ctx context.Context, req llm.Request) (llm.Response, error) {
	reply, tokens := porttest.CallTool("publish", `{}`), 1000
	if strings.HasSuffix(req.Messages[0].Text(), "Delegate.") {
		reply, tokens = porttest.CallTool(task.ToolName, `{"task":"child"}`), 100
	}
	if len(req.Messages) > 1 {
		reply = porttest.Say("Done.")
	}
	resp, err := reply(ctx, req)
	resp.Usage = llm.Usage{OutputTokens: tokens}
	return resp, err
}

func (f *family) restart() {
	var err error
	f.Steward, err = steward.New(f.cfg)
	require.NoError(f.t, err)
}

func (f *family) put(d task.Definition) {
	_, err := f.Tasks.Put(f.t.Context(), d)
	require.NoError(f.t, err)
}

func (f *family) runWorkflow(step string, req workflow.Request) (workflow.Run, error) {
	text := "---\nname: W\nid: flow\ndescription: D\nversion: 1.0.0\ninputs: {}\noutputs: {}\nsteps:\n  - {id: only, " + step + "}\n---\n"
	req.Source = workflow.Source{FS: fstest.MapFS{"WORKFLOW.md": {Data: []byte(text)}}, Path: "WORKFLOW.md"}
	return f.Workflows.Run(f.t.Context(), req)
}

func (f *family) pending() []permission.Approval {
	page, err := f.Guard.ListApprovals(f.t.Context(), permission.ApprovalQuery{Status: permission.ApprovalPending})
	require.NoError(f.t, err)
	return page.Items
}

const runChildStep = "kind: tool, tool: run_task, inputs: {task: child}"

func TestAChildKeepsToTheRulesOfAllWhoStartedIt(t *testing.T) {
	for _, principal := range []string{"user:42", "task:parent", "task:child"} {
		for _, effect := range []permission.Verdict{permission.Deny, permission.Ask} {
			f := newFamily(t, permission.Rule{Effect: effect, Tool: "publish", Principal: principal})
			run, _ := f.Tasks.Run(t.Context(), task.Request{TaskID: "parent", Principal: "user:42"})
			assert.Empty(t, f.published, "%s for %s", effect, principal)
			if effect == permission.Deny {
				assert.Len(t, run.Denied, 1, "the parent shows it")
			} else {
				assert.Equal(t, f.pending()[0].ID, run.ApprovalID)
			}
		}
	}
}

func TestNoAllowOfAChildsOutranksItsCallersAsk(t *testing.T) {
	f := newFamily(t, permission.Rule{Effect: permission.Ask, Tool: "publish", Principal: "workflow:flow"},
		permission.Rule{Effect: permission.Allow, Tool: "publish", Principal: "task:child", Priority: 100})
	run, err := f.runWorkflow(runChildStep, workflow.Request{})
	require.ErrorAs(t, err, new(*work.Wait))
	assert.Empty(t, f.published)

	_, err = f.Guard.Answer(t.Context(), f.pending()[0].ID, permission.Answer{Allow: true})
	require.NoError(t, err)
	_, err = f.Workflows.Resume(t.Context(), run.ID)
	require.NoError(t, err)
	assert.Len(t, f.published, 1)
}

func TestAChildActsForItsCallersPrincipal(t *testing.T) {
	f := newFamily(t, permission.Rule{Effect: permission.Deny, Tool: "publish", Principal: "user:7"})
	for _, principal := range []string{"", "user:42", "user:7"} {
		_, err := f.Tasks.Run(t.Context(), task.Request{TaskID: "parent", Principal: principal})
		require.NoError(t, err)
	}
	require.Len(t, f.published, 2)
	assert.Equal(t, "task:child", f.published[0].Principal)
	assert.Equal(t, "user:42", f.published[1].Principal)
}

func TestAStepWhoseRunWasRefusedFails(t *testing.T) {
	for _, step := range []string{runChildStep, "kind: agent, prompt: Publish."} {
		f := newFamily(t, permission.Rule{Effect: permission.Deny, Tool: "publish"})
		_, err := f.runWorkflow(step, workflow.Request{})
		require.ErrorContains(t, err, "was refused its call to publish")
		assert.True(t, workflow.IsPermanent(err))
	}
}

func TestAChildsTokensCountAgainstItsParent(t *testing.T) {
	for limit, want := range map[int]struct {
		status task.RunStatus
		tokens int
	}{
		5000: {task.Completed, 2200},
		1500: {task.Failed, 2100},
		1000: {task.Failed, 1100}, // The child has 900, and so gets no second turn.
	} {
		f := newFamily(t)
		f.put(task.Definition{ID: "parent", Template: "Delegate.", Allow: []string{task.ToolName, "publish"}, Limits: task.Limits{Tokens: limit}})
		run, _ := f.Tasks.Run(t.Context(), task.Request{TaskID: "parent"})
		assert.Equal(t, want.status, run.Status, limit)
		assert.Equal(t, want.tokens, run.Usage.Total(), limit)
	}
}

func TestCancellingAParentWithdrawsWhatItsChildAsked(t *testing.T) {
	f := newFamily(t, permission.Rule{Effect: permission.Ask, Tool: "publish"})
	run, _ := f.Tasks.Run(t.Context(), task.Request{TaskID: "parent"})
	require.Len(t, f.pending(), 1)
	_, err := f.Tasks.Cancel(t.Context(), run.ID)
	require.NoError(t, err)
	assert.Empty(t, f.pending())
}

func TestAChildDoesNotOutliveACallerThatCannotWait(t *testing.T) {
	f := newFamily(t, permission.Rule{Effect: permission.Ask, Tool: "publish"})
	_, err := f.Guard.Dispatch(t.Context(), tool.Call{Name: task.ToolName, Input: []byte(`{"task":"child"}`)})
	require.ErrorContains(t, err, "its caller cannot wait")
	assert.Empty(t, f.pending())
}

func TestAWorkflowsCallsHaveAMemoryScope(t *testing.T) {
	for _, step := range []string{"kind: tool, tool: publish", "kind: agent, prompt: Publish."} {
		f := newFamily(t, permission.Rule{Effect: permission.Allow, Tool: "publish"})
		var scopes []string
		for i, req := range []workflow.Request{{}, {Principal: "user:42"}, {Scope: "team"}} {
			_, err := f.runWorkflow(step, req)
			require.NoError(t, err)
			scopes = append(scopes, f.published[i].Scope)
		}
		assert.Equal(t, []string{"workflow:flow", "user:42", "team"}, scopes)
	}
}

type traceCarrier struct{}

func (traceCarrier) Pack(ctx context.Context) map[string]string {
	trace, _ := ctx.Value(traceKey{}).(string)
	return map[string]string{"trace": trace}
}

func (traceCarrier) Unpack(ctx context.Context, packed map[string]string) context.Context {
	return context.WithValue(ctx, traceKey{}, packed["trace"])
}

func TestATraceCrossesTheQueue(t *testing.T) {
	f := newFamily(t)
	start := func(trace string) {
		_, err := f.Tasks.Start(context.WithValue(t.Context(), traceKey{}, trace), task.Request{TaskID: "parent"})
		require.NoError(t, err)
	}
	start("in this process")
	require.NoError(t, f.Tick(t.Context()))

	f.cfg.Carrier = traceCarrier{}
	f.restart()
	start("in another")
	f.restart()
	require.NoError(t, f.Tick(t.Context()))
	assert.Equal(t, []any{"in this process", "in another"}, f.traces)
}
