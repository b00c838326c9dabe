package postgres_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/steward/steward"
	"github.com/steward/steward/storage/postgres"
)

func Example() {
	ctx := context.Background()
	db, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	s, err := steward.New(steward.Config{Stores: db.Stores()})
	if err != nil {
		log.Panic(err)
	}
	log.Print(s.Run(ctx))
}

// No error shows the password.
func ExampleOpen_badURL() {
	_, err := postgres.Open(context.Background(), "postgres://app:s3cret@127.0.0.1:port/app")
	fmt.Println(err)
	// Output: open PostgreSQL database: the URL cannot be read: invalid port
}
