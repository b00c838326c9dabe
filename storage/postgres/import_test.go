package postgres_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/internal/fixture/pgtest"
	"github.com/steward/steward/internal/fixture/story"
	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/storage/postgres"
	"github.com/steward/steward/storage/sqlite"
)

func local(t *testing.T) storage.Stores {
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "s.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db.Stores()
}

func TestWaitingWorkResumesOnAnotherNode(t *testing.T) {
	url := pgtest.URL(t)
	story.Write(t, open(t, url).Stores())
	story.Finish(t, open(t, url).Stores())
}

func TestImportCarriesEverythingOver(t *testing.T) {
	target, source := open(t, pgtest.URL(t)), local(t)
	story.Write(t, source)
	before := story.Read(t, source)

	last := map[string]postgres.Copied{}
	tables, err := target.Import(t.Context(), source, func(c postgres.Copied) { last[c.Table] = c })
	require.NoError(t, err)
	require.Len(t, tables, len(last))
	for _, c := range tables {
		assert.Positive(t, c.Rows, "the story has a row in %s", c.Table)
		assert.Equal(t, postgres.Copied{Table: c.Table, Rows: c.Of, Of: c.Of}, last[c.Table])
	}
	assert.JSONEq(t, before, story.Read(t, target.Stores()))
	story.Finish(t, target.Stores())
	assert.JSONEq(t, before, story.Read(t, source))
}

func TestImportGoesOnAfterPrunedEvents(t *testing.T) {
	ctx, target, source := t.Context(), open(t, pgtest.URL(t)), local(t)
	many := make([]event.Event, 5000) // Several batches.
	for i := range many {
		many[i] = note("kept")
	}
	require.NoError(t, source.Events.Append(ctx, many...))
	require.NoError(t, source.Events.Append(ctx, event.Event{Type: "old", Time: time.Now().Add(-time.Hour)}))
	_, err := source.Events.Prune(ctx, store.Retention{Before: time.Now().Add(-time.Minute)})
	require.NoError(t, err)

	_, err = target.Import(ctx, source, nil)
	require.NoError(t, err)
	require.NoError(t, target.Stores().Events.Append(ctx, note("new")))
	events, err := target.Stores().Events.Read(ctx, event.Query{After: 4999, Types: []string{"kept", "new"}})
	require.NoError(t, err)
	require.Len(t, events, 2)
	assert.EqualValues(t, 5002, events[1].Seq, "a cursor at the pruned event misses nothing")
}

func TestImportRefusals(t *testing.T) {
	ctx, target, source := t.Context(), open(t, pgtest.URL(t)), local(t)
	_, err := target.Import(ctx, inmem.New(), nil)
	assert.ErrorContains(t, err, "not the stores of storage/sqlite")

	lease, err := source.Execute.Executions.Create(ctx, record.Change{Execution: record.Execution{ID: "plan_1", Key: "k", Status: record.Running}, Events: []event.Event{note("theirs")}}, work.Term{Now: time.Now(), TTL: time.Hour})
	require.NoError(t, err)
	_, err = target.Import(ctx, source, nil)
	assert.ErrorContains(t, err, "at work on plan_1")

	require.NoError(t, source.Work.Release(ctx, lease, time.Now()))
	require.NoError(t, target.Stores().Events.Append(ctx, note("ours")))
	_, err = target.Import(ctx, source, nil)
	assert.ErrorContains(t, err, "not empty")
	assert.Equal(t, []string{"ours"}, logged(t, target.Stores().Events))
	_, err = target.Stores().Permission.Rules.Revision(ctx)
	assert.NoError(t, err)
}

func TestSearchAgreesWithSQLite(t *testing.T) {
	ctx, remote := t.Context(), open(t, pgtest.URL(t)).Stores()
	vocabulary := strings.Fields("kettle kettles Lamp maps running ran Zürich zurich 配置 naïve v1.2 user_id O'Neil a\x00b \xffbad 2026 x-ray the ÅSA ßeta")
	search := func(stores storage.Stores) (results []string) {
		m, err := memory.New(memory.Config{Stores: stores.Memory})
		require.NoError(t, err)
		random := rand.New(rand.NewPCG(1, 2))
		words := func(n int) (text string) {
			for range 1 + random.IntN(n) {
				text += vocabulary[random.IntN(len(vocabulary))] + " "
			}
			return text
		}
		for batch := range 10 {
			items := make([]memory.Item, 45)
			for i := range items {
				items[i] = memory.Item{ID: fmt.Sprint(batch, "-", i), ConversationID: fmt.Sprint(batch), Content: words(12), CreatedAt: time.Unix(1e9+int64(batch*86400+i), 0)}
			}
			_, err := m.Add(ctx, "s", items...)
			require.NoError(t, err)
			require.NoError(t, m.Forget(ctx, "s", items[random.IntN(len(items))].ID))
		}
		for range 100 {
			hits, err := m.Search(ctx, "s", words(3), 10)
			require.NoError(t, err)
			for _, h := range hits {
				results = append(results, fmt.Sprintf("%s %.6f %q", h.ID, h.Score, h.Text))
			}
		}
		return results
	}
	want := search(local(t))
	require.Greater(t, len(want), 500)
	assert.Equal(t, want, search(remote))
}
