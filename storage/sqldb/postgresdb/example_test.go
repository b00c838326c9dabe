package postgresdb_test

import (
	"context"
	"fmt"

	"github.com/steward/steward/storage/sqldb/postgresdb"
)

func ExampleOpen() {
	_, err := postgresdb.Open(context.Background(), "host=db user=app")
	fmt.Println(err)
	// Output: open PostgreSQL database: the URL must have the form postgres://USER:PASSWORD@HOST:PORT/DATABASE
}
