package record_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/storage/inmem"
)

// An executor stores its progress in this way. A host reads it by the key to
// see why a node failed.
func Example() {
	ctx, executions := context.Background(), inmem.New().Execute.Executions
	term := work.Term{Now: time.Now(), TTL: time.Minute}

	e := record.Execution{ID: "first", Key: "greet", Status: record.Running}
	lease, err := executions.Create(ctx, record.Change{Execution: e}, term)
	if err != nil {
		log.Fatal(err)
	}
	second := record.Execution{ID: "second", Key: "greet", Status: record.Running}
	_, err = executions.Create(ctx, record.Change{Execution: second}, term)
	fmt.Println("one at a time:", errors.Is(err, store.ErrConflict))

	e.Status, e.Nodes = record.Failed, []record.Result{{
		ID: "hello", Status: record.Failed,
		Attempts: []record.Attempt{{Node: "hello", Evidence: []record.Evidence{{Kind: "check", Summary: "go test ./... failed"}}}},
	}}
	if err := executions.Save(ctx, record.Change{Lease: lease, Execution: e}); err != nil {
		log.Fatal(err)
	}

	latest, err := executions.Latest(ctx, "greet")
	if err != nil {
		log.Fatal(err)
	}
	for _, node := range latest.Nodes {
		fmt.Printf("%s %s: %s\n", node.ID, node.Status, node.Attempts[0].Evidence[0].Summary)
	}
	// Output:
	// one at a time: true
	// hello failed: go test ./... failed
}
