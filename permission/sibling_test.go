package permission_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

func TestCommandDeniesCoverBothCommandTools(t *testing.T) {
	line := tool.Spec{Name: "shell", Touches: tool.Touches{Command: "command"}}
	program := tool.Spec{Name: "command_execute", Touches: tool.Touches{Program: "command", Args: "args"}}
	for _, c := range []struct {
		deny  permission.Rule
		spec  tool.Spec
		input string
		want  permission.Verdict
	}{
		{permission.Rule{Tool: "shell", Pattern: "git push *"}, program, `{"command":"git","args":["push"]}`, permission.Deny},
		{permission.Rule{Tool: "command_execute", Pattern: "git push *"}, line, `{"command":"git status && git push"}`, permission.Deny},
		{permission.Rule{Tool: "shell", Pattern: "git push *"}, program, `{"command":"git","args":["status"]}`, permission.Allow},
		{permission.Rule{Tool: "shell"}, program, `{"command":"git","args":["status"]}`, permission.Allow},
	} {
		c.deny.Effect = permission.Deny
		policy, err := permission.NewPolicy(c.deny, permission.Rule{Effect: permission.Allow, Tool: c.spec.Name, Pattern: "git *"})
		require.NoError(t, err)
		d := policy.Check(c.spec, tool.Call{Name: c.spec.Name, Input: json.RawMessage(c.input), Dir: "/repo"}, permission.Env{})
		assert.Equal(t, c.want, d.Verdict, "%v on %s: %v", c.deny, c.input, d)
	}
}
