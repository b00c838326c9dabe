// Package storagetest is the contract of the store ports, as tests. Every store
// in this module passes it, and so should any other:
//
//	func TestContract(t *testing.T) {
//		storagetest.All(t, func(t *testing.T) storage.Stores { return openEmpty(t) })
//	}
package storagetest

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/storage"
)

// Open returns empty stores that last until the test ends.
type Open func(t *testing.T) storage.Stores

// All runs every suite, and cases that span them: odd text, and writers that race.
func All(t *testing.T, open Open) {
	t.Run("Events", func(t *testing.T) { Events(t, open) })
	t.Run("Work", func(t *testing.T) { Work(t, open) })
	t.Run("Tasks", func(t *testing.T) { Tasks(t, open) })
	t.Run("Permission", func(t *testing.T) { Permission(t, open) })
	t.Run("Ledger", func(t *testing.T) { Ledger(t, open) })
	t.Run("Candidates", func(t *testing.T) { Candidates(t, open) })
	t.Run("Scheduler", func(t *testing.T) { Scheduler(t, open) })
	t.Run("Memory", func(t *testing.T) { Memory(t, open) })
	t.Run("Revoked", func(t *testing.T) { revoked(t, open) })
	t.Run("Health", func(t *testing.T) { health(t, open) })
	t.Run("Execute", func(t *testing.T) { Execute(t, open) })
	t.Run("Routines", func(t *testing.T) { Routines(t, open) })
	t.Run("Workflow", func(t *testing.T) { Workflow(t, open) })
	t.Run("Spend", func(t *testing.T) { Spend(t, open) })
	t.Run("Notify", func(t *testing.T) { Notify(t, open) })
	t.Run("Owners", func(t *testing.T) { Owners(t, open) })
	t.Run("Text", func(t *testing.T) { cases(t, open, textCases()) })
	t.Run("Races", func(t *testing.T) { cases(t, open, raceCases()) })
}

// epoch is the time at which the suites' stories begin.
var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// awkward is text that every store must give back unchanged.
const awkward = "it's \"quoted\"; DROP TABLE x; -- ? $1 <b>&amp; \x00 \\ \r\n 配置 🙂"

// env is what one case works with.
type env struct {
	*require.Assertions
	storage.Stores
	t   *testing.T
	ctx context.Context
}

// cases runs each case on stores of its own.
func cases(t *testing.T, open Open, all map[string]func(env)) {
	for name, run := range all {
		t.Run(name, func(t *testing.T) { run(env{require.New(t), open(t), t, t.Context()}) })
	}
}

func note(typ string) event.Event { return event.Event{Type: typ, Time: epoch} }

func notes(typ string) []event.Event { return []event.Event{note(typ)} }

// term is a lease of a minute that starts at the given offset from the epoch.
func term(at time.Duration) work.Term { return work.Term{Now: epoch.Add(at), TTL: time.Minute} }

// logged returns the types of the events in the log.
func (e env) logged() []string {
	events, err := e.Events.Read(e.ctx, event.Query{Limit: 1000})
	e.NoError(err)
	var types []string
	for _, ev := range events {
		types = append(types, ev.Type)
	}
	return types
}
