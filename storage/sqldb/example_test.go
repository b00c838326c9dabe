package sqldb_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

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

	last, err := db.Events().Last(ctx)
	fmt.Println(last, err, db.Close(), os.RemoveAll(dir))
	// Output: 0 <nil> <nil> <nil>
}
