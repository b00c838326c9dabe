package sqlitedb_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	"github.com/steward/steward/storage/sqldb/sqlitedb"
)

func ExampleAttach() {
	host, err := sql.Open("sqlite3", ":memory:")
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()
	host.SetMaxOpenConns(1)

	db, err := sqlitedb.Attach(context.Background(), host)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(db.Close(), host.Ping()) // The host's handle stays open.
	// Output: <nil> <nil>
}
