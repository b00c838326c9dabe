package workflow_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/js"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/inmem"
)

// host is an engine whose tools are all allowed, but for "asked" and "denied".
type host struct {
	*workflow.Engine
	t      *testing.T
	cfg    workflow.Config
	stores storage.Stores
	tools  *porttest.Tools
	clock  *porttest.Clock
	files  fstest.MapFS
}

func echo(_ context.Context, c tool.Call) (tool.Result, error) {
	return tool.Result{Content: string(c.Input)}, nil
}

func broken(context.Context, tool.Call) (tool.Result, error) {
	return tool.Result{}, errors.New("broken")
}

func newHost(t *testing.T) *host {
	h := &host{t: t, stores: inmem.New(), tools: new(porttest.Tools), clock: porttest.NewClock(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)), files: fstest.MapFS{}}
	for name := range strings.FieldsSeq("a b c d undo asked denied") {
		h.tools.Handle(tool.Spec{Name: name}, echo)
	}
	h.tools.Handle(tool.Spec{Name: "look", ReadOnly: true}, echo).Handle(tool.Spec{Name: "fail"}, broken)
	policy, err := permission.NewPolicy(permission.Rule{Effect: permission.Allow, Tool: "*"},
		permission.Rule{Effect: permission.Ask, Tool: "asked"}, permission.Rule{Effect: permission.Deny, Tool: "denied"})
	require.NoError(t, err)
	guard, err := permission.New(permission.Config{Tools: h.tools, Policy: policy, Stores: h.stores.Permission, Clock: h.clock})
	require.NoError(t, err)
	h.cfg = workflow.Config{Stores: h.stores.Workflow, Guard: guard, Clock: h.clock, Entries: js.Loader{Clock: h.clock}}
	return h.restart()
}

// restart replaces the engine, as a new process would.
func (h *host) restart() *host {
	var err error
	h.Engine, err = workflow.New(h.cfg)
	require.NoError(h.t, err)
	return h
}

func (h *host) file(name, text string) { h.files[name] = &fstest.MapFile{Data: []byte(text)} }

// define writes a workflow. In its YAML, a tab stands for nothing, and <x for the start of a step that calls the tool x.
func (h *host) define(id, yaml string) workflow.Source {
	yaml = toolStep.ReplaceAllString(strings.ReplaceAll(yaml, "\t", ""), "{id: $1$2, kind: tool, tool: $1")
	if !strings.Contains("\n"+yaml, "\ninputs:") {
		yaml += "\ninputs: {}"
	}
	h.file(".workflows/"+id+"/WORKFLOW.md", fmt.Sprintf("---\nname: N\nid: %s\ndescription: D\nversion: 1.0.0\noutputs: {}\n%s\n---\n", id, yaml))
	return workflow.Source{FS: h.files, ID: id}
}

func (h *host) run(yaml, inputs string) (workflow.Run, error) {
	return h.Run(h.t.Context(), workflow.Request{Source: h.define("main", yaml), Inputs: json.RawMessage(inputs), Unattended: permission.UnattendedWait})
}

// called returns the tools that were called, each with its input unless that is empty.
func (h *host) called() string {
	var calls []string
	for _, c := range h.tools.Calls() {
		calls = append(calls, c.Name+strings.TrimPrefix(string(c.Input), "{}"))
	}
	return strings.Join(calls, " ")
}

// tick lets a new engine's worker go on, and returns the run as it then stands.
func (h *host) tick(run workflow.Run) workflow.Run {
	require.NoError(h.t, h.restart().Worker().Tick(h.t.Context()))
	run, err := h.GetRun(h.t.Context(), run.ID)
	require.NoError(h.t, err)
	return run
}

// answer settles the one pending approval.
func (h *host) answer(run workflow.Run, allow bool) workflow.Run {
	page, err := h.cfg.Guard.ListApprovals(h.t.Context(), permission.ApprovalQuery{Status: permission.ApprovalPending})
	require.NoError(h.t, err)
	require.Len(h.t, page.Items, 1)
	_, err = h.cfg.Guard.Answer(h.t.Context(), page.Items[0].ID, permission.Answer{Allow: allow, By: "ops"})
	require.NoError(h.t, err)
	return h.tick(run)
}

var toolStep = regexp.MustCompile(`<([a-z]+)(\d*)`)
