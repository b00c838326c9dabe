package web_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/steward/steward"
	"github.com/steward/steward/adapter/web"
	"github.com/steward/steward/storage/inmem"
)

func Example() {
	s, err := steward.New(steward.Config{Stores: inmem.New()})
	if err != nil {
		log.Fatal(err)
	}
	handler, err := web.New(web.Config{Steward: s, Token: "a-long-random-token"})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/steward/", http.StripPrefix("/steward", handler))

	for _, token := range []string{"", "a-long-random-token"} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/steward/api/runs", nil)
		r.Header.Set("Authorization", "Bearer "+token)
		mux.ServeHTTP(w, r)
		fmt.Print(w.Code, " ", w.Body)
	}
	// Output:
	// 401 {"error":"send the token as \"Authorization: Bearer TOKEN\""}
	// 200 {"items":[]}
}
