package memory_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/storage/inmem"
)

func Example() {
	ctx := context.Background()
	mem, err := memory.New(memory.Config{Stores: inmem.New().Memory})
	if err != nil {
		log.Fatal(err)
	}
	_, err = mem.Add(ctx, "default", memory.Item{
		ID: "m1", ConversationID: "c1", Role: llm.RoleUser,
		Content:   "The staging database moves to PostgreSQL 17.",
		CreatedAt: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC),
	})
	if err != nil {
		log.Fatal(err)
	}

	message, err := mem.Inject(ctx, memory.Prompt{Scope: "default", Message: llm.User("Which database is staging on?")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(message.Text())
	// Output:
	// <supporting_recall>
	// - The staging database moves to PostgreSQL 17. [user, 2026-03-02]
	// </supporting_recall>
	//
	// Which database is staging on?
}
