package sqlite_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/storage/sqlite"
)

func TestOpenAlone(t *testing.T) {
	path, ctx := filepath.Join(t.TempDir(), "steward.db"), t.Context()
	_, err := sqlite.OpenAlone(ctx, path)
	require.ErrorIs(t, err, os.ErrNotExist)
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	_, err = sqlite.OpenAlone(ctx, path)
	require.ErrorContains(t, err, "none of Steward's tables")

	idle, err := sqlite.Open(ctx, path)
	require.NoError(t, err)
	require.NoError(t, idle.Stores().Events.Append(ctx, event.Event{Type: "kept"}))
	_, err = sqlite.OpenAlone(ctx, path)
	require.ErrorContains(t, err, "another process has it open")
	require.NoError(t, idle.Close())

	alone, err := sqlite.OpenAlone(ctx, path)
	require.NoError(t, err)
	last, err := alone.Stores().Events.Last(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 1, last)
	briefly, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	_, err = sqlite.Open(briefly, path)
	require.Error(t, err, "another got in")
	require.NoError(t, alone.Close())
	storesAt(t, path)
}
