package storage_test

import (
	"context"
	"fmt"
	"os"

	"github.com/steward/steward"
	"github.com/steward/steward/storage/file"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task/ledger"
)

// A host can replace a store that shares no transaction with the others.
func Example() {
	dir, err := os.MkdirTemp("", "ledger")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)

	stores := inmem.New()
	stores.Ledger = file.NewLedger(dir)
	s, err := steward.New(steward.Config{Stores: stores})
	if err != nil {
		panic(err)
	}
	e, err := s.Ledger.Open(context.Background(), ledger.Request{Intent: "Keep this in a file"})
	if err != nil {
		panic(err)
	}
	_, err = os.Stat(dir + "/" + e.ID + ".json")
	fmt.Println("on disk:", err == nil)
	// Output: on disk: true
}
