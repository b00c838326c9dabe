package graph_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/steward/steward/analyzer"
	"github.com/steward/steward/analyzer/graph"
)

func Example() {
	ctx := context.Background()
	files := fstest.MapFS{
		"src/price.ts":     {Data: []byte("export function applyDiscount() {}")},
		"src/cart.ts":      {Data: []byte("import { applyDiscount } from './price'")},
		"src/cart.test.ts": {Data: []byte("import './cart'")},
	}
	a, err := analyzer.New(analyzer.Config{})
	if err != nil {
		log.Fatal(err)
	}
	profile, err := a.Analyze(ctx, analyzer.Source{FS: files})
	if err != nil {
		log.Fatal(err)
	}
	g, err := graph.Build(ctx, graph.Config{FS: files, Profile: profile})
	if err != nil {
		log.Fatal(err)
	}
	about := g.FilesAbout("Discounts should stack", 3)
	fmt.Println(about, g.TestsFor(about[0]))
	// Output: [src/price.ts] [src/cart.test.ts]
}
