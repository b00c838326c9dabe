package reftable_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"github.com/steward/steward/adapter/git/reftable"
	"github.com/steward/steward/analyzer"
)

func Example() {
	table, err := os.ReadFile("testdata/sha1.ref")
	if err != nil {
		log.Fatal(err)
	}
	files := fstest.MapFS{
		".git/reftable/tables.list": {Data: []byte("1.ref\n")},
		".git/reftable/1.ref":       {Data: table},
	}

	a, err := analyzer.New(analyzer.Config{})
	if err != nil {
		log.Fatal(err)
	}
	profile, err := a.Analyze(context.Background(), analyzer.Source{FS: files, RefTables: reftable.Reader{}})
	fmt.Println(profile.Revision, err)
	// Output: cd0181d11133c3c85b6a4a718d00f9380012b794 <nil>
}
