// Command plan compiles a requirement and prints the plan. It needs no model.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"

	"github.com/steward/steward/analyzer"
	"github.com/steward/steward/capability"
	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/requirement"
)

//go:embed export.md
var spec []byte

func main() {
	r, err := requirement.Parse("export.md", spec)
	if err != nil {
		log.Fatal(err)
	}
	models, err := capability.New(capability.Config{})
	if err != nil {
		log.Fatal(err)
	}
	c, err := compiler.New(compiler.Config{Models: models})
	if err != nil {
		log.Fatal(err)
	}
	// A real host gets the profile from package analyzer.
	profile := analyzer.Profile{Commands: analyzer.Commands{UnitTest: []string{"go test ./..."}, Lint: []string{"go vet ./..."}}}
	plan, err := c.Compile(context.Background(), compiler.Input{Requirement: r, Profile: profile})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n```mermaid\n%s```\n", plan.Markdown(), plan.Mermaid())
}
