package file_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/file"
	"github.com/steward/steward/storage/storagetest"
	"github.com/steward/steward/task/ledger"
)

func TestLedgerContract(t *testing.T) {
	storagetest.Ledger(t, func(t *testing.T) storage.Stores {
		return storage.Stores{Ledger: file.NewLedger(filepath.Join(t.TempDir(), "new"))}
	})
}

func TestDamagedEntriesHideNoOther(t *testing.T) {
	dir := t.TempDir()
	files := map[string]string{
		"good.json":    "\ufeff{\"id\": \"good\",\r\n\"intent\": \"x\", \"status\": \"open\"}",
		"cut.json":     `{"id": "cut", "int`,
		"copy.json":    `{"id": "good", "intent": "x", "status": "open"}`,
		"unknown.json": `{"id": "unknown", "intent": "x", "status": "later"}`,
		"notes.txt":    "No entry.",
	}
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	l, err := ledger.New(ledger.Config{Store: file.NewLedger(dir)})
	require.NoError(t, err)
	found, err := l.ListOpen(t.Context(), ledger.Query{})
	require.NoError(t, err)
	assert.Len(t, found.Entries, 1)
	assert.Len(t, found.Damaged, 3)

	for _, id := range []string{"cut", "copy", "unknown"} {
		_, err := l.AppendNote(t.Context(), id, "x")
		assert.ErrorContains(t, err, id+".json")
	}
	for name, text := range files {
		kept, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, text, string(kept))
	}
}
