package sqlite_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/storage/sqlite"
)

func openMemory(t *testing.T, path string, legacy memory.Legacy) *memory.Service {
	db, err := sqlite.Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	m, err := memory.New(memory.Config{Stores: db.Stores().Memory, Legacy: legacy})
	require.NoError(t, err)
	return m
}

func TestWritersOnOneFileFindEachOthersTurns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.db")
	handles := []*memory.Service{openMemory(t, path, nil), openMemory(t, path, nil)}
	var g errgroup.Group
	for w := range handles {
		g.Go(func() error {
			for i := range 80 {
				word := fmt.Sprintf("w%dn%d", w, i)
				if _, err := handles[w].Add(t.Context(), "s", memory.Item{ID: word, Content: word}); err != nil {
					return err
				}
				if hits, err := handles[1-w].Search(t.Context(), "s", word, 1); err != nil || len(hits) != 1 || hits[0].ID != word {
					return fmt.Errorf("%s gave %v: %w", word, hits, err)
				}
			}
			return nil
		})
	}
	require.NoError(t, g.Wait())
}

func TestForgettingLeavesNoRow(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "m.db")
	m := openMemory(t, path, nil)
	var items []memory.Item
	for i := range 100 {
		items = append(items, memory.Item{ConversationID: "c", Content: fmt.Sprint("secret ", i%90), Speaker: fmt.Sprint("n", i)})
	}
	_, err := m.Add(ctx, "s", items...)
	require.NoError(t, err)
	n, err := m.ForgetConversation(ctx, "s", "c")
	require.NoError(t, err)
	require.Equal(t, 100, n)

	raw, err := sql.Open("sqlite3", path)
	require.NoError(t, err)
	defer raw.Close()
	for _, table := range []string{"memory_items", "memory_chunks", "memory_tail", "memory_blocks", "work"} {
		require.NoError(t, raw.QueryRowContext(ctx, "SELECT COUNT(*) FROM steward_"+table).Scan(&n))
		assert.Zero(t, n, table)
	}
}

func TestBackfillOnlyReadsTheLegacyFile(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	path := filepath.Join(dir, "old #1.db")
	_, err := sqlite.OpenLegacy(ctx, path)
	require.ErrorIs(t, err, os.ErrNotExist)
	raw, err := sql.Open("sqlite3", path)
	require.NoError(t, err)
	_, err = raw.ExecContext(ctx, `CREATE TABLE conversations (id TEXT PRIMARY KEY, title TEXT); INSERT INTO conversations VALUES ('c', 'Old chat')`)
	require.NoError(t, err)
	_, err = sqlite.OpenLegacy(ctx, path)
	require.ErrorContains(t, err, "none of the tables")
	_, err = raw.ExecContext(ctx, `
		CREATE TABLE memory_segments (id TEXT PRIMARY KEY, scope_id, message_id, conversation_id, role, text, created_at);
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 250)
		INSERT INTO memory_segments SELECT 's' || i, 'default', 'm', 'c', 'user', 'segment n' || i, 1700000000000 FROM n;
		INSERT INTO memory_segments VALUES ('bad', NULL, NULL, NULL, NULL, 'text', 'last year');
		CREATE TABLE memory_items (id INTEGER PRIMARY KEY, kind, subject, statement, status, confidence, first_seen_at, last_seen_at, valid_from, invalid_at);
		INSERT INTO memory_items VALUES (1, 'event', 'launch', 'Goes live', 'active', 0.9, 1700000000000, 32000000000000, 1700000000000, 32000000000000)`)
	require.NoError(t, err)
	require.NoError(t, raw.Close())
	before, err := os.ReadFile(path)
	require.NoError(t, err)

	legacy, err := sqlite.OpenLegacy(ctx, path)
	require.NoError(t, err)
	m := openMemory(t, filepath.Join(dir, "new.db"), legacy)
	c, err := m.Backfill(ctx, memory.BackfillOptions{})
	require.NoError(t, err)
	require.NoError(t, legacy.Close())
	assert.Equal(t, 251, c.Copied)
	assert.Equal(t, []string{`memory_segments "bad": created_at is "last year", which is not a number`}, c.Problems)
	hits, err := m.Search(ctx, "default", "n250", 0)
	require.NoError(t, err)
	require.Len(t, hits, 1)
	assert.Equal(t, "Old chat", hits[0].ConversationTitle)
	assert.Equal(t, time.UnixMilli(1700000000000).UTC(), hits[0].CreatedAt)
	notes, err := m.Notes(ctx, "default")
	require.NoError(t, err)
	assert.Len(t, notes, 2)
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, before, after)
}
