package web

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

const (
	testToken = "0123456789abcdef"
	markup    = `<img src=x onerror="document.title='ran'">`

	// Its runs ask to send a mail, and wait.
	mailTask = `{"title": "Weekly digest", "template": "Mail {{count}} headlines on {{topic}}.", "required_tools": ["send_mail"], "unattended": "wait",
		"inputs": {"type": "object", "properties": {"topic": {"type": "string", "description": "What the digest is about."},
			"count": {"type": "integer", "minimum": 1, "default": 5}, "tone": {"enum": ["plain", "warm"]}, "draft": {"type": "boolean"}}}}`
	standup = "---\nschema: routine/v1\nid: standup\ndescription: Post the stand-up.\nschedule: {kind: cron, cron: '0 9 * * *'}\ntarget: {tool: send_mail, inputs: {}}\n---\n"
)

// site is a handler under a prefix, on a loopback server.
type site struct {
	*steward.Steward
	t       *testing.T
	handler *Handler
	clock   *porttest.Clock
	url     string
	stores  storage.Stores
	served  map[string]bool // The operations that have succeeded.
}

// reply acts on the first word of the prompt's last line.
func reply(ctx context.Context, req llm.Request) (llm.Response, error) {
	prompt := req.Messages[0].Text()
	verb, rest, _ := strings.Cut(prompt[strings.LastIndex(prompt, "\n")+1:], " ")
	switch {
	case len(req.Messages) > 1:
		return porttest.Say("The digest is dealt with.")(ctx, req)
	case verb == "Mail":
		return porttest.CallTool("send_mail", `{"to":"team@example.com","subject":"This week in Go"}`)(ctx, req)
	case verb == "Fail":
		return llm.Response{}, refusal{message: rest}
	}
	return porttest.Say(rest)(ctx, req)
}

func newSite(t *testing.T, cfg Config, changes ...func(*steward.Config)) *site {
	t.Helper()
	s := &site{t: t, clock: porttest.NewClock(time.Date(2026, 3, 2, 6, 0, 0, 0, time.UTC)), served: map[string]bool{}, stores: inmem.New()}
	dir, err := filepath.Abs("/srv/site")
	require.NoError(t, err)
	wiring := steward.Config{
		Stores: s.stores, Group: "site", Clock: s.clock, Permission: permission.Config{Dir: dir}, Task: task.Config{Model: llm.ModelFunc(reply)},
		Tools:   []tool.Tool{tool.Func(tool.Spec{Name: "send_mail"}, func(context.Context, map[string]string) (string, error) { return markup, nil })},
		Routine: routine.Config{Workspaces: []routine.Workspace{{Dir: t.TempDir(), FS: fstest.MapFS{".routines/standup/ROUTINE.md": {Data: []byte(standup)}}}}},
	}
	for _, change := range changes {
		change(&wiring)
	}
	s.Steward, err = steward.New(wiring)
	require.NoError(t, err)
	if cfg.Steward, cfg.Clock = s.Steward, s.clock; cfg.Authenticate == nil {
		cfg.Token = testToken
	}
	s.handler, err = New(cfg)
	require.NoError(t, err)
	server := httptest.NewServer(http.StripPrefix("/ops/steward", s.handler))
	t.Cleanup(server.Close)
	t.Cleanup(s.handler.CloseStreams)
	s.url = server.URL + "/ops/steward"
	return s
}

func (s *site) tick() { require.NoError(s.t, s.Tick(s.t.Context())) }

// request bears the token, unless the headers, in pairs, replace it.
func (s *site) request(line, body string, headers ...string) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	require.NoError(s.t, err)
	r.Header.Set("Authorization", "Bearer "+testToken)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded") // As forms and curl send.
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

type response struct {
	header http.Header
	body   string
}

// do makes a request, and holds the response to a status and to the API's description.
func (s *site) do(want int, line, body string, headers ...string) response {
	s.t.Helper()
	r := s.request(line, body, headers...)
	resp, err := http.DefaultTransport.RoundTrip(r)
	require.NoError(s.t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	require.NoError(s.t, err)
	require.Equal(s.t, want, resp.StatusCode, "%s: %s", line, data)
	r.URL.Path, r.URL.RawPath = strings.TrimPrefix(r.URL.Path, "/ops/steward"), strings.TrimPrefix(r.URL.RawPath, "/ops/steward")
	_, pattern := s.handler.mux.Handler(r)
	s.checkResponse(pattern, want, data)
	return response{resp.Header, string(data)}
}

func as[T any](t *testing.T, r response) (v T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(r.body), &v))
	return v
}
