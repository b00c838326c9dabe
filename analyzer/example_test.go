package analyzer_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/steward/steward/analyzer"
)

func Example() {
	files := fstest.MapFS{
		"web/package.json":   {Data: []byte(`{"scripts": {"test": "playwright test", "check": "vitest run"}, "dependencies": {"next": "15"}}`)},
		"web/pnpm-lock.yaml": {},
		"web/next.config.ts": {},
	}
	a, err := analyzer.New(analyzer.Config{})
	if err != nil {
		log.Fatal(err)
	}
	profile, err := a.Analyze(context.Background(), analyzer.Source{FS: files})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(profile.Frameworks[0].Framework, profile.Frameworks[0].Confidence)
	fmt.Println("unit:", profile.Commands.UnitTest)
	fmt.Println("e2e:", profile.Commands.E2ETest)
	// Output:
	// nextjs 0.8
	// unit: [cd web && pnpm run check]
	// e2e: [cd web && pnpm test]
}
