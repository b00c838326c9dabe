// Command memory is a chat loop with a memory, which needs neither tasks nor the
// root package. Tell it something, start it again, and ask.
//
//	go run ./examples/memory -db chat.db
//
// It also takes /search WORDS, /forget ID, /todo TEXT and /brief. With -db chat.jsonl
// it keeps its memory in that file, and works when built with CGO_ENABLED=0.
//
// With no model it answers by showing what a model would have been told. To use
// one, pass -model NAME, with OPENAI_API_KEY or OPENAI_BASE_URL set.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/steward/steward/adapter/openai"
	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/llm"
)

const scope = "default"

func main() {
	path := flag.String("db", "chat.db", "the SQLite `file`, or a .jsonl one")
	name := flag.String("model", "", "the `name` of a model behind an OpenAI-compatible API")
	flag.Parse()
	var model llm.Model
	var err error
	if *name != "" {
		cfg := openai.Config{Model: *name, APIKey: os.Getenv("OPENAI_API_KEY"), BaseURL: os.Getenv("OPENAI_BASE_URL")}
		if model, err = openai.New(cfg); err != nil {
			log.Fatal(err)
		}
	}
	if err := run(context.Background(), *path, model, os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, path string, model llm.Model, in io.Reader, out io.Writer) error {
	open := openSQLite
	if strings.HasSuffix(path, ".jsonl") {
		open = openLines
	}
	mem, closeMemory, err := open(ctx, path, memory.Config{Model: model, Location: time.Local})
	if err != nil {
		return err
	}
	if model == nil {
		model = llm.ModelFunc(showMemory)
	}

	ctx, stop := context.WithCancel(ctx)
	var g errgroup.Group
	g.Go(func() error { return mem.Run(ctx) }) // Reduces conversations that have gone idle.
	g.Go(func() error {
		defer stop()
		return chat(ctx, mem, model, in, out)
	})
	return errors.Join(g.Wait(), closeMemory())
}

func chat(ctx context.Context, mem *memory.Service, model llm.Model, in io.Reader, out io.Writer) error {
	conversation := time.Now().Format(time.RFC3339Nano)
	if err := mem.Switch(ctx, scope, conversation); err != nil {
		return err
	}
	var history []llm.Message
	lines := bufio.NewScanner(in)
	for fmt.Fprint(out, "> "); lines.Scan(); fmt.Fprint(out, "> ") {
		if strings.HasPrefix(lines.Text(), "/") {
			if err := command(ctx, mem, lines.Text(), out); err != nil {
				fmt.Fprintln(out, err)
			}
			continue
		}
		said := llm.User(lines.Text())
		prompt, err := mem.Inject(ctx, memory.Prompt{Scope: scope, Message: said})
		if err != nil {
			return err
		}
		reply, err := model.Generate(ctx, llm.Request{Messages: append(history, prompt)})
		if err != nil {
			return err
		}
		fmt.Fprintln(out, reply.Message.Text())

		var turns []memory.Item
		for _, m := range []llm.Message{said, reply.Message} {
			history = append(history, m)
			id := fmt.Sprint(conversation, "/", len(history))
			turns = append(turns, memory.Item{ID: id, ConversationID: conversation, Role: m.Role, Content: m.Text()})
		}
		if _, err := mem.Add(ctx, scope, turns...); err != nil {
			return err
		}
	}
	return lines.Err()
}

func command(ctx context.Context, mem *memory.Service, line string, out io.Writer) error {
	switch name, arg, _ := strings.Cut(line, " "); name {
	case "/search":
		hits, err := mem.Search(ctx, scope, arg, 5)
		for _, hit := range hits {
			fmt.Fprintln(out, hit.ID, hit.Text)
		}
		return err
	case "/forget":
		return mem.Forget(ctx, scope, arg)
	case "/todo":
		_, err := mem.AddNote(ctx, scope, memory.Note{Kind: memory.OpenLoop, Summary: arg})
		return err
	case "/brief":
		brief, err := mem.Brief(ctx, scope, "")
		fmt.Fprintln(out, brief)
		return err
	default:
		return fmt.Errorf("%s is no command: try /search, /forget, /todo or /brief", name)
	}
}

// showMemory stands in for a model. It repeats the injected part of the
// message, which memory knows not to store again.
func showMemory(_ context.Context, req llm.Request) (llm.Response, error) {
	text := "Noted."
	if parts := req.Messages[len(req.Messages)-1].Parts; len(parts) > 1 {
		text = parts[0].Text
	}
	return llm.Response{Message: llm.Assistant(text), Stop: llm.StopEnd}, nil
}
