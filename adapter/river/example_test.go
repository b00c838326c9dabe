package river_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/steward/steward"
	"github.com/steward/steward/adapter/river"
	"github.com/steward/steward/storage/postgres"
)

// Every process of a cluster runs this.
func Example() {
	ctx := context.Background()
	db, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	courier, err := river.Open(ctx, river.Config{Pool: db.Pool()})
	if err != nil {
		log.Panic(err)
	}
	s, err := steward.New(steward.Config{Stores: db.Stores(), Courier: courier})
	if err != nil {
		log.Panic(err)
	}
	log.Print(s.Run(ctx))
}

func ExampleOpen_noPool() {
	_, err := river.Open(context.Background(), river.Config{})
	fmt.Println(err)
	// Output: Pool: is required
}
