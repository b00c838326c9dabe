package main

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
)

// scripted stands in for a model. Its calls are fixed, and its answer is made
// from what the tools returned.
func scripted() llm.Model {
	return porttest.NewModel(
		porttest.CallTool("list_dir", `{"path": "."}`),
		porttest.CallTool("read_file", `{"path": "go.mod"}`),
		porttest.CallTool("write_file", `{"path": "SURVEY.md", "content": "Surveyed."}`),
		summarize,
	)
}

func summarize(ctx context.Context, req llm.Request) (llm.Response, error) {
	var results []llm.ToolResult
	for _, m := range req.Messages {
		results = append(results, m.Results()...)
	}
	listing, manifest := results[0], results[1]
	mod, err := modfile.ParseLax("go.mod", []byte(manifest.Content), nil)
	if manifest.IsError || err != nil || mod.Module == nil {
		return porttest.Say("This directory holds no Go module that I can read.")(ctx, req)
	}
	direct := 0
	for _, r := range mod.Require {
		if !r.Indirect {
			direct++
		}
	}
	entries := len(strings.Split(strings.TrimSpace(listing.Content), "\n"))
	return porttest.Say(fmt.Sprintf("This is the Go module %s, with %d entries at its top. It requires %d modules, %d of them directly.",
		mod.Module.Mod.Path, entries, len(mod.Require), direct))(ctx, req)
}
