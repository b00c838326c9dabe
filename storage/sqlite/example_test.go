package sqlite_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/steward/steward/storage/sqlite"
	"github.com/steward/steward/task"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)

	for _, template := range []string{"Say hello.", "Say hello politely."} {
		db, err := sqlite.Open(ctx, filepath.Join(dir, "steward.db"))
		if err != nil {
			panic(err)
		}
		tasks, err := task.New(task.Config{Stores: db.Stores().Task})
		if err != nil {
			panic(err)
		}
		t, err := tasks.Put(ctx, task.Definition{ID: "greet", Template: template})
		fmt.Println("revision", t.Revision, err, db.Close())
	}
	// Output:
	// revision 1 <nil> <nil>
	// revision 2 <nil> <nil>
}
