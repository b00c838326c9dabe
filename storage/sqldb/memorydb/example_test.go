package memorydb_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/storage/sqldb/memorydb"
	"github.com/steward/steward/storage/sqldb/sqlitedb"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	db, err := sqlitedb.Open(ctx, filepath.Join(dir, "app.db"))
	if err != nil {
		log.Fatal(err)
	}

	m, err := memory.New(memory.Config{Stores: memorydb.Stores(db)})
	if err != nil {
		log.Fatal(err)
	}
	scopes, err := m.Scopes(ctx)
	fmt.Println(scopes, err, db.Close(), os.RemoveAll(dir))
	// Output: [] <nil> <nil> <nil>
}
