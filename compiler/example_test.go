package compiler_test

import (
	"context"
	"fmt"
	"log"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/requirement"
)

func Example() {
	c, err := compiler.New(compiler.Config{})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := c.Compile(context.Background(), compiler.Input{Requirement: requirement.Requirement{
		Objective: "CSV",
		Criteria: []requirement.Criterion{
			{Text: "export/csv.go writes a header row"},
			{Text: "upload/csv.go reports a bad row"},
		},
	}})
	if err != nil {
		log.Fatal(err)
	}
	for _, wave := range plan.Waves {
		fmt.Println(wave)
	}
	// Output:
	// [analyze]
	// [design]
	// [implement-1-csv-export implement-2-csv-upload]
	// [test-1-csv-export test-2-csv-upload]
	// [review]
	// [repair]
	// [document]
}
