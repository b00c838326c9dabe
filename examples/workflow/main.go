// Command workflow runs a WORKFLOW.md with a Go transform, and posts its result
// to a loopback server that it starts itself.
package main

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/storage/inmem"
)

//go:embed WORKFLOW.md
var files embed.FS

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Printf("server got %s\n", body)
	}))
	defer server.Close()

	tools, err := tool.NewRegistry(
		tool.Func(tool.Spec{Name: "disk_usage", Risk: tool.Low, ReadOnly: true, Idempotent: true}, measure),
		tool.Func(tool.Spec{Name: "post", Touches: tool.Touches{URLs: []string{"url"}}}, post),
	)
	if err != nil {
		return err
	}
	policy, err := permission.NewPolicy(
		permission.Rule{Effect: permission.Allow, Tool: "disk_usage"},
		permission.Rule{Effect: permission.Allow, Tool: "post", Pattern: server.URL + "/alerts", AllowHighRisk: true},
	)
	if err != nil {
		return err
	}
	stores := inmem.New() // With storage/sqlite, runs outlive the process.
	guard, err := permission.New(permission.Config{Tools: tools, Policy: policy, Stores: stores.Permission})
	if err != nil {
		return err
	}
	engine, err := workflow.New(workflow.Config{Stores: stores.Workflow, Guard: guard, Transforms: map[string]workflow.Transform{"full": full}})
	if err != nil {
		return err
	}
	done, err := engine.Run(ctx, workflow.Request{
		Source: workflow.Source{FS: files, Path: "WORKFLOW.md"},
		Inputs: map[string]any{"volumes": []string{"home", "logs"}, "url": server.URL + "/alerts"},
	})
	if err != nil {
		return err
	}
	fmt.Printf("%s: %s\n", done.Status, done.Result)
	return nil
}

type usage struct {
	Volume  string `json:"volume"`
	Percent int    `json:"percent,omitempty"`
}

// measure stands in for a look at the disks.
func measure(_ context.Context, in usage) (usage, error) {
	return usage{in.Volume, map[string]int{"home": 41, "logs": 97}[in.Volume]}, nil
}

func full(_ context.Context, s workflow.Scope) (any, error) {
	var all []usage
	err := s.Decode("$steps.measure", &all)
	names := []string{}
	for _, u := range all {
		if u.Percent >= 90 {
			names = append(names, u.Volume)
		}
	}
	return names, err
}

type message struct {
	URL  string         `json:"url"`
	Body map[string]any `json:"body"`
}

func post(ctx context.Context, m message) (string, error) {
	body, err := json.Marshal(m.Body)
	if err != nil {
		return "", err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, m.URL, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the server said %s", resp.Status)
	}
	return resp.Status, nil
}
