package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/adapter/web"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/storage/sqlite"
	"github.com/steward/steward/task"
)

// benchWeb starts runs through the API while subscribers follow the events, one of which reads nothing.
func benchWeb(b *bench) {
	const subscribers, runs, rounds, eventsPerRun = 100, 2000, 4, 3
	db := must(sqlite.Open(b.ctx, b.path("web.db")))
	defer db.Close()
	s := must(steward.New(steward.Config{Stores: db.Stores(), Model: porttest.Say("Pong.")}))
	must(s.Tasks.Put(b.ctx, task.Definition{ID: "ping", Template: "Ping."}))
	token := rand.Text()
	handler := must(web.New(web.Config{Steward: s, Token: token}))
	server := httptest.NewUnstartedServer(handler)
	server.Config.ConnState = func(c net.Conn, state http.ConnState) {
		if state == http.StateNew { // Or the kernel would take in all that the stalled subscriber is sent.
			check(c.(*net.TCPConn).SetWriteBuffer(64 << 10))
		}
	}
	server.Start()
	defer server.Close()

	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithTimeout(b.ctx, 5*time.Minute)
	defer cancel()
	wg.Go(func() { check(s.Run(ctx)) })
	send := func(method, path, body string) io.ReadCloser {
		r := must(http.NewRequestWithContext(ctx, method, server.URL+path, strings.NewReader(body)))
		r.Header.Set("Authorization", "Bearer "+token)
		resp := must(server.Client().Do(r)) //nolint:bodyclose // The caller does.
		if resp.StatusCode >= http.StatusMultipleChoices {
			panic(resp.Status)
		}
		return resp.Body
	}

	defer send(http.MethodGet, "/api/events", "").Close()
	received := make([]atomic.Int64, subscribers-1)
	for i := range received {
		stream := send(http.MethodGet, "/api/events", "")
		wg.Go(func() {
			defer stream.Close()
			for lines := bufio.NewScanner(stream); lines.Scan(); {
				if bytes.HasPrefix(lines.Bytes(), []byte("event: task_run_")) {
					received[i].Add(1)
				}
			}
		})
	}
	having := func(events int) (n int) {
		for i := range received {
			if received[i].Load() == int64(events) {
				n++
			}
		}
		return n
	}

	var heap []float64
	start := time.Now()
	for round := 1; round <= rounds; round++ {
		for range runs / rounds {
			body := send(http.MethodPost, "/api/runs", `{"task_id": "ping"}`)
			must(io.Copy(io.Discard, body))
			check(body.Close())
		}
		for having(round*runs/rounds*eventsPerRun) < len(received) && ctx.Err() == nil {
			time.Sleep(20 * time.Millisecond)
		}
		heap = append(heap, liveHeap())
	}
	took, completed := time.Since(start), 0
	for _, err := range store.All(b.ctx, func(ctx context.Context, p store.Paging) (store.Page[task.Run], error) {
		return s.Tasks.ListRuns(ctx, task.RunQuery{Status: task.Completed, Paging: p})
	}) {
		check(err)
		completed++
	}
	whole := having(runs * eventsPerRun)
	b.report("Runs completed", fmt.Sprintf("%d, in %s", completed, round(took)), fmt.Sprint(runs), completed == runs)
	b.report("Reading subscribers that got every event", fmt.Sprint(whole), fmt.Sprint(len(received)), whole == len(received))
	b.report("Live heap after each quarter of the runs", fmt.Sprintf("%.1f MiB", heap), "last ≤ 1.25× first", heap[rounds-1] <= 1.25*heap[0])
}
