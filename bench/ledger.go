package main

import (
	"fmt"
	"strings"

	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/storage/file"
	"github.com/steward/steward/storage/sqlite"
	"github.com/steward/steward/task/extract"
	"github.com/steward/steward/task/ledger"
)

// linear is the most that ten times the input may cost, with room for noise and sorting.
const linear = 12

func benchLedger(b *bench) {
	for _, kind := range []string{"SQLite", "files"} {
		var ledgers []*ledger.Ledger
		for _, n := range []int{10_000, 1000} {
			store := file.NewLedger(b.path(fmt.Sprint("ledger", n)))
			if kind == "SQLite" {
				db := must(sqlite.Open(b.ctx, b.path(fmt.Sprint("ledger", n, ".db"))))
				defer db.Close()
				store = db.Stores().Ledger
			}
			l := must(ledger.New(ledger.Config{Store: store}))
			for i := range n {
				e := must(l.Open(b.ctx, ledger.Request{Intent: fmt.Sprint("Fix the flaky test number ", i), Note: "Seen twice."}))
				if i%2 == 0 {
					must(l.SetStatus(b.ctx, e.ID, ledger.Shipped))
				}
			}
			ledgers = append(ledgers, l)
		}
		list := func(l *ledger.Ledger) func() { return func() { must(l.ListOpen(b.ctx, ledger.Query{})) } }
		search := func(l *ledger.Ledger) func() { return func() { must(l.Search(b.ctx, "NUMBER 77", ledger.Query{})) } }
		t := compare(9, 2, list(ledgers[0]), list(ledgers[1]), search(ledgers[0]), search(ledgers[1]))
		b.atMost("Listing open entries of 10,000, to of 1,000, in "+kind, t[0], t[1], linear)
		b.atMost("Searching 10,000 entries, to 1,000, in "+kind, t[2], t[3], linear)
	}

	extraction := func(n int) func() {
		var request strings.Builder
		var turns []llm.Message
		for i := range n {
			fmt.Fprintf(&request, "Compare src/a%d.go with https://example.com/%d, it's \"item %d\". ", i, i, i)
			turns = append(turns, llm.Message{Role: llm.RoleAssistant, Parts: []llm.Part{{Call: &llm.ToolCall{ID: "c", Name: "read_file"}}}},
				llm.Message{Role: llm.RoleTool, Parts: []llm.Part{{Result: &llm.ToolResult{CallID: "c", Content: "Text."}}}})
		}
		messages := append([]llm.Message{llm.User(request.String())}, turns...)
		return func() { must(extract.From(messages, extract.Options{})) }
	}
	t := compare(15, 2, extraction(3000), extraction(300))
	b.atMost("Extracting from a conversation ten times as long", t[0], t[1], linear)
}
