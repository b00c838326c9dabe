package provider_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/anthropic"
	"github.com/steward/steward/adapter/openai"
	"github.com/steward/steward/internal/modelapi/apitest"
	"github.com/steward/steward/internal/modelapi/strict"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
)

// hasty is a clock on which a wait to retry is over at once.
type hasty struct{ *porttest.Clock }

func (c hasty) AfterFunc(d time.Duration, f func()) func() bool {
	if d > time.Minute {
		return c.Clock.AfterFunc(d, f)
	}
	f()
	return func() bool { return false }
}

func connect(t *testing.T, api strict.API, url string, c clock.Clock) (model llm.Streamer) {
	t.Helper()
	var err error
	if api == strict.Messages {
		model, err = anthropic.New(anthropic.Config{Model: "claude-sonnet-5-6", BaseURL: url, Clock: c})
	} else {
		model, err = openai.New(openai.Config{Model: "gpt-5.5", BaseURL: url, API: openai.API(api), Clock: c})
	}
	require.NoError(t, err)
	return model
}

func eachAPI(t *testing.T, test func(*testing.T, strict.API)) {
	for _, api := range strict.APIs() {
		t.Run(string(api), func(t *testing.T) { test(t, api) })
	}
}

func opening() llm.Request {
	return llm.Request{
		System:   strings.Repeat("Be brief. ", 500),
		Messages: []llm.Message{llm.User("Look around.")},
		Tools:    []llm.Tool{{Name: "files.read", Schema: json.RawMessage(`{"properties":{"path":{"type":"string"}}}`)}},
	}
}

// looking calls the first tool n times in each reply.
func looking(n int) func(strict.Request) strict.Reply {
	return func(req strict.Request) strict.Reply {
		call := strict.Block{Name: req.Tools[0].Name, Text: `{"path": "naïve <b>.txt"}`}
		return strict.Reply{Thinking: "Where to begin?", Text: "Reading the files.", Calls: slices.Repeat([]strict.Block{call}, n)}
	}
}

// turn asks once and answers each call. The conversation is stored and loaded on the way.
func turn(t *testing.T, model llm.Model, req *llm.Request, images ...llm.Image) llm.Response {
	t.Helper()
	resp, err := model.Generate(t.Context(), *req)
	require.NoError(t, err)

	req.Messages = append(req.Messages, resp.Message)
	for _, call := range resp.Message.Calls() {
		result := &llm.ToolResult{CallID: call.ID, Content: "It says hello.", Images: images}
		req.Messages = append(req.Messages, llm.Message{Role: llm.RoleTool, Parts: []llm.Part{{Result: result}}})
	}
	req.Messages = apitest.Decode[[]llm.Message](t, apitest.Encode(t, req.Messages))
	return resp
}

func TestEachRequestReadsTheLastFromTheCache(t *testing.T) {
	eachAPI(t, func(t *testing.T, api strict.API) {
		server := strict.Serve(t, strict.Config{Reply: looking(25)}) // More blocks than a server looks back.
		model := connect(t, api, server.URL, nil)
		req := opening()

		before := 0
		for range 4 {
			resp := turn(t, model, &req)
			assert.Equal(t, llm.StopTools, resp.Stop)
			assert.Equal(t, "files.read", resp.Message.Calls()[24].Name)
			assert.JSONEq(t, `{"path":"naïve <b>.txt"}`, string(resp.Message.Calls()[24].Input))
			assert.Equal(t, before, resp.Usage.CachedTokens)
			assert.Equal(t, resp.Usage.InputTokens-before, resp.Usage.CacheWriteTokens)
			assert.Positive(t, resp.Usage.ReasoningTokens)
			before = resp.Usage.InputTokens
		}

		tally := server.Tally()
		assert.Empty(t, tally.Refusals)
		assert.True(t, tally.Requests[0].Stream)
		kept := slices.ContainsFunc(tally.Requests[3].Blocks, func(b strict.Block) bool { return b.Kind == strict.Thinking })
		assert.Equal(t, api != strict.Chat, kept, "reasoning goes back")
	})
}

func TestAStreamThatBreaksStartsAgain(t *testing.T) {
	const text = "A reply that comes in several pieces, so that some of them arrive before the fault does."
	eachAPI(t, func(t *testing.T, api strict.API) {
		faults := []strict.Fault{strict.Overload, strict.Hangup, strict.Stall, 0}
		stalled := make(chan struct{})
		server := strict.Serve(t, strict.Config{Reply: func(strict.Request) strict.Reply {
			fault := faults[0]
			faults = faults[1:]
			return strict.Reply{Text: text, Fault: fault, Stalled: func() { close(stalled) }}
		}})

		// Time passes only while the stream is silent, after its first pieces.
		c := hasty{porttest.NewClock(time.Now())}
		heard := make(chan struct{})
		restarted := make(chan struct{})
		go func() {
			<-stalled
			<-heard
			for {
				select {
				case <-restarted:
					return
				case <-time.After(time.Millisecond):
					c.Advance(time.Minute)
				}
			}
		}()

		var shown string
		restarts := 0
		resp, err := connect(t, api, server.URL, c).Stream(t.Context(), opening(), func(d llm.Delta) {
			if restarts == 2 && shown == "" && d.Kind == llm.DeltaText {
				close(heard)
			}
			shown += d.Text
			if d.Kind == llm.DeltaRestart {
				shown = ""
				restarts++
				if restarts == 3 {
					restarted <- struct{}{}
				}
			}
		})
		require.NoError(t, err)
		assert.Equal(t, text, resp.Message.Text())
		assert.Equal(t, text, shown)
		assert.Equal(t, 3, restarts)
	})
}

func TestDeltasNameTheToolAsTheHostDoes(t *testing.T) {
	eachAPI(t, func(t *testing.T, api strict.API) {
		server := strict.Serve(t, strict.Config{Reply: looking(1)})
		seen := map[llm.DeltaKind]string{}
		_, err := connect(t, api, server.URL, nil).Stream(t.Context(), opening(), func(d llm.Delta) { seen[d.Kind] += d.Text })
		require.NoError(t, err)

		want := map[llm.DeltaKind]string{llm.DeltaReasoning: "Where to begin?", llm.DeltaText: "Reading the files.", llm.DeltaCall: "files.read"}
		if api == strict.Chat {
			delete(want, llm.DeltaReasoning)
		}
		assert.Equal(t, want, seen)
	})
}

func TestOverflowAndCutOff(t *testing.T) {
	eachAPI(t, func(t *testing.T, api strict.API) {
		server := strict.Serve(t, strict.Config{Window: 2000, Reply: func(strict.Request) strict.Reply { return strict.Reply{Text: "Well", CutOff: true} }})
		model := connect(t, api, server.URL, nil)
		req := opening()
		req.NoCalls = true
		assert.Equal(t, llm.StopLength, turn(t, model, &req).Stop)
		assert.True(t, server.Tally().Requests[0].NoCalls)

		req.Messages = append(req.Messages, llm.User(req.System))
		_, err := model.Generate(t.Context(), req)
		overflow, ok := errors.AsType[*llm.OverflowError](err)
		require.True(t, ok, err)
		assert.Equal(t, map[strict.API]int{strict.Messages: 2000, strict.Chat: 2000}[api], overflow.Window)
		assert.Equal(t, 1, server.Tally().Overflows)
	})
}

func TestAChangedPrefixCostsOneRefusal(t *testing.T) {
	server := strict.Serve(t, strict.Config{Reply: looking(1)})
	req := opening()
	turn(t, connect(t, strict.Messages, server.URL, nil), &req)

	req.System += "It is now tomorrow."
	for range 3 {
		turn(t, connect(t, strict.Messages, server.URL, nil), &req) // As another process would.
	}

	tally := server.Tally()
	require.Len(t, tally.Refusals, 1)
	assert.Contains(t, tally.Refusals[0], "bound to a different conversation")
	thoughts := slices.DeleteFunc(tally.Requests[3].Blocks, func(b strict.Block) bool { return b.Kind != strict.Thinking })
	assert.Len(t, thoughts, 2, "what was thought since is kept")
}

func TestForeignEncryptedReasoningIsDropped(t *testing.T) {
	server := strict.Serve(t, strict.Config{Reply: looking(1)})
	model := connect(t, strict.Responses, server.URL, nil)
	req := opening()
	turn(t, model, &req)

	req.Messages = apitest.Decode[[]llm.Message](t, strings.ReplaceAll(apitest.Encode(t, req.Messages), "gAAAA", "other"))
	turn(t, model, &req)
	turn(t, model, &req)
	assert.Len(t, server.Tally().Refusals, 1)
}

func TestAConversationMovesBetweenAPIs(t *testing.T) {
	server := strict.Serve(t, strict.Config{Reply: looking(2)})
	req := opening()
	for _, api := range []strict.API{strict.Messages, strict.Responses, strict.Chat, strict.Responses, strict.Messages, strict.Chat} {
		turn(t, connect(t, api, server.URL, nil), &req)
	}
	assert.Empty(t, server.Tally().Refusals)
}

func TestImagesReachModelsThatTakeThem(t *testing.T) {
	picture := llm.Image{MediaType: "image/png", Data: []byte("\x89PNG")}
	eachAPI(t, func(t *testing.T, api strict.API) {
		for textOnly, want := range map[bool]struct{ images, refusals int }{false: {2, 0}, true: {0, 1}} {
			server := strict.Serve(t, strict.Config{TextOnly: textOnly, Reply: looking(2)})
			model := connect(t, api, server.URL, nil)
			req := opening()
			turn(t, model, &req, picture)
			turn(t, model, &req)
			turn(t, model, &req)

			images := 0
			for _, b := range server.Tally().Requests[2].Blocks {
				images += b.Images
			}
			assert.Equal(t, want.images, images)
			assert.Len(t, server.Tally().Refusals, want.refusals)
		}
	})
}
