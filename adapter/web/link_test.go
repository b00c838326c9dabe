package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/notify"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage/inmem"
)

func TestALinkAnswersItsOneApprovalOnceUntilItExpires(t *testing.T) {
	ctx, clock := t.Context(), porttest.NewClock(time.Date(2026, 3, 2, 6, 0, 0, 0, time.UTC))
	var link string
	phone := notify.ChannelFunc(func(_ context.Context, m notify.Message) error {
		link = m.URL
		return nil
	})
	s, err := steward.New(steward.Config{
		Stores: inmem.New(), Clock: clock, Permission: permission.Config{Tools: new(porttest.Tools).Stub(tool.Spec{Name: "run"}, "")},
		Notify: notify.Config{Channels: map[string]notify.Channel{"phone": phone}, Alerts: []string{"phone"}, Private: []string{"phone"}, PublicURL: "http://example.com"},
	})
	require.NoError(t, err)
	handler, err := New(Config{Steward: s, Token: testToken, Clock: clock})
	require.NoError(t, err)

	ask := func(input string, approvers ...string) (id, _ string) {
		session, err := s.Guard.Open(permission.Caller{Principal: "task:t", RunID: input})
		require.NoError(t, err)
		_, err = session.Confirm(ctx, permission.Question{ID: "q", Subject: "run", Input: []byte(input), Approvers: approvers})
		var wait *permission.WaitError
		require.ErrorAs(t, err, &wait)
		require.NoError(t, s.Tick(ctx))
		return wait.Approval.ID, link
	}
	visit := func(want int, method, url, form string) string {
		t.Helper()
		r, w := httptest.NewRequestWithContext(ctx, method, url, strings.NewReader(form)), httptest.NewRecorder()
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		handler.ServeHTTP(w, r)
		assert.Equal(t, want, w.Code, "%s %s", method, url)
		assert.Empty(t, w.Header().Get("Set-Cookie"))
		return w.Body.String()
	}
	approval := func(id string) permission.Approval {
		a, err := s.Guard.GetApproval(ctx, id)
		require.NoError(t, err)
		return a
	}

	first, firstLink := ask(`{"line":"TOKEN=abc123 make deploy"}`)
	second, secondLink := ask(`{"line":"TOKEN=$(reboot) make"}`)
	page := visit(http.StatusOK, http.MethodGet, firstLink+"&answer=allow", "")
	assert.Contains(t, page, "make deploy")
	assert.NotContains(t, page, "abc123")
	assert.Contains(t, visit(http.StatusOK, http.MethodGet, secondLink, ""), "$(reboot)")

	visit(http.StatusNotFound, http.MethodPost, firstLink+"x", "answer=allow")
	visit(http.StatusBadRequest, http.MethodPost, firstLink, "answer=always")
	visit(http.StatusUnauthorized, http.MethodPost, strings.Replace(firstLink, "/link", "/answer", 1), "answer=allow&id="+first)
	assert.Equal(t, permission.ApprovalPending, approval(first).Status)

	assert.Contains(t, visit(http.StatusOK, http.MethodPost, firstLink, "answer=deny&id="+second), "The call is denied")
	assert.Equal(t, "link:phone", approval(first).Answer.By)
	assert.Equal(t, permission.ApprovalPending, approval(second).Status)
	visit(http.StatusGone, http.MethodPost, firstLink, "answer=allow")
	assert.Contains(t, visit(http.StatusOK, http.MethodPost, firstLink, "answer=deny"), "The call is denied")
	page = visit(http.StatusOK, http.MethodGet, firstLink, "")
	assert.Contains(t, page, "The call is denied")
	assert.NotContains(t, page, "make deploy")

	_, named := ask(`{}`, "ann")
	visit(http.StatusUnauthorized, http.MethodGet, named, "")

	clock.Advance(25 * time.Hour)
	visit(http.StatusGone, http.MethodPost, secondLink, "answer=allow")
}
