package inmem_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/storage/storagetest"
	"github.com/steward/steward/task"
)

func TestContract(t *testing.T) {
	storagetest.All(t, func(*testing.T) storage.Stores { return inmem.New() })
}

func Example() {
	tasks, err := task.New(task.Config{Stores: inmem.New().Task})
	if err != nil {
		log.Fatal(err)
	}
	t, err := tasks.Put(context.Background(), task.Definition{ID: "greet", Template: "Say hello."})
	fmt.Println(t.ID, t.Revision, err)
	// Output: greet 1 <nil>
}
