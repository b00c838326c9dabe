// Package apitest plays a model provider on the loopback interface.
package apitest

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture"
	"github.com/steward/steward/port/llm"
)

// Reply is one answer of a [Server].
type Reply struct {
	Status int // Zero means 200.
	Header http.Header
	Body   string
}

// Stream returns a reply that sends each event's data, with the line ends and
// comments that some servers use.
func Stream(events ...string) Reply {
	var body strings.Builder
	for _, event := range events {
		body.WriteString(": working\r\n\r\ndata: " + event + "\r\n\r\n")
	}
	return Reply{Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: body.String()}
}

// Request is what a [Server] received.
type Request struct {
	URI    string
	Header http.Header
	Fields map[string]json.RawMessage
}

// Server answers with its replies in order, and then repeats the last.
type Server struct {
	URL string

	mu       sync.Mutex
	requests []Request
}

// Serve starts a server that lasts as long as the test.
func Serve(t testing.TB, replies ...Reply) *Server {
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := Request{URI: r.RequestURI, Header: r.Header}
		if err := json.NewDecoder(r.Body).Decode(&got.Fields); err != nil || r.Method != http.MethodPost {
			t.Errorf("got a %s that is not a post of JSON: %v", r.Method, err)
		}
		s.mu.Lock()
		reply := replies[min(len(s.requests), len(replies)-1)]
		s.requests = append(s.requests, got)
		s.mu.Unlock()
		maps.Copy(w.Header(), reply.Header)
		w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
		_, _ = io.WriteString(w, reply.Body) // A client may hang up.
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Requests returns what has been received so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Exchange is a recorded request and its reply.
type Exchange struct {
	Path     string
	Request  map[string]json.RawMessage
	Status   int
	Response json.RawMessage
}

// Recording reads a recorded conversation, and serves its replies.
func Recording(t testing.TB, name string) ([]Exchange, *Server) {
	t.Helper()
	data, err := os.ReadFile(fixture.Shared(t, "data/llm/"+name+".json"))
	require.NoError(t, err)
	var exchanges []Exchange
	require.NoError(t, json.Unmarshal(data, &exchanges))
	var replies []Reply
	for _, e := range exchanges {
		replies = append(replies, Reply{Status: e.Status, Body: string(e.Response)})
	}
	return exchanges, Serve(t, replies...)
}

// Converse runs a tool loop in which each tool has a fixed result, and the
// conversation is stored and loaded between turns. It returns the last reply
// with the usage of all.
func Converse(t testing.TB, m llm.Model, req llm.Request, results map[string]string) llm.Response {
	t.Helper()
	var usage llm.Usage
	for range 5 {
		resp, err := m.Generate(t.Context(), req)
		require.NoError(t, err)
		usage = usage.Add(resp.Usage)
		if resp.Stop != llm.StopTools {
			resp.Usage = usage
			return resp
		}
		req.Messages = append(req.Messages, resp.Message)
		for _, c := range resp.Message.Calls() {
			result := &llm.ToolResult{CallID: c.ID, Content: results[c.Name]}
			req.Messages = append(req.Messages, llm.Message{Role: llm.RoleTool, Parts: []llm.Part{{Result: result}}})
		}
		req.Messages = Decode[[]llm.Message](t, Encode(t, req.Messages))
	}
	t.Fatal("the model never finished")
	return llm.Response{}
}

// Encode returns v as JSON.
func Encode(t testing.TB, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	require.NoError(t, err)
	return string(data)
}

// Decode reads JSON. No data gives the zero value.
func Decode[T any, D ~string | ~[]byte](t testing.TB, data D) (v T) {
	t.Helper()
	if len(data) > 0 {
		require.NoError(t, json.Unmarshal([]byte(data), &v))
	}
	return v
}
