package main

import (
	"archive/zip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnExportIsReadFromItsZip(t *testing.T) {
	pack := func(files ...string) string {
		f, err := os.Create(filepath.Join(t.TempDir(), "export.ZIP"))
		require.NoError(t, err)
		defer f.Close()
		w := zip.NewWriter(f)
		for _, name := range files {
			entry, err := w.Create(name)
			require.NoError(t, err)
			_, err = io.WriteString(entry, "["+name+"]")
			require.NoError(t, err)
		}
		require.NoError(t, w.Close())
		return f.Name()
	}

	r, err := openInput(pack("user.json", "conversations-000.json", "shared_conversations.json", "x/conversations-001.json"))
	require.NoError(t, err)
	defer r.Close()
	text, err := io.ReadAll(r)
	require.NoError(t, err)
	assert.Equal(t, "[conversations-000.json][x/conversations-001.json]", string(text))

	_, err = openInput(pack("user.json"))
	assert.ErrorContains(t, err, "has no conversations.json")
}
