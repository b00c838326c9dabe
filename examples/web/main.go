// Command web mounts Steward's page and API in a host's own server, behind the
// host's own sign-in. It needs no model: its agent greets whoever it is told to.
package main

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/steward/steward"
	"github.com/steward/steward/adapter/web"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	echo := task.AgentFunc(func(_ context.Context, s *task.Session) (string, error) {
		messages := s.Messages()
		return messages[len(messages)-1].Text(), nil
	})
	s, err := steward.New(steward.Config{Stores: inmem.New(), Task: task.Config{Agent: echo}})
	if err != nil {
		return err
	}
	_, err = s.Tasks.Put(ctx, task.Definition{
		ID: "greet", Template: "Hello, {{name}}!", Inputs: []byte(`{"type": "object", "properties": {"name": {"type": "string"}}}`),
	})
	if err != nil {
		return err
	}

	password := rand.Text()
	user := func(r *http.Request) string { // A real host asks its own sessions.
		if name, given, _ := r.BasicAuth(); subtle.ConstantTimeCompare([]byte(given), []byte(password)) == 1 {
			return name
		}
		return ""
	}
	handler, err := web.New(web.Config{Steward: s, Authenticate: user})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/steward/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="example"`)
		http.StripPrefix("/steward", handler).ServeHTTP(w, r)
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	server.RegisterOnShutdown(handler.CloseStreams)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("Open http://%s/steward/tasks with any name and the password %s\n", listener.Addr(), password)

	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return s.Run(ctx) })
	g.Go(func() error {
		<-ctx.Done()
		return server.Shutdown(context.WithoutCancel(ctx))
	})
	g.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	return g.Wait()
}
