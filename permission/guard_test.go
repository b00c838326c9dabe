package permission_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage/inmem"
)

// host is stub tools and stores, over which each guard stands for one process.
type host struct {
	permission.Config
	t     *testing.T
	tools *porttest.Tools
	clock *porttest.Clock
	sink  *porttest.Sink
}

func newHost(t *testing.T, lines ...string) *host {
	h := &host{t: t, tools: &porttest.Tools{}, sink: &porttest.Sink{}, clock: porttest.NewClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))}
	for _, spec := range allTools {
		h.tools.Stub(spec, "done")
	}
	h.Config = permission.Config{Tools: h.tools, Policy: policy(t, lines...), Dir: "/repo", Stores: inmem.New().Permission, Clock: h.clock, Sink: h.sink}
	return h
}

func (h *host) guard() *permission.Guard {
	g, err := permission.New(h.Config)
	require.NoError(h.t, err)
	return g
}

func (h *host) open(c permission.Caller) *permission.Session {
	s, err := h.guard().Open(c)
	require.NoError(h.t, err)
	return s
}

func denial(t *testing.T, err error) permission.Decision {
	t.Helper()
	var denied *permission.DeniedError
	require.ErrorAs(t, err, &denied)
	assert.Equal(t, deny, denied.Decision.Verdict)
	return denied.Decision
}

func (want verdicts) in(t *testing.T, s *permission.Session, spec tool.Spec) {
	t.Helper()
	want.check(t, func(value string) permission.Decision {
		d, err := s.Check(t.Context(), callOf(spec, value))
		require.NoError(t, err)
		return d
	})
}

func names(t *testing.T, d tool.Dispatcher) (all []string) {
	specs, err := d.Tools(t.Context())
	require.NoError(t, err)
	for _, spec := range specs {
		all = append(all, spec.Name)
	}
	return all
}

func TestOnlyAllowedCallsReachTools(t *testing.T) {
	h := newHost(t, "allow read_file(docs/**)", "deny shell(git push *)")
	s, ctx := h.open(permission.Caller{Principal: "routine:a", RunID: "r", Scope: "s"}), t.Context()

	call := callOf(readTool, "docs/a")
	call.ID, call.Dir, call.Principal = "c", "/elsewhere", "admin"
	permit, err := s.Authorize(ctx, call)
	require.NoError(t, err)
	assert.Equal(t, readTool, permit.Spec())
	copy(call.Input, `{"path":"secret"}`)
	result, err := permit.Dispatch(ctx)
	require.NoError(t, err)
	assert.Equal(t, "done", result.Content)
	_, err = permit.Dispatch(ctx)
	assert.ErrorContains(t, err, "has been used")

	_, err = s.Dispatch(ctx, callOf(shellTool, "TOKEN=hunter2 git push"))
	assert.Equal(t, "shell(git push *)", denial(t, err).Rule)
	_, err = s.Dispatch(ctx, callOf(shellTool, "make"))
	assert.Contains(t, denial(t, err).Reason, "nobody is there")
	_, err = s.Dispatch(ctx, tool.Call{Name: "missing"})
	assert.ErrorIs(t, err, tool.ErrUnknown)
	for _, input := range []string{`{"path":"docs/a","limit":"x"}`, `{"path":"docs/a","Path":"b"}`, `{`} {
		_, err = s.Dispatch(ctx, tool.Call{Name: "read_file", Input: json.RawMessage(input)})
		assert.ErrorAs(t, err, new(*invalid.Error), input)
	}
	assert.Equal(t, []tool.Call{{
		ID: "c", Name: "read_file", Input: json.RawMessage(`{"path":"docs/a"}`), Dir: h.guard().Dir(), Principal: "routine:a", RunID: "r", Scope: "s",
	}}, h.tools.Calls())

	log, err := h.guard().ListDecisions(ctx, permission.DecisionQuery{RunID: "r"})
	require.NoError(t, err)
	require.Len(t, log.Items, 3)
	assert.JSONEq(t, `{"command":"TOKEN=[redacted] git push"}`, log.Items[1].Input)
	assert.Equal(t, "read_file(docs/**)", log.Items[2].Rule)
	assert.Len(t, h.sink.Events(permission.NoticeDecided), 3)

	require.NoError(t, h.guard().Forget(ctx, "s"))
	log, err = h.guard().ListDecisions(ctx, permission.DecisionQuery{})
	require.NoError(t, err)
	assert.Empty(t, log.Items)
}

func TestGrants(t *testing.T) {
	h := newHost(t, "ask shell(make deploy)", "deny shell(make clean)", "allow list_dir", "allow memory_save", "deny web_fetch")
	s := h.open(permission.Caller{Grants: &permission.Grants{
		Dir: "work", Allow: []string{"shell(make *)", "shell(cat *)", "shell(cd *)", "shell(rm *)", "write_file", "web_fetch"}, Tools: []string{"list_dir"},
	}})
	assert.Equal(t, []string{"shell", "write_file", "list_dir"}, names(t, s))
	verdicts{
		allow: {"make test > log", "cat a /repo/work/b *.go", "cd sub && make"},
		ask:   {"make deploy", "rm -rf x", "cat ../go.mod", "cat $f", "cat */../../x", "cd .. && make", "make > /tmp/log", "ls"},
		deny:  {"make clean"},
	}.in(t, s, shellTool)
	verdicts{allow: {"a/b"}, ask: {"../a", "/repo/work-old/a", ".routines/x"}}.in(t, s, writeTool)
	verdicts{allow: {"/"}}.in(t, s, listTool)
	verdicts{deny: {"x"}}.in(t, s, plainTool)
	verdicts{ask: {"make test"}}.in(t, h.open(permission.Caller{}), shellTool)
	assert.Empty(t, names(t, h.open(permission.Caller{Grants: &permission.Grants{}})))

	assert.NotContains(t, names(t, newHost(t, "deny shell(*)").guard()), "shell")

	permit, err := s.Authorize(t.Context(), callOf(shellTool, "make"))
	require.NoError(t, err)
	s.Close()
	_, err = permit.Dispatch(t.Context())
	denial(t, err)
	_, err = s.Dispatch(t.Context(), callOf(listTool, "."))
	denial(t, err)
	assert.Empty(t, h.tools.Calls())

	bad := permission.Grants{Allow: []string{"shell", "shell(a; b)"}, Tools: []string{"a(b)"}, Within: &permission.Grants{Allow: []string{""}}}
	assert.Equal(t, []string{"allow[1]", "tools[0]", "within.allow[0]"}, fieldsOf(t, bad.Validate()))
	loop := &permission.Grants{}
	loop.Within = loop
	assert.ErrorContains(t, loop.Validate(), "limit of")
	_, err = h.guard().Open(permission.Caller{Unattended: "allow"})
	assert.Equal(t, []string{"unattended"}, fieldsOf(t, err))
}

func TestGrantsAreConfinedThroughLinks(t *testing.T) {
	h := newHost(t)
	h.Resolver = links{to: map[string]string{"/repo/out": "/srv/site"}}
	s := h.open(permission.Caller{Grants: &permission.Grants{Allow: []string{"shell(git *)", "shell(cd *)", "shell(ls *)", "command_execute"}}})
	verdicts{
		allow: {"git -C sub/.. status", "cd /repo/sub && ls .."},
		ask:   {"git -C out/.. status", "cd out && ls", "ls out/*", "ls $d", "cd ~ && ls"},
	}.in(t, s, shellTool)
	d, err := s.Check(t.Context(), tool.Call{Name: "command_execute", Input: json.RawMessage(`{"command":"make","cwd":"out/.."}`)})
	require.NoError(t, err)
	assert.Contains(t, d.Reason, "only inside its directory")
}

func TestAChildGetsAtMostWhatItsCreatorHad(t *testing.T) {
	h := newHost(t)
	var creator *permission.Grants
	h.tools.Handle(plainTool, func(ctx context.Context, _ tool.Call) (tool.Result, error) {
		creator = permission.GrantsFrom(ctx)
		return tool.Result{}, nil
	})
	parent := h.open(permission.Caller{Grants: &permission.Grants{Dir: "a", Allow: []string{"memory_save", "shell(git log *)", "write_file(out/**)"}}})
	_, err := parent.Dispatch(t.Context(), callOf(plainTool, "x"))
	require.NoError(t, err)
	parent.Close()
	assert.Nil(t, permission.GrantsFrom(t.Context()))

	stored, err := json.Marshal(permission.Grants{Allow: []string{"shell", "write_file", "read_file"}, Within: creator})
	require.NoError(t, err)
	var grants permission.Grants
	require.NoError(t, json.Unmarshal(stored, &grants))
	child := h.open(permission.Caller{Grants: &grants})
	assert.Equal(t, []string{"shell", "write_file"}, names(t, child))
	verdicts{allow: {"a/out/x"}, ask: {"out/x", "a/x"}}.in(t, child, writeTool)

	grants.Dir = "a"
	verdicts{allow: {"git log -1"}, ask: {"make"}}.in(t, h.open(permission.Caller{Grants: &grants}), shellTool)
}

func TestAToolCannotRaiseItsOwnRights(t *testing.T) {
	h := newHost(t, "allow read_file")
	g := h.guard()
	h.tools.Handle(plainTool, func(ctx context.Context, _ tool.Call) (tool.Result, error) {
		_, err := g.Dispatch(ctx, callOf(readTool, "a"))
		assert.Contains(t, denial(t, err).Reason, "not declared")
		_, err = g.SaveRules(ctx, "me", rules(t, "allow shell")...)
		denial(t, err)
		denial(t, g.DeleteRule(ctx, "rule_x"))
		_, err = g.Answer(ctx, "apr_x", permission.Answer{Allow: true})
		denial(t, err)
		panic("boom")
	})
	s, err := g.Open(permission.Caller{Grants: &permission.Grants{Allow: []string{"memory_save"}}})
	require.NoError(t, err)
	_, err = s.Dispatch(t.Context(), callOf(plainTool, "x"))
	assert.ErrorContains(t, err, "panicked: boom")
}

func TestRedirectsAreNewCalls(t *testing.T) {
	h := newHost(t, "allow web_fetch(*.example.com)")
	h.tools.Handle(fetchTool, func(ctx context.Context, _ tool.Call) (tool.Result, error) {
		assert.NoError(t, permission.Redirect(ctx, "https://b.example.com"))
		return tool.Result{}, permission.Redirect(ctx, "https://example.org")
	})
	_, err := h.guard().Dispatch(t.Context(), callOf(fetchTool, "https://a.example.com"))
	assert.Equal(t, "https://example.org", denial(t, err).Part)
	assert.Error(t, permission.Redirect(t.Context(), "https://a.example.com"))
}

func TestSavedRulesHoldInEveryProcess(t *testing.T) {
	h := newHost(t, "allow shell")
	a, b, ctx := h.guard(), h.open(permission.Caller{}), t.Context()
	verdicts{allow: {"make"}}.in(t, b, shellTool)
	saved, err := a.SaveRules(ctx, "me", rules(t, "deny shell(make)", "deny shell(make)", "deny list_dir")...)
	require.NoError(t, err)
	verdicts{deny: {"make"}}.in(t, b, shellTool)
	assert.NotContains(t, names(t, b), "list_dir")
	require.NoError(t, a.DeleteRule(ctx, saved[0].ID))
	verdicts{allow: {"make"}}.in(t, b, shellTool)

	_, err = a.SaveRules(ctx, "me", permission.Rule{Effect: allow, Tool: "x"}, permission.Rule{})
	require.Error(t, err)
	left, err := a.ListRules(ctx)
	require.NoError(t, err)
	assert.Equal(t, saved[2:], left)
}

var errBroken = errors.New("broken")

type brokenLog struct{ permission.DecisionLog }

func (brokenLog) Append(context.Context, permission.Record) error { return errBroken }

type brokenRules struct{ permission.RuleStore }

func (brokenRules) Revision(context.Context) (int64, error) { return 0, errBroken }

func TestErrorsNeverAllow(t *testing.T) {
	for name, breakIt := range map[string]func(*host){
		"log":   func(h *host) { h.Stores.Decisions = brokenLog{} },
		"rules": func(h *host) { h.Stores.Rules = brokenRules{} },
		"approver": func(h *host) {
			h.Policy = nil
			h.Approver = permission.ApproverFunc(func(context.Context, permission.Approval) (permission.Answer, error) {
				return permission.Answer{Allow: true}, errBroken
			})
		},
	} {
		h := newHost(t, "allow shell")
		breakIt(h)
		_, err := h.guard().Dispatch(t.Context(), callOf(shellTool, "ls"))
		assert.ErrorIs(t, err, errBroken, name)
		assert.Empty(t, h.tools.Calls(), name)
	}
}

func TestUnknownToolsAreWarnedOfOnce(t *testing.T) {
	var log bytes.Buffer
	h := newHost(t, "allow later")
	h.Logger = slog.New(slog.NewTextHandler(&log, nil))
	g := h.guard()
	verdicts{allow: {"later"}, ask: {"other"}}.check(t, func(name string) permission.Decision {
		d, err := g.Check(t.Context(), tool.Call{Name: name})
		require.NoError(t, err)
		return d
	})
	assert.Equal(t, 1, strings.Count(log.String(), "no tool named"))
}
