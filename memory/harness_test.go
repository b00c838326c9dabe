package memory_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/storage/inmem"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	scope = "default"
	day   = 24 * time.Hour
)

var epoch = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// harness is a service on fake ports.
type harness struct {
	*require.Assertions
	*memory.Service
	ctx   context.Context
	cfg   memory.Config
	clock *porttest.Clock
	off   bool
}

func start(t *testing.T, cfg memory.Config) *harness {
	h := &harness{Assertions: require.New(t), ctx: t.Context(), clock: porttest.NewClock(epoch)}
	if cfg.Stores.Archive == nil {
		cfg.Stores = inmem.New().Memory
	}
	cfg.Clock, cfg.Enabled = h.clock, func() bool { return !h.off }
	var err error
	h.cfg = cfg
	h.Service, err = memory.New(cfg)
	h.NoError(err)
	return h
}

func (h *harness) add(items ...memory.Item) {
	n, err := h.Add(h.ctx, scope, items...)
	h.NoError(err)
	h.Equal(len(items), n)
}

func fact(id, text string) memory.Item {
	return memory.Item{ID: id, Kind: memory.Observation, Content: text}
}

func said(conversation, id, text string) memory.Item {
	return memory.Item{ID: id, ConversationID: conversation, Role: llm.RoleUser, Content: text}
}

func ids(hits []memory.Hit) []string {
	list := []string{}
	for _, hit := range hits {
		list = append(list, hit.ID)
	}
	return list
}

func (h *harness) search(query string) []string {
	hits, err := h.Search(h.ctx, scope, query, 0)
	h.NoError(err)
	return ids(hits)
}

func (h *harness) recall(message string) memory.Recall {
	r, err := h.Recall(h.ctx, scope, message)
	h.NoError(err)
	return r
}

func (h *harness) items() []memory.Item {
	page, err := h.List(h.ctx, memory.Query{Selection: memory.Selection{Scope: scope}, Paging: store.Paging{Limit: 1000}})
	h.NoError(err)
	return page.Items
}

func (h *harness) note(n memory.Note) {
	_, err := h.AddNote(h.ctx, scope, n)
	h.NoError(err)
}

func (h *harness) notes() []memory.Note {
	notes, err := h.Notes(h.ctx, scope)
	h.NoError(err)
	return notes
}

func (h *harness) dirty() []string {
	list, err := h.cfg.Stores.Reductions.Dirty(h.ctx, scope)
	h.NoError(err)
	return list
}
