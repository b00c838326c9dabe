package steward_test

import (
	"context"
	"fmt"
	"log"

	"github.com/steward/steward"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

func Example() {
	type place struct {
		City string `json:"city"`
	}
	weather := tool.Func(tool.Spec{Name: "weather", Risk: tool.Low}, func(_ context.Context, p place) (string, error) {
		fmt.Println("looking up", p.City)
		return "rain", nil
	})
	s, err := steward.New(steward.Config{
		Stores: inmem.New(),
		Model:  porttest.NewModel(porttest.CallTool("weather", `{"city": "Bergen"}`), porttest.Say("Take an umbrella.")),
		Tools:  []tool.Tool{weather},
	})
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	pack, err := task.Define[place, string](ctx, s.Tasks, task.Definition{ID: "pack", Template: "What do I pack for {{city}}?", Allow: []string{"weather"}})
	if err != nil {
		log.Fatal(err)
	}
	advice, run, err := pack.Run(ctx, place{City: "Bergen"})
	fmt.Println(advice, run.Status, err)
	// Output:
	// looking up Bergen
	// Take an umbrella. completed <nil>
}
