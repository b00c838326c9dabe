package file_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture/recorded"
	"github.com/steward/steward/storage/file"
	"github.com/steward/steward/task/ledger"
)

// testdata/v1 is a folder as the first release wrote it, and v1.json is what it read. Neither is ever changed.
func TestAReleasedFolderOpensWhole(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	l, err := ledger.New(ledger.Config{Store: file.NewLedger(dir)})
	require.NoError(t, err)
	found, err := l.List(t.Context(), ledger.Query{})
	require.NoError(t, err)
	assert.Empty(t, found.Damaged)
	text, err := json.Marshal(found.Entries)
	require.NoError(t, err)
	recorded.StillRead(t, "testdata/v1.json", string(text))

	again, err := l.Open(t.Context(), ledger.Request{Intent: "It failed again", Scope: "routine:nightly", Key: "nightly"})
	require.NoError(t, err)
	assert.Contains(t, string(text), again.ID, "a key still leads to its entry")
}
