// Command routines is a host with routines, and with a job of its own: prompting
// one of its existing conversations. It triggers the stand-up routine, whose
// event fires a second one, which fails and is routed. A daemon would call s.Run.
package main

import (
	"context"
	"embed"
	"fmt"
	"log"
	"os"

	"github.com/steward/steward"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task/ledger"
)

//go:embed all:.routines
var files embed.FS

type prompt struct {
	Conversation string `json:"conversation"`
	Prompt       string `json:"prompt"`
}

// promptConversation is where a host would hand the text to its agent.
func promptConversation(_ context.Context, p prompt) (string, error) {
	if p.Conversation != "team" {
		return "", fmt.Errorf("there is no conversation %q", p.Conversation)
	}
	fmt.Printf("[%s] %s\n", p.Conversation, p.Prompt)
	return "delivered", nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	// Registering a tool lets no routine call it. This rule does.
	policy, err := permission.NewPolicy(permission.Rule{Effect: permission.Allow, Tool: "prompt_conversation"})
	if err != nil {
		return err
	}
	s, err := steward.New(steward.Config{
		Stores: inmem.New(), Policy: policy,
		Tools: []tool.Tool{tool.Func(tool.Spec{Name: "prompt_conversation", Description: "Prompt an existing conversation."}, promptConversation)},
		Routine: routine.Config{
			Workspaces: []routine.Workspace{{Dir: dir, FS: files}},
			Notify: func(_ context.Context, o routine.Outcome) error {
				fmt.Printf("To %v: routine %s failed: %s\n", o.Notify, o.RoutineID, o.Error)
				return nil
			},
		},
	})
	if err != nil {
		return err
	}

	if _, err := s.Routines.Trigger(ctx, "", "standup"); err != nil {
		return err
	}
	if err := s.Tick(ctx); err != nil {
		return err
	}
	summary, _, err := s.Ledger.Summary(ctx, ledger.SummaryQuery{})
	fmt.Println(summary)
	return err
}
