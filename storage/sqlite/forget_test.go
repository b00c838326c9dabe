package sqlite_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/storage/sqlite"
)

// copiesIn counts a word in a database's files. Another process reads them, since closing one here would drop SQLite's locks.
func copiesIn(t *testing.T, path, word string) int {
	files, err := filepath.Glob(path + "*")
	require.NoError(t, err)
	data, err := exec.CommandContext(t.Context(), "cat", files...).Output()
	require.NoError(t, err)
	return bytes.Count(data, []byte(word))
}

// fillWithSecrets stores enough to move rows between pages, and returns the ids of those with the word "marmot".
func fillWithSecrets(t *testing.T, m *memory.Service) (ids []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for batch := range 30 {
		items := make([]memory.Item, 100)
		for i := range items {
			id := fmt.Sprint(batch, "/", i)
			items[i] = memory.Item{ID: id, Content: fmt.Sprintf("mar%x %s", random.Uint32(), strings.Repeat("filler ", random.IntN(200)))}
			if random.IntN(15) == 0 {
				items[i].Content += fmt.Sprintf("marmot%x", random.Uint32())
				ids = append(ids, id)
			}
		}
		_, err := m.Add(t.Context(), "s", items...)
		require.NoError(t, err)
	}
	return ids
}

func TestForgettingLeavesNoCopyInTheFiles(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "m.db")
	m, other := openMemory(t, path, nil), openMemory(t, path, nil)
	ids := fillWithSecrets(t, m)
	require.Greater(t, copiesIn(t, path, "marmot"), len(ids))

	_, err := other.ForgetIDs(ctx, "s", ids[1:]...)
	require.NoError(t, err)
	_, err = m.Update(ctx, "s", ids[0], "ferret")
	require.NoError(t, err)
	assert.Zero(t, copiesIn(t, path, "marmot"))

	hits, err := other.Search(ctx, "s", "ferret", 0)
	require.NoError(t, err)
	assert.Len(t, hits, 1)
	_, err = m.ForgetScope(ctx, "s")
	require.NoError(t, err)
	assert.Zero(t, copiesIn(t, path, "ferret"))
}

func TestAScrubThatWasCutOffIsDoneByTheNextCall(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "m.db")
	m := openMemory(t, path, nil)
	_, err := m.Add(ctx, "s", memory.Item{ID: "1", Content: "marmot"})
	require.NoError(t, err)
	_, err = storesAt(t, path).Memory.Archive.Forget(ctx, memory.Selection{Scope: "s", ID: "1"})
	require.NoError(t, err)
	require.Positive(t, copiesIn(t, path, "marmot"))

	require.ErrorIs(t, m.Forget(ctx, "s", "1"), store.ErrNotFound)
	assert.Zero(t, copiesIn(t, path, "marmot"))
}

func TestForgettingInAHostsDatabaseKeepsItsSettings(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "m.db")
	host, err := sql.Open("sqlite3", "file:"+path+"?_journal_mode=WAL&_synchronous=FULL&_stmt_cache_size=128")
	require.NoError(t, err)
	defer host.Close()
	host.SetMaxOpenConns(1)
	db, err := sqlite.Attach(ctx, host)
	require.NoError(t, err)
	m, err := memory.New(memory.Config{Stores: db.Stores().Memory})
	require.NoError(t, err)

	_, err = m.ForgetIDs(ctx, "s", fillWithSecrets(t, m)...)
	require.NoError(t, err)
	assert.Zero(t, copiesIn(t, path, "marmot"))

	var setting int
	require.NoError(t, host.QueryRowContext(ctx, "PRAGMA secure_delete").Scan(&setting))
	assert.Zero(t, setting)
}
