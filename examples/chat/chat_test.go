package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"charm.land/fantasy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/storage/inmem"
)

// model takes each message as a tool's name and input, and then repeats the result.
func model(w http.ResponseWriter, r *http.Request) {
	type object = map[string]any
	var req struct {
		Messages []struct{ Role, Content string }
		Tools    json.RawMessage
	}
	if json.NewDecoder(r.Body).Decode(&req) != nil || !strings.Contains(string(req.Tools), `"cron"`) {
		http.Error(w, "the tools lack their schemas", http.StatusBadRequest)
		return
	}

	last := req.Messages[len(req.Messages)-1]
	choice := object{"finish_reason": "stop", "message": object{"role": "assistant", "content": last.Content}}
	if name, input, _ := strings.Cut(last.Content, " "); last.Role == "user" {
		call := object{"id": "call_1", "type": "function", "function": object{"name": name, "arguments": input}}
		choice = object{"finish_reason": "tool_calls", "message": object{"role": "assistant", "tool_calls": []object{call}}}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(object{"choices": []object{choice}})
}

func TestAReminderReachesItsUserAlone(t *testing.T) {
	ctx := t.Context()
	server := httptest.NewServer(http.HandlerFunc(model))
	defer server.Close()
	t.Setenv("OPENAI_BASE_URL", server.URL)
	t.Setenv("OPENAI_API_KEY", "none")
	chatModel, err := openModel(ctx, "any")
	require.NoError(t, err)

	var sent []string
	b := &bot{model: chatModel, zoneOf: func(string) string { return "Asia/Tokyo" }, history: map[string][]fantasy.Message{}}
	b.send = func(user, text string) error {
		sent = append(sent, user+": "+text)
		return nil
	}
	clock := porttest.NewClock(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))
	require.NoError(t, b.connect(steward.Config{Stores: inmem.New(), Clock: clock}))

	require.NoError(t, b.hear(ctx, "ann", `schedule_add {"cron": "0 9 * * MON", "message": "Water the plants"}`))
	require.NoError(t, b.hear(ctx, "bob", `schedule_list {}`))
	server.Close()
	clock.Advance(12 * time.Hour)
	require.NoError(t, b.steward.Tick(ctx))

	assert.Contains(t, sent[0], "Monday 2026-03-02T09:00:00+09:00")
	assert.Equal(t, []string{"bob: []", "ann: Water the plants"}, sent[1:])
}
