package sqlite_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/steward/steward/internal/fixture/story"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/sqlite"
)

func storesAt(t *testing.T, path string) storage.Stores {
	db, err := sqlite.Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db.Stores()
}

func TestBackupIsWhole(t *testing.T) {
	path, to := filepath.Join(t.TempDir(), "live.db"), filepath.Join(t.TempDir(), "new folder", "it's?.db")
	live := storesAt(t, path)
	story.Write(t, live)
	require.NoError(t, sqlite.Backup(t.Context(), path, to))

	info, err := os.Stat(to)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode().Perm())
	restored := storesAt(t, to)
	assert.JSONEq(t, story.Read(t, live), story.Read(t, restored))
	story.Finish(t, restored)
}

func TestBackupSplitsNoTransaction(t *testing.T) {
	const together = 7
	dir := t.TempDir()
	live := storesAt(t, filepath.Join(dir, "live.db"))
	batch := make([]event.Event, together)
	for i := range batch {
		batch[i] = event.Event{Type: "tick", Time: time.Now()}
	}
	writing, stop := context.WithCancel(t.Context())
	var writer errgroup.Group
	writer.Go(func() (err error) {
		for err == nil && writing.Err() == nil {
			err = live.Events.Append(t.Context(), batch...)
		}
		return err
	})
	defer func() {
		stop()
		assert.NoError(t, writer.Wait())
	}()
	for i := range 5 {
		committed, err := live.Events.Last(t.Context())
		require.NoError(t, err)
		to := filepath.Join(dir, fmt.Sprint(i))
		require.NoError(t, sqlite.Backup(t.Context(), filepath.Join(dir, "live.db"), to))
		copied, err := storesAt(t, to).Events.Last(t.Context())
		require.NoError(t, err)
		assert.GreaterOrEqual(t, copied, committed)
		assert.Zero(t, copied%together)
	}
}

func TestBackupRefusals(t *testing.T) {
	dir := t.TempDir()
	path, text := filepath.Join(dir, "live.db"), filepath.Join(dir, "notes.txt")
	storesAt(t, path)
	require.NoError(t, os.WriteFile(text, []byte("This is not a database, and must stay."), 0o600))
	out := t.TempDir()

	assert.ErrorIs(t, sqlite.Backup(t.Context(), path, text), fs.ErrExist)
	assert.ErrorIs(t, sqlite.Backup(t.Context(), filepath.Join(out, "missing.db"), filepath.Join(out, "a")), fs.ErrNotExist)
	assert.ErrorContains(t, sqlite.Backup(t.Context(), text, filepath.Join(out, "b")), "not a database")
	left, err := os.ReadDir(out)
	require.NoError(t, err)
	assert.Empty(t, left)
}
