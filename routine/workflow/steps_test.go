package workflow_test

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/task"
)

func TestPaths(t *testing.T) {
	const arms = `steps: [{id: pick, kind: branch, branches: [{when: $input.n == 1, next: b}, {when: $input.n == 2, next: c}]`
	for name, c := range map[string]struct{ yaml, inputs, calls, result, failure string }{
		"next and end":  {yaml: `steps: [<a, next: c}, <b}, <c, next: $end}, <d}]`, calls: "a c"},
		"start":         {yaml: "start: b\nsteps: [<a}, <b}]", calls: "b"},
		"first arm":     {yaml: arms + `}, <a}, <b}, <b2}, <c}, <d}]`, inputs: `{"n":1}`, calls: "b b d"},
		"last arm":      {yaml: arms + `}, <a}, <b}, <c}, <d}]`, inputs: `{"n":2}`, calls: "c d"},
		"no arm":        {yaml: arms + `}, <a}, <b}, <c}, <d}]`, calls: "a d"},
		"no arm at all": {yaml: arms + `}, <b}, <c}, <d}]`, calls: "d"},
		"join":          {yaml: arms + `, join: a}, <b}, <c}, <d}, <a}]`, inputs: `{"n":1}`, calls: "b a"},
		"fallthrough":   {yaml: arms + `, fallthrough: true}, <b}, <c}, <d}]`, inputs: `{"n":1}`, calls: "b c d"},
		"defaults and result": {
			yaml: "inputs: {n: {type: integer, default: 4, required: true}}\nresult: {n: $steps.a.n}\nsteps: [<a, inputs: {n: $input.n}}]", calls: `a{"n":4}`, result: `{"n":4}`,
		},
		"parallel":                 {yaml: `steps: [{id: p, kind: parallel, branches: [{id: x, steps: [<a}]}, {id: y, steps: [<a2}]}]}]`, calls: "a a", result: `{"x":{},"y":{}}`},
		"a loop's cap is no error": {yaml: `steps: [{id: l, kind: loop, while: true, max_iterations: 200, steps: [<a}]}]`, calls: strings.Repeat(" a", 200)[1:]},
		"a loop tests first":       {yaml: `steps: [{id: l, kind: loop, while: $input.go && $steps.a.more, max_iterations: 2, steps: [<a}]}]`},
		"collect undoes a failed item": {
			yaml:  `steps: [{id: m, kind: map, over: [7], onError: collect, steps: [<a, compensation: undo}, <undo, inputs: {n: $item}}, <fail}]}]`,
			calls: `a fail undo{"n":7}`, result: `{"results":[{"status":"rejected","index":0,"item":7,"error":"step \"m[0]/fail\": broken"}],"succeeded":0,"failed":1}`,
		},
		"a map stops at a failure": {yaml: `steps: [{id: m, kind: map, over: [1, 2], steps: [<fail}]}]`, calls: "fail", failure: `step "m[0]/fail": broken`},
		"compensation in reverse": {
			yaml: `steps: [{id: m, kind: map, over: [1, 2], steps: [<a, inputs: {n: $item}, compensation: undo}, <undo, inputs: $steps.a}]},
				<b, compensation: fail2}, <fail2}, <fail, compensation: d}, <d}]`,
			calls: `a{"n":1} a{"n":2} b fail fail undo{"n":2} undo{"n":1}`, failure: `step "fail": broken; cleaning up failed too, at step "b!fail2"`,
		},
		"retries":                 {yaml: "retry: {max_attempts: 3}\nsteps: [<a}, <fail}]", calls: "a fail fail fail", failure: "broken"},
		"a retry undoes its past": {yaml: `steps: [{id: m, kind: map, over: [1], retry: {max_attempts: 2}, steps: [<a, compensation: undo}, <undo}, <fail}]}]`, calls: "a fail undo a fail undo", failure: "m~2[0]/fail"},
		"a denial is final":       {yaml: `steps: [<denied, approval: always, retry: {max_attempts: 3}}]`, failure: `step "denied": `},
		"endless jumps":           {yaml: "max_steps: 3\nsteps: [<a, next: a}]", calls: "a a a", failure: "limit of 3 steps (max_steps)"},
		"endless subworkflows":    {yaml: `steps: [{id: s, kind: subworkflow, workflow: main}]`, failure: "limit of 16"},
		"an output's schema":      {yaml: `steps: [<a, outputs: {required: [id]}}]`, calls: "a", failure: "does not meet its schema"},
		"an oversized output":     {yaml: `steps: [<huge}]`, calls: "huge", failure: "limit of 8 MiB"},
		"a gate": {
			yaml: `steps: [{id: g, kind: gate, command: make, args: [$input.n, $input.d/x]}]`, inputs: `{"n":1,"d":"d"}`,
			calls: `command_execute{"command":"make","args":["1","d/x"],"timeoutMs":600000}`, result: `{"ok":true,"exitCode":0,"report":{"passed":3}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.tools.Stub(tool.Spec{Name: "command_execute"}, `{"exitCode":0,"stdout":"{\"passed\":3}"}`).Stub(tool.Spec{Name: "huge"}, strings.Repeat("x", 9<<20))
			run, err := h.run(strings.ReplaceAll(c.yaml, ",\n", ", "), cmp.Or(c.inputs, "{}"))
			if c.failure != "" {
				require.ErrorContains(t, err, c.failure)
				assert.Equal(t, workflow.Failed, run.Status)
			} else {
				require.NoError(t, err)
			}
			assert.Equal(t, c.calls, h.called())
			if c.result != "" {
				assert.JSONEq(t, c.result, string(run.Result))
			}
		})
	}
}

func TestRefusedBeforeAnyStep(t *testing.T) {
	for yaml, want := range map[string]string{
		`steps: [<a}, <b, inputs: {x: $steps.aa.x}}]`: `WORKFLOW.md:7: steps[1].inputs: refers to the step "aa"`,
		`steps: [<a}, <a}]`:                           "id of an earlier step",
		`steps: [<a}, {id: x, kind: branch, branches: [{when: "1 &&", next: a}]}]`:                                   "ends where a value",
		`steps: [{id: x, kind: branch, branches: [{when: true, next: b}], default: b}, <a}, <b}]`:                    "no way to run",
		`steps: [<a}, {id: x, kind: transform}]`:                                                                     `transform "x"`,
		`steps: [<a}, {id: x, kind: subworkflow, workflow: gone}]`:                                                   `workflow "gone"`,
		"entry: entry.mjs\nsteps: [<a}]":                                                                             "does not exist",
		"entry: ../x.mjs\nsteps: [<a}]":                                                                              "outside the workflow's folder",
		"entry: other.mjs\nsteps: [<a}]":                                                                             `step 1 is "a" (gate) in the entry, and "a" (tool) in the manifest`,
		"timeout: 1\nsteps: [<a}]":                                                                                   "timeout",
		"inputs: {n: {type: integer, required: true}}\nsteps: [<a}]":                                                 "inputs.n",
		"steps: " + strings.Repeat("[{id: m, kind: map, over: [], steps: ", 20) + "[<a}]" + strings.Repeat("}]", 20): "limit of 16",
	} {
		h := newHost(t)
		h.file(".workflows/main/other.mjs", `export default {id: "main", steps: [{id: "a", kind: "gate", command: "x"}]}`)
		run, err := h.run(yaml, "{}")
		assert.ErrorContains(t, err, want)
		assert.ErrorAs(t, err, new(*invalid.Error))
		assert.Empty(t, run.ID+h.called())
	}
}

func TestItemsSeeOnlyTheirOwnOutputs(t *testing.T) {
	h := newHost(t)
	var all sync.WaitGroup
	all.Add(3)
	h.tools.Handle(tool.Spec{Name: "meet"}, func(context.Context, tool.Call) (tool.Result, error) {
		all.Done()
		all.Wait()
		return tool.Result{}, nil
	})
	run, err := h.run(`steps: [{id: m, kind: map, over: [5, 6, 7], parallelism: 0, steps: [<a, inputs: {n: $item}}, <meet}, <b, inputs: $steps.a}]}]`, "{}")
	require.NoError(t, err)
	assert.JSONEq(t, `[{"n":5},{"n":6},{"n":7}]`, string(run.Result))
}

func TestTimeouts(t *testing.T) {
	for yaml, want := range map[string]string{
		`steps: [<a, compensation: undo}, <undo}, <slow, timeout_ms: 50}]`: `step "slow": it timed out after 50ms`,
		"timeout_ms: 50\nsteps: [<a, compensation: undo}, <undo}, <slow}]": `step "slow": the workflow timed out after 50ms`,
	} {
		h := newHost(t)
		h.tools.Handle(tool.Spec{Name: "slow"}, func(ctx context.Context, _ tool.Call) (tool.Result, error) {
			h.clock.Advance(50 * time.Millisecond)
			<-ctx.Done()
			return tool.Result{}, ctx.Err()
		})
		_, err := h.run(yaml, "{}")
		assert.ErrorContains(t, err, want)
		assert.False(t, workflow.IsPermanent(err))
		assert.Equal(t, "a slow undo", h.called())
	}
}

func TestAgentWaitsAndResumes(t *testing.T) {
	h := newHost(t)
	var err error
	h.cfg.Tasks, err = task.New(task.Config{
		Stores: h.stores.Task, Guard: h.cfg.Guard, Clock: h.clock, Model: porttest.NewModel(porttest.CallTool("asked", "{}"), porttest.Say(`{"n":2}`)),
	})
	require.NoError(t, err)
	run, _ := h.restart().run("result: $steps.x.output\n"+`steps: [{id: x, kind: agent, prompt: "Count {{input.what}}", outputSchema: {type: object}}]`, `{"what":"<{{a}}>"}`)
	require.Equal(t, workflow.Waiting, run.Status, run.Failure)
	assert.JSONEq(t, `{"n":2}`, string(h.answer(run, true).Result))
	runs, err := h.cfg.Tasks.ListRuns(t.Context(), task.RunQuery{})
	require.NoError(t, err)
	require.Len(t, runs.Items, 1)
	assert.JSONEq(t, `{"prompt":"Count <{{a}}>"}`, string(runs.Items[0].Inputs))
}

func TestARestrictionThatCannotBeEnforcedRefusesTheRun(t *testing.T) {
	for name, c := range map[string]struct{ yaml, entry, want string }{
		"sandbox":          {`steps: [<a}, {id: x, kind: agent, prompt: Go, sandbox: {provider: e2b}}]`, "", "steps[1]: has a sandbox"},
		"policy":           {`steps: [<a}, {id: x, kind: agent, prompt: Go, policy: read-only}]`, "", "steps[1]: has a policy"},
		"another kind":     {`steps: [<a, sandbox: docker}]`, "", "steps[0]: has a sandbox"},
		"in a subworkflow": {`steps: [<a}, {id: x, kind: subworkflow, workflow: child}]`, "", "child/WORKFLOW.md"},
		"in the entry":     {"entry: e.js\nsteps: [<a}]", `, sandbox: "docker"`, "e.js"},
		"beside an entry":  {"entry: e.js\nsteps: [<a, sandbox: true}]", "", "main/WORKFLOW.md"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			var err error
			h.cfg.Tasks, err = task.New(task.Config{Stores: h.stores.Task, Guard: h.cfg.Guard, Model: porttest.NewModel(porttest.Say("ok"))})
			require.NoError(t, err)
			h = h.restart()
			h.define("child", `steps: [<b, policy: strict}]`)
			h.file(".workflows/main/e.js", `export default {id: "main", steps: [{id: "a", kind: "tool", tool: "a"`+c.entry+`}]}`)

			report, err := h.Check(t.Context(), h.define("main", c.yaml))
			require.NoError(t, err)
			require.Len(t, report.Warnings, 1)
			assert.Contains(t, report.Warnings[0].String(), c.want)

			run, err := h.run(c.yaml, "{}")
			assert.EqualError(t, err, report.Warnings[0].String())
			assert.ErrorContains(t, err, "cannot be enforced")
			assert.True(t, workflow.IsPermanent(err))
			assert.Empty(t, run.ID)
			assert.Empty(t, h.called())
		})
	}
	_, err := newHost(t).run(`steps: [<a, sandbox: false, policy: null}]`, "{}")
	assert.NoError(t, err, "these ask for nothing")
}

func TestCheck(t *testing.T) {
	h := newHost(t)
	r, err := h.Check(t.Context(), h.define("main", `steps: [<a, cacheable: true, inputs: {x: 1, y: $input.y}}, <gone, colour: red}]`))
	require.NoError(t, err)
	warnings := (&invalid.Error{Problems: r.Warnings}).Error()
	for _, want := range []string{"cacheable: is accepted, but has no effect", "colour: is not a known key", `the tool "gone"`} {
		assert.Contains(t, warnings, want)
	}
	assert.Equal(t, workflow.Call{Step: "a", Tool: "a", Input: []byte(`{"x":1}`), Unknown: []string{"y"}}, r.Calls[0])
	assert.Equal(t, workflow.Call{Step: "a", Tool: "a", Input: []byte(`{"x":1,"y":2}`)}, r.CallsFor([]byte(`{"y":2}`))[0])
}

func TestMermaid(t *testing.T) {
	w, err := workflow.Load(newHost(t).define("main", `steps: [{id: x, kind: branch, branches: [{when: '$input.s == "|"', next: a}], default: b}, <a, compensation: undo}, <undo}, <b}]`))
	require.NoError(t, err)
	for _, edge := range []string{`s0 -->|"#36;input.s == #34;#124;#34;"| s1`, "s1 --> done", `s1 -.->|"undo"| s2`, `s0 -->|"otherwise"| s3`} {
		assert.Contains(t, w.Mermaid(), edge)
	}
}
