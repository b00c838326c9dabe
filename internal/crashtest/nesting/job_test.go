package nesting

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"

	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
)

// inside says which kinds of work each can start. An agent is a one-off run, and
// "task" one that is stored, which all but a fire start with run_task.
var inside = map[string][]string{
	"fire":     {"task"},
	"routine":  {"task", "agent", "workflow"},
	"workflow": {"task", "agent", "workflow"},
	"task":     {"task", "workflow"},
	"agent":    {"task", "workflow"},
	"plan":     {"agent"},
}

// job is a chain of units, each inside the one before. Every task, agent and
// workflow makes an effect, starts the next, and makes another. The last makes
// the effect "leaf" between its two. No effect is idempotent.
type job struct {
	chain    []string
	approval bool // The leaf must be approved, and so must a plan's gate.
	fails    bool // The leaf fails, so that every workflow owes its compensation.
	retries  bool // A routine or schedule may make a second attempt.
}

func (j job) String() string {
	return fmt.Sprintf("%s,approval=%t,fails=%t", strings.Join(j.chain, ">"), j.approval, j.fails)
}

// effects returns those of a job that meets no fault.
func (j job) effects() []string {
	all := []string{"leaf"}
	for level, kind := range j.chain {
		if kind == "fire" || kind == "routine" || kind == "plan" {
			continue
		}
		all = append(all, fmt.Sprint("before", level))
		if !j.fails {
			all = append(all, fmt.Sprint("after", level))
		} else if kind == "workflow" {
			all = append(all, fmt.Sprint("undo", level))
		}
	}
	return all
}

func effect(name string, level int) string { return fmt.Sprintf(`{"path": "%s%d"}`, name, level) }

// next returns the kind of the unit inside a level, and the call that starts it if it is a task.
func (j job) next(level int) (kind, tool, input string) {
	if level == len(j.chain)-1 {
		return "leaf", "write_file", `{"path": "leaf"}`
	}
	if j.chain[level+1] == "workflow" {
		return "workflow", "run_workflow", fmt.Sprintf(`{"id": "level%d"}`, level+1)
	}
	return j.chain[level+1], "run_task", fmt.Sprintf(`{"task": "level%d"}`, level+1)
}

// files returns the workspace: a workflow for each level that is one, and the routine.
func (j job) files() fstest.MapFS {
	files := fstest.MapFS{}
	for level, kind := range j.chain {
		switch kind {
		case "workflow":
			files[fmt.Sprintf(".workflows/level%d/WORKFLOW.md", level)] = &fstest.MapFile{Data: []byte(j.workflow(level))}
		case "routine":
			files[".routines/top/ROUTINE.md"] = &fstest.MapFile{Data: []byte(j.routine())}
		}
	}
	return files
}

func (j job) workflow(level int) string {
	kind, tool, input := j.next(level)
	inner := fmt.Sprintf("kind: tool, tool: %s, inputs: %s", tool, input)
	switch kind {
	case "agent":
		inner = fmt.Sprintf("kind: agent, prompt: level%d", level+1)
	case "workflow":
		inner = fmt.Sprintf("kind: subworkflow, workflow: level%d", level+1)
	}
	return fmt.Sprintf(`---
name: Level
id: level%d
description: One level.
version: 1.0.0
inputs: {}
outputs: {}
steps:
  - {id: before, kind: tool, tool: write_file, inputs: %s, compensation: undo}
  - {id: inner, %s}
  - {id: after, kind: tool, tool: write_file, inputs: %s}
  - {id: undo, kind: tool, tool: write_file, inputs: %s}
---
`, level, effect("before", level), inner, effect("after", level), effect("undo", level))
}

func (j job) routine() string {
	kind, tool, input := j.next(0)
	target := fmt.Sprintf("tool: %s, inputs: %s", tool, input)
	switch kind {
	case "agent":
		target = "agent: {prompt: level1}"
	case "workflow":
		target = "workflow: level1"
	}
	return fmt.Sprintf(`---
schema: routine/v1
id: top
description: The outermost.
schedule: {kind: manual}
target: {%s}
retry: {max_attempts: %d, initial_ms: 1}
metadata: {steward: {unattended: wait}}
---
`, target, j.attempts())
}

func (j job) attempts() int {
	if j.retries {
		return 2
	}
	return 1
}

const plan = `
jobId: job
tasks:
  - id: node
    type: implementation
    objective: level1
    filesInScope: [before1, leaf, after1]
    expectedOutputs: [{kind: diff, required: true}]
`

func (j job) plan() string {
	if j.approval {
		return plan + "    approval: {reason: it matters}\n"
	}
	return plan
}

var levelName = regexp.MustCompile(`level(\d)`)

// Generate is the model of every run. It goes by the transcript alone, as it must
// for any process to go on, and gives up when a call has failed.
func (j job) Generate(ctx context.Context, req llm.Request) (llm.Response, error) {
	level, err := strconv.Atoi(levelName.FindStringSubmatch(req.Messages[0].Text())[1])
	if err != nil {
		return llm.Response{}, err
	}
	var results []llm.ToolResult
	for _, m := range req.Messages {
		results = append(results, m.Results()...)
	}
	if i := slices.IndexFunc(results, func(r llm.ToolResult) bool { return r.IsError }); i >= 0 {
		return llm.Response{}, errors.New(results[i].Content)
	}

	_, tool, input := j.next(level)
	script := []llm.ModelFunc{
		porttest.CallTool("write_file", effect("before", level)),
		porttest.CallTool(tool, input),
		porttest.CallTool("write_file", effect("after", level)),
		porttest.Say("done"),
	}
	return script[len(results)](ctx, req)
}

// field reads one text field of a call's input.
func field(input json.RawMessage, name string) string {
	var fields map[string]string
	_ = json.Unmarshal(input, &fields) // The jobs' inputs are all of this shape.
	return fields[name]
}
