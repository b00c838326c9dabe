// Package strict plays the Messages, Responses and Chat Completions APIs on the
// loopback interface, and refuses what the real services refuse: unknown fields,
// unpaired calls, reasoning that is forged or bound to another conversation, and
// a request that overflows the window. It also keeps a prompt cache as they do.
//
// It shares no code with the adapters that it tests. The module in
// internal/sdkcheck holds it to the providers' own SDKs.
package strict

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// API is one of the protocols.
type API string

// The protocols.
const (
	Messages  API = "messages"
	Responses API = "responses"
	Chat      API = "chat"
)

// APIs lists them.
func APIs() []API { return []API{Messages, Responses, Chat} }

// Config describes the model behind a [Server].
type Config struct {
	Window   int  // In tokens; zero means 200,000.
	TextOnly bool // Whether it refuses images.
	// Reply answers a request that has passed every check. Calls do not overlap.
	Reply func(Request) Reply
}

// Request is what a client asked, in whichever API.
type Request struct {
	API       API
	Model     string
	System    string
	Tools     []Tool
	NoCalls   bool
	Stream    bool
	MaxTokens int
	Effort    string
	Blocks    []Block

	systemMark  bool
	reportUsage bool
}

// Tool is a tool on offer.
type Tool struct {
	Name, Description string
	Schema            string // Canonical JSON.

	mark bool
}

// Kind says what a [Block] is.
type Kind string

// The kinds of block.
const (
	User     Kind = "user"
	Text     Kind = "text" // The model's.
	Thinking Kind = "thinking"
	Call     Kind = "call"
	Result   Kind = "result"
)

// Block is one piece of a conversation.
type Block struct {
	Kind   Kind
	Text   string // For a call, its input as canonical JSON.
	ID     string // Of a call, or of the call that a result answers.
	Name   string // Of a call's tool.
	Failed bool
	Images int

	signature string
	mark      bool // Whether it asks to be cached up to here.
}

// Reply is what the model answers.
type Reply struct {
	Thinking string // Chat does not show it.
	Text     string
	Calls    []Block // Only Name and Text are read.
	CutOff   bool    // It ends at the output limit.
	Fault    Fault
	// Stalled is called when a reply with the fault [Stall] falls silent. It may be nil.
	Stalled func()
}

// Fault is a way in which a streamed reply goes wrong after its first pieces.
type Fault int

// The faults.
const (
	Overload Fault = iota + 1 // An error event follows.
	Hangup                    // The stream ends.
	Stall                     // Nothing follows, until the client leaves.
)

// Tally is what a [Server] has seen.
type Tally struct {
	Requests  []Request // Those that it answered.
	Refusals  []string  // Why it refused the others, overflows aside.
	Overflows int
	Input     int // Tokens of the answered requests,
	Cached    int // and those of them that were read from the cache.
}

// Server serves all three APIs.
type Server struct {
	URL string // With no path.

	cfg   Config
	mu    sync.Mutex
	tally Tally
	cache map[string]bool
	calls int
}

// Serve starts a server that lasts as long as the test.
func Serve(t testing.TB, cfg Config) *Server {
	cfg.Window = cmp.Or(cfg.Window, 200_000)
	s := &Server{cfg: cfg, cache: map[string]bool{}}

	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.handler(messages{}))
	mux.Handle("POST /v1/responses", s.handler(responses{}))
	mux.Handle("POST /v1/chat/completions", s.handler(chat{}))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Tally returns what has been seen so far.
func (s *Server) Tally() Tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	tally := s.tally
	tally.Requests = slices.Clone(tally.Requests)
	tally.Refusals = slices.Clone(tally.Refusals)
	return tally
}

// dialect is one API's way to say things.
type dialect interface {
	read(h http.Header, body []byte) (Request, error)
	refuse(w http.ResponseWriter, req Request, r *refusal)
	overflow(tokens, window int) *refusal
	whole(a answer) object
	// events returns a stream, and the event that reports an overload.
	events(a answer) (stream []object, overload object)
}

type object = map[string]any

// refusal is an answer of 400.
type refusal struct{ message, code, param string }

func (r *refusal) Error() string { return r.message }

func refuse(param, format string, args ...any) error {
	return &refusal{message: fmt.Sprintf(format, args...), param: param}
}

// answer is a reply with what the server adds to it.
type answer struct {
	Reply
	req       Request
	id        string
	signature string
	usage     usage
}

func (s *Server) handler(d dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The client has gone.
		}
		a, refused := s.answer(d, r.Header, body)
		switch {
		case refused != nil:
			d.refuse(w, a.req, refused)
		case a.req.Stream:
			stream(w, r, d, a)
		default:
			writeJSON(w, http.StatusOK, d.whole(a))
		}
	}
}

func (s *Server) answer(d dialect, h http.Header, body []byte) (answer, *refusal) {
	s.mu.Lock()
	defer s.mu.Unlock()

	req, err := d.read(h, body)
	if err == nil {
		err = s.check(req)
	}
	a := answer{req: req}
	if err != nil {
		s.tally.Refusals = append(s.tally.Refusals, err.Error())
		return a, asRefusal(err)
	}
	if tokens := req.Tokens(); tokens > s.cfg.Window {
		s.tally.Overflows++
		return a, d.overflow(tokens, s.cfg.Window)
	}

	a.Reply = s.cfg.Reply(req)
	a.Calls = slices.Clone(a.Calls)
	for i := range a.Calls {
		s.calls++
		a.Calls[i].ID = fmt.Sprintf("call_%06d", s.calls)
	}
	a.id = fmt.Sprintf("%06d", len(s.tally.Requests)+1)
	a.signature = req.sign(a.Thinking)
	a.usage = s.bill(req, a.Reply)

	s.tally.Requests = append(s.tally.Requests, req)
	s.tally.Input += a.usage.input
	s.tally.Cached += a.usage.cached
	return a, nil
}

func stream(w http.ResponseWriter, r *http.Request, d dialect, a answer) {
	events, overload := d.events(a)
	if a.Fault != 0 {
		events = events[:len(events)/2]
	}
	if a.Fault == Overload {
		events = append(events, overload)
	}
	writeEvents(w, events)

	switch {
	case a.Fault == Stall:
		if a.Stalled != nil {
			a.Stalled()
		}
		<-r.Context().Done()
	case a.Fault == 0 && a.req.API == Chat:
		_, _ = io.WriteString(w, "data: [DONE]\n\n") // A client may hang up.
	}
}

func writeEvents(w http.ResponseWriter, events []object) {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	for _, e := range events {
		if name, ok := e["type"].(string); ok {
			fmt.Fprintf(w, "event: %s\n", name) //nolint:gosec // It is no web page.
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(e))
	}
	_ = http.NewResponseController(w).Flush() // A client may hang up.
}

func writeJSON(w http.ResponseWriter, status int, v object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, encode(v)) // A client may hang up.
}

func encode(v any) string {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err)
	}
	return string(bytes.TrimSpace(buf.Bytes()))
}

// pieces cuts text as a stream does.
func pieces(text string) (all []string) {
	for piece := range slices.Chunk([]rune(text), 7) {
		all = append(all, string(piece))
	}
	return all
}
