package capability_test

import (
	"context"
	"fmt"
	"log"

	"github.com/steward/steward/capability"
)

func Example() {
	models, err := capability.New(capability.Config{})
	if err != nil {
		log.Fatal(err)
	}
	matches, err := models.Query(context.Background(), capability.Query{
		Capability: capability.CodeGeneration,
		MaxLatency: capability.Fast,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range matches {
		fmt.Println(m.ProviderID, m.ModelID, *m.Profile.Score)
	}
	// Output:
	// anthropic claude-sonnet-5-6 95
	// minimax MiniMax-M3 85
}
