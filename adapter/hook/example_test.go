package hook_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/adapter/hook"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/storage/inmem"
)

func Example() {
	show := event.SinkFunc(func(_ context.Context, e event.Event) { fmt.Println(e.Type, string(e.Data)) })
	s, err := steward.New(steward.Config{Stores: inmem.New(), Sink: show})
	if err != nil {
		log.Fatal(err)
	}
	hooks, err := hook.New(hook.Config{Routines: s.Routines, Hooks: map[string]hook.Hook{"ci": {Kind: hook.Token, Secret: "a-long-random-text"}}})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/hooks/{name}", hooks)

	r := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/hooks/ci", strings.NewReader(`{"build": "failed"}`))
	r.Header.Set("Authorization", "Bearer a-long-random-text")
	mux.ServeHTTP(httptest.NewRecorder(), r)
	// Output: hook.ci {"build":"failed"}
}
