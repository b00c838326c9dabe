package sqldb_test

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/steward/steward/internal/fixture/pgtest"
	"github.com/steward/steward/memory"
	"github.com/steward/steward/memory/index"
	"github.com/steward/steward/storage/sqldb"
	"github.com/steward/steward/storage/sqldb/memorydb"
	"github.com/steward/steward/storage/sqldb/postgresdb"
	"github.com/steward/steward/storage/sqldb/sqlitedb"
)

// dropIndex is what a migration does to memory's index. The released fixtures go through the real one, but fit in one batch.
const dropIndex = `DELETE FROM steward_memory_chunks; DELETE FROM steward_memory_tail; DELETE FROM steward_memory_blocks; DELETE FROM steward_memory_pages;
	UPDATE steward_memory_scopes SET next_seq = 0, packed_to = 0, chunks = 0, postings = 0, reindex_after = 0`

func TestSearchesStayRightWhileTheIndexIsRebuilt(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) { rebuild(t, "sqlite3", filepath.Join(t.TempDir(), "m.db"), sqlitedb.Open) })
	t.Run("PostgreSQL", func(t *testing.T) { rebuild(t, "pgx", pgtest.URL(t), postgresdb.Open) })
}

func rebuild(t *testing.T, driver, source string, open func(context.Context, string) (*sqldb.DB, error)) {
	const size = 4500 // Three batches.
	ctx := t.Context()
	process := func() (*memory.Service, memory.Stores) {
		db, err := open(ctx, source)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, db.Close()) })
		m, err := memory.New(memory.Config{Stores: memorydb.Stores(db)})
		require.NoError(t, err)
		return m, memorydb.Stores(db)
	}
	first, stores := process()
	second, _ := process()
	items := make([]memory.Item, size)
	for i := range items {
		items[i] = memory.Item{ID: fmt.Sprint(i), Content: fmt.Sprintf("shelf n%d", i), CreatedAt: time.Unix(1e9, 0)}
	}
	_, err := first.Add(ctx, "s", items...)
	require.NoError(t, err)
	_, err = first.Add(ctx, "idle", items[0])
	require.NoError(t, err)

	raw, err := sql.Open(driver, source)
	require.NoError(t, err)
	defer raw.Close()
	_, err = raw.ExecContext(ctx, dropIndex)
	require.NoError(t, err)

	var g errgroup.Group
	for i, m := range []*memory.Service{first, second} {
		g.Go(func() error {
			hits, err := m.Search(ctx, "s", fmt.Sprint("n", size-1), 0)
			if err == nil && len(hits) != 1 {
				return fmt.Errorf("found %v", hits)
			}
			return err
		})
		g.Go(func() error {
			_, err := m.Add(ctx, "s", memory.Item{Content: fmt.Sprint("shelf new", i)})
			return err
		})
	}
	g.Go(func() error { return second.Forget(ctx, "s", "7") })
	require.NoError(t, g.Wait())

	found, err := stores.Index.Find(ctx, "s", index.Lookup{Count: []string{"shelf", "n7"}})
	require.NoError(t, err)
	assert.Equal(t, []int{size + 1, 0}, found.Counts, "each item is indexed once")

	stale := func() (n int) {
		require.NoError(t, raw.QueryRowContext(ctx, "SELECT count(reindex_after) FROM steward_memory_scopes").Scan(&n))
		return n
	}
	assert.Equal(t, 1, stale())
	require.NoError(t, stores.Upkeep.Reindex(ctx))
	assert.Zero(t, stale())
}
