// Command permissions puts a guard round a host's own tool, and uses nothing else
// of Steward. Its calls are allowed, denied, asked about, and allowed by a saved rule.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage/inmem"
)

const policyFile = `{"allow": ["publish(docs/**)"], "deny": ["read_file(**/.env)"]}`

type page struct {
	File string `json:"file" jsonschema:"The file to publish"`
}

func publish(_ context.Context, p page) (string, error) { return "published " + p.File, nil }

// approve is where a host would ask its user. This one trusts only the changelog.
func approve(_ context.Context, a permission.Approval) (permission.Answer, error) {
	fmt.Printf("Allow %s %s? Always would save %v\n", a.Tool, a.Input, a.Always)
	trusted := a.Decision.Part == "CHANGELOG.md"
	return permission.Answer{Allow: trusted, Always: trusted, By: "owner"}, nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	// Patterns see only the fields that Touches names.
	tools, err := tool.NewRegistry(tool.Func(tool.Spec{Name: "publish", Touches: tool.Touches{Reads: []string{"file"}}}, publish))
	if err != nil {
		return err
	}
	policy, _, err := permission.ParsePolicy(permission.File{Name: "policy.json", Data: []byte(policyFile)})
	if err != nil {
		return err
	}
	guard, err := permission.New(permission.Config{
		Tools: tools, Policy: policy, Resolver: local.Resolver{},
		Approver: permission.ApproverFunc(approve),
		Stores:   inmem.New().Permission, // A database's would keep saved rules across restarts.
	})
	if err != nil {
		return err
	}
	if _, err := guard.SaveRules(ctx, "owner", permission.Rule{Effect: permission.Allow, Tool: "publish", Pattern: "blog/*.md"}); err != nil {
		return err
	}

	for _, file := range []string{"docs/intro.md", "docs/.env", "blog/news.md", "salaries.csv", "CHANGELOG.md", "CHANGELOG.md"} {
		input, err := json.Marshal(page{File: file})
		if err != nil {
			return err
		}
		result, err := guard.Dispatch(ctx, tool.Call{Name: "publish", Input: input})
		if denied, ok := errors.AsType[*permission.DeniedError](err); ok {
			result.Content = denied.Decision.String()
		} else if err != nil {
			return err
		}
		fmt.Println(result.Content)
	}
	return nil
}
