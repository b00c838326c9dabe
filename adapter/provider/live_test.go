package provider_test

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/adapter/provider"
	"github.com/steward/steward/internal/modelapi/strict"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

var live = flag.String("live", "", "a `provider/name` to test with the key in the environment, at a cost of about 100,000 tokens")

func TestLive(t *testing.T) {
	if *live == "" {
		t.Skip("pass -live PROVIDER/NAME to ask a real model")
	}
	model, err := provider.Open(*live, provider.Config{})
	require.NoError(t, err)
	followTrail(t, model)
}

// The live test costs money, so this shows for nothing that a model can pass it.
func TestTheLiveTestOnLoopback(t *testing.T) {
	pointer := regexp.MustCompile(`The next page is (\w+)`)
	eachAPI(t, func(t *testing.T, api strict.API) {
		server := strict.Serve(t, strict.Config{Reply: func(req strict.Request) strict.Reply {
			next := "start"
			for _, b := range req.Blocks {
				if found := pointer.FindStringSubmatch(b.Text); found != nil {
					next = found[1]
				}
			}
			if req.NoCalls || strings.Contains(req.Blocks[len(req.Blocks)-1].Text, "This is the last page") {
				return strict.Reply{Text: "The next page is " + next}
			}
			return strict.Reply{Calls: []strict.Block{{Name: "page", Text: `{"name":"` + next + `"}`}}}
		}})
		followTrail(t, connect(t, api, server.URL, nil))
		assert.Empty(t, server.Tally().Refusals)
	})
}

// followTrail has a model follow a trail of pages that is longer than the window
// that it is given. That takes streaming, calls, reasoning, caching and compaction.
func followTrail(t *testing.T, model llm.Model) {
	const pages = 12
	names := []string{"start"}
	for range pages {
		names = append(names, rand.Text()[:8])
	}
	treasure := names[pages]
	trail := map[string]string{}
	for i, name := range names[:pages] {
		trail[name] = strings.Repeat(fmt.Sprintf("Line of filler on page %d, which says nothing at all.\n", i), 100) + "The next page is " + names[i+1]
	}
	trail[treasure] = "This is the last page."
	page := tool.Func(tool.Spec{Name: "page", Description: "Read a page by its name.", Risk: tool.Low},
		func(_ context.Context, in struct {
			Name string `json:"name"`
		}) (string, error) {
			return trail[in.Name], nil
		})

	var sink porttest.Sink
	s, err := steward.New(steward.Config{Stores: inmem.New(), Model: model, Tools: []tool.Tool{page}, Sink: &sink})
	require.NoError(t, err)
	run, err := s.Tasks.Run(t.Context(), task.Request{Definition: &task.Definition{
		Template: `Read the page "start", then each next page. Answer with the name of the last page.`,
		Allow:    []string{"page"}, Limits: task.Limits{Context: 12_000, Turns: 40},
	}})
	require.NoError(t, err)

	t.Logf("%s took %d turns and %+v", run.Model, run.Turns, run.Usage)
	assert.Contains(t, run.Output, treasure)
	assert.NotEmpty(t, sink.Events(task.NoticeDelta))
	assert.NotEmpty(t, sink.Events(task.NoticeCompacted))
	assert.Positive(t, run.Usage.CachedTokens, "the server reports no reads of its cache")
}
