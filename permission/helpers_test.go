package permission_test

import (
	"encoding/json"
	"errors"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

// No command in these tests is run, and no URL is contacted: they are only judged.

var (
	shellTool = tool.Spec{Name: "shell", Risk: tool.Low, Touches: tool.Touches{Command: "command"}}
	execTool  = tool.Spec{Name: "command_execute", Touches: tool.Touches{Program: "command", Args: "args", Dir: "cwd"}}
	readTool  = tool.Spec{
		Name: "read_file", Risk: tool.Low, Touches: tool.Touches{Reads: []string{"path"}},
		Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},"limit":{"type":"integer"}}}`),
	}
	writeTool = tool.Spec{Name: "write_file", Touches: tool.Touches{Writes: []string{"path"}}}
	listTool  = tool.Spec{Name: "list_dir", Risk: tool.Low, Touches: tool.Touches{Reads: []string{"path"}}}
	fetchTool = tool.Spec{Name: "web_fetch", Touches: tool.Touches{URLs: []string{"url"}}}
	plainTool = tool.Spec{Name: "memory_save"}
	allTools  = []tool.Spec{shellTool, execTool, readTool, writeTool, listTool, fetchTool, plainTool}
)

var repo = permission.Env{Home: "/home/me"}

// rules reads lines such as "allow shell(ls *)".
func rules(t require.TestingT, lines ...string) (all []permission.Rule) {
	for _, line := range lines {
		effect, text, _ := strings.Cut(line, " ")
		r, err := permission.ParseRule(permission.Verdict(effect), text)
		require.NoError(t, err)
		all = append(all, r)
	}
	return all
}

func policyOf(t require.TestingT, all ...permission.Rule) *permission.Policy {
	p, err := permission.NewPolicy(all...)
	require.NoError(t, err)
	return p
}

func policy(t require.TestingT, lines ...string) *permission.Policy {
	return policyOf(t, rules(t, lines...)...)
}

// callOf returns a call in /repo whose one touched field has the given value.
func callOf(spec tool.Spec, value string) tool.Call {
	field := "text"
	for _, name := range append(append(append([]string{spec.Touches.Command, spec.Touches.Program}, spec.Touches.Reads...), spec.Touches.Writes...), spec.Touches.URLs...) {
		if name != "" {
			field = name
		}
	}
	input, _ := json.Marshal(map[string]string{field: value})
	return tool.Call{Name: spec.Name, Input: input, Dir: "/repo"}
}

func judge(p *permission.Policy, spec tool.Spec, value string) permission.Decision {
	return p.Check(spec, callOf(spec, value), repo)
}

// verdicts lists values by the verdict that they must get.
type verdicts map[permission.Verdict][]string

func (want verdicts) check(t *testing.T, decide func(value string) permission.Decision) {
	t.Helper()
	for verdict, values := range want {
		for _, value := range values {
			if d := decide(value); d.Verdict != verdict {
				t.Errorf("%q: want %s, got %s", value, verdict, d)
			}
		}
	}
}

func (want verdicts) of(t *testing.T, p *permission.Policy, spec tool.Spec) {
	t.Helper()
	want.check(t, func(value string) permission.Decision { return judge(p, spec, value) })
}

const (
	allow = permission.Allow
	ask   = permission.Ask
	deny  = permission.Deny
)

// links is a file system in which the keys are links to the values.
type links struct {
	to    map[string]string
	folds bool
}

func (l links) Resolve(name string) (permission.Resolved, error) {
	at := "/"
	for part := range strings.SplitSeq(name, "/") {
		if at = path.Join(at, part); l.to[at] == at {
			return permission.Resolved{}, errors.New("too many links")
		} else if l.to[at] != "" {
			at = l.to[at]
		}
	}
	return permission.Resolved{Path: at, FoldsCase: l.folds}, nil
}
