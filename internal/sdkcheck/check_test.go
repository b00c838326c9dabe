package sdkcheck

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture"
	"github.com/steward/steward/internal/modelapi/strict"
	"github.com/steward/steward/port/llm"
)

func TestMain(m *testing.M) {
	fixture.ClearProviders() // The SDKs read their variables.
	os.Exit(m.Run())
}

// The conversation: two calls, their results with an image, and an answer for which calls are forbidden.
const (
	prompt      = "What do a.txt and b.png show?"
	toolName    = "read"
	description = "Reads a file."
	schema      = `{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`
	resultText  = "It says <hello> & “goodbye”."
	maxTokens   = 2000
)

var (
	system = strings.Repeat("Be brief. ", 500) // Long enough to be cached.
	image  = llm.Image{MediaType: "image/png", Data: []byte("\x89PNG")}
)

func script(req strict.Request) strict.Reply {
	if req.NoCalls {
		return strict.Reply{Text: "Both show a greeting, naïvely."}
	}
	return strict.Reply{Thinking: "I should read both.", Text: "Reading them.", Calls: []strict.Block{
		{Name: toolName, Text: `{"path":"a.txt"}`}, {Name: toolName, Text: `{"path":"b.png"}`},
	}}
}

// heard is what a client made of a reply.
type heard struct {
	Text  string
	Calls []string // Each its id, name and input.
	Usage llm.Usage
}

func (h *heard) call(id, name, input string) { h.Calls = append(h.Calls, id+" "+name+" "+input) }

// party is one API with its two clients.
type party struct {
	// sdk has the conversation through the SDK, streamed or not.
	sdk     func(url string, stream bool) ([]heard, error)
	adapter func(url string, client *http.Client) (llm.Model, error)
	// retype passes a request through the SDK's type for it.
	retype func(body []byte) ([]byte, error)
}

func retype[T any](body []byte) ([]byte, error) {
	var params T
	if err := json.Unmarshal(body, &params); err != nil {
		return nil, err
	}
	return json.Marshal(params)
}

// tap keeps the bodies of the requests that pass it.
type tap struct{ bodies [][]byte }

func (t *tap) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	t.bodies = append(t.bodies, body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return http.DefaultTransport.RoundTrip(r)
}

func converse(t *testing.T, model llm.Model) ([]heard, error) {
	req := llm.Request{
		System: system, Messages: []llm.Message{llm.User(prompt)}, MaxTokens: maxTokens,
		Tools: []llm.Tool{{Name: toolName, Description: description, Schema: json.RawMessage(schema)}},
	}
	var all []heard
	for range 2 {
		resp, err := model.Generate(t.Context(), req)
		if err != nil {
			return nil, err
		}

		h := heard{Text: resp.Message.Text(), Usage: resp.Usage}
		results := llm.Message{Role: llm.RoleTool}
		for i, c := range resp.Message.Calls() {
			h.call(c.ID, c.Name, string(c.Input))
			result := &llm.ToolResult{CallID: c.ID, Content: resultText}
			if i == 1 {
				result.Images = []llm.Image{image}
			}
			results.Parts = append(results.Parts, llm.Part{Result: result})
		}
		all = append(all, h)
		req.Messages = append(req.Messages, resp.Message, results)
		req.NoCalls = true
	}
	return all, nil
}

func (p party) check(t *testing.T) {
	ours := strict.Serve(t, strict.Config{Reply: script})
	var sent tap
	model, err := p.adapter(ours.URL, &http.Client{Transport: &sent})
	require.NoError(t, err)
	want, err := converse(t, model)
	require.NoError(t, err)
	require.Len(t, want[0].Calls, 2)
	require.Positive(t, want[1].Usage.CachedTokens)

	t.Run("both read the same replies, and send the same requests", func(t *testing.T) {
		for _, stream := range []bool{true, false} {
			theirs := strict.Serve(t, strict.Config{Reply: script})
			got, err := p.sdk(theirs.URL, stream)
			require.NoError(t, err)
			assert.Equal(t, want, got)
			if stream {
				assert.Equal(t, ours.Tally(), theirs.Tally())
			}
		}
	})

	t.Run("the SDK knows every field that the adapter sends", func(t *testing.T) {
		for _, body := range sent.bodies {
			retyped, err := p.retype(body)
			require.NoError(t, err)
			// The SDKs add this one as they send a request.
			assert.JSONEq(t, strings.Replace(string(body), `"stream":true,`, "", 1), string(retyped))
		}
	})

	t.Run("both see an overflow", func(t *testing.T) {
		small := strict.Serve(t, strict.Config{Window: 100, Reply: script})
		model, err := p.adapter(small.URL, nil)
		require.NoError(t, err)
		_, err = converse(t, model)
		overflow, ok := errors.AsType[*llm.OverflowError](err)
		require.True(t, ok, err)

		_, err = p.sdk(small.URL, true)
		require.Error(t, err)
		said := overflow.Detail[strings.LastIndex(overflow.Detail, ": ")+2:]
		assert.Contains(t, strings.ReplaceAll(err.Error(), `\u003e`, ">"), said)
	})

	t.Run("the SDK sees an error in mid-stream", func(t *testing.T) {
		overloaded := strict.Serve(t, strict.Config{Reply: func(req strict.Request) strict.Reply {
			reply := script(req)
			reply.Fault = strict.Overload
			return reply
		}})
		_, err := p.sdk(overloaded.URL, true)
		assert.ErrorContains(t, err, "verloaded")
	})
}
