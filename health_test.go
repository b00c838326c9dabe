package steward_test

import (
	"bytes"
	"context"
	"database/sql"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/storage/sqlite"
	"github.com/steward/steward/task"
)

func TestADatabaseThatIsGoneStopsEverything(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be removed")
	}
	for cause, harm := range map[string]func(path string) error{
		"steward.db has been removed":  os.Remove,
		"steward.db-wal has been":      func(path string) error { return os.Remove(path + "-wal") },
		"steward.db has been replaced": func(path string) error { return os.Rename(must(os.CreateTemp(filepath.Dir(path), "")).Name(), path) },
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "steward.db")
			db := must(sqlite.Open(t.Context(), path))
			defer db.Close()
			s := must(steward.New(steward.Config{Stores: db.Stores()}))
			require.NoError(t, s.Healthy(t.Context()))

			require.NoError(t, harm(path))
			_, err := s.Tasks.Put(t.Context(), task.Definition{Template: "Go."})
			require.ErrorIs(t, err, store.ErrGone)
			require.ErrorIs(t, s.Healthy(t.Context()), store.ErrGone)
			assert.ErrorContains(t, s.Run(t.Context()), cause)
		})
	}
}

func TestADatabaseThatCannotBeWrittenIsNotHealthy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "steward.db")
	require.NoError(t, must(sqlite.Open(t.Context(), path)).Close())
	host := must(sql.Open("sqlite3", "file:"+path+"?mode=ro&_synchronous=FULL"))
	defer host.Close()
	s := must(steward.New(steward.Config{Stores: must(sqlite.Attach(t.Context(), host)).Stores()}))
	assert.ErrorContains(t, s.Healthy(t.Context()), "cannot be written")
}

type largeDatabase struct{ store.Health }

func (largeDatabase) Size(context.Context) (int64, error) { return 3 << 30, nil }

func TestALargeDatabaseIsToldOfWithTheRemedy(t *testing.T) {
	var log bytes.Buffer
	stores := inmem.New()
	stores.Health = largeDatabase{}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, must(steward.New(steward.Config{Stores: stores, Logger: slog.New(slog.NewTextHandler(&log, nil))})).Run(ctx))
	assert.Regexp(t, "--retain.*mib=3072", log.String())
}
