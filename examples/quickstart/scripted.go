package main

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
)

// scripted stands in for a model. It goes by what the tools return, and by what
// memory has added to the prompt.
func scripted(ctx context.Context, req llm.Request) (llm.Response, error) {
	var results []llm.ToolResult
	for _, m := range req.Messages {
		results = append(results, m.Results()...)
	}
	prompt := req.Messages[0].Text()
	const lesson = "I may not save notes."
	switch {
	case len(results) == 0:
		return porttest.CallTool("read_file", `{"path":"go.mod"}`)(ctx, req)
	case len(results) == 1 && !strings.Contains(prompt, lesson):
		return porttest.CallTool("write_file", `{"path":"SURVEY.md","content":"Surveyed."}`)(ctx, req)
	}
	finding := "There is no go.mod here that I can read."
	if mod, err := modfile.ParseLax("go.mod", []byte(results[0].Content), nil); err == nil && mod.Module != nil {
		finding = fmt.Sprintf("%s requires %d modules.", mod.Module.Mod.Path, len(mod.Require))
	}
	if strings.Contains(prompt, finding) {
		finding = "No change since my last survey."
	}
	if len(results) > 1 && results[1].IsError {
		finding += " " + lesson
	}
	return porttest.Say(finding)(ctx, req)
}
