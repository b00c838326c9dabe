package storagetest_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/storage/storagetest"
	"github.com/steward/steward/task/ledger"
)

// A suite needs a running test, so this shows only what it is given: an Open
// whose every call returns empty stores. To check a store of one port, fill in
// that one, and call its suite:
//
//	func TestLedger(t *testing.T) { storagetest.Ledger(t, open) }
func ExampleOpen() {
	var open storagetest.Open = func(*testing.T) storage.Stores {
		return storage.Stores{Ledger: inmem.New().Ledger} // Your store goes here.
	}

	ctx := context.Background()
	first, second := open(nil), open(nil) // Each case of a suite opens its own.
	entries, err := ledger.New(ledger.Config{Store: first.Ledger})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := entries.Open(ctx, ledger.Request{Intent: "Ship it"}); err != nil {
		log.Fatal(err)
	}
	for _, stores := range []storage.Stores{first, second} {
		found, err := stores.Ledger.List(ctx, ledger.Filter{})
		fmt.Println(len(found.Entries), err)
	}
	// Output:
	// 1 <nil>
	// 0 <nil>
}
