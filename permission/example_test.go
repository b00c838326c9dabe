package permission_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
)

// A guard goes round a host's own tools. Each says which input field is a
// command, a path or a URL.
func Example() {
	tools := new(porttest.Tools).Stub(tool.Spec{Name: "bash", Touches: tool.Touches{Command: "cmd"}}, "(the output)")

	policy, _, err := permission.ParsePolicy(permission.File{Data: []byte(`{"allow": ["bash(git diff *)", "bash(grep *)"]}`)})
	if err != nil {
		log.Fatal(err)
	}
	guard, err := permission.New(permission.Config{Tools: tools, Policy: policy})
	if err != nil {
		log.Fatal(err)
	}
	for _, input := range []string{`{"cmd": "git diff | grep 'a|b'"}`, `{"cmd": "git diff && make clean"}`} {
		result, err := guard.Dispatch(context.Background(), tool.Call{Name: "bash", Input: json.RawMessage(input)})
		fmt.Printf("%q %v\n", result.Content, err)
	}
	// Output:
	// "(the output)" <nil>
	// "" permission denied: "make clean": no bash rule allows it (bash(make clean) would), and nobody is there to approve it
}

// A host that dispatches tools itself needs only the verdict.
func ExamplePolicy_Check() {
	policy, err := permission.NewPolicy(
		permission.Rule{Effect: permission.Allow, Tool: "shell", Pattern: "cat *"},
		permission.Rule{Effect: permission.Deny, Tool: "read_file", Pattern: "**/.env"},
	)
	if err != nil {
		log.Fatal(err)
	}
	shell := tool.Spec{Name: "shell", Touches: tool.Touches{Command: "command"}}
	call := tool.Call{Input: json.RawMessage(`{"command": "cat go.mod; cat config/.env"}`), Dir: "/repo"}
	fmt.Println(policy.Check(shell, call, permission.Env{}))
	// Output: deny: "cat config/.env": it matches the deny rule read_file(**/.env)
}
