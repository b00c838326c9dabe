package atomicfile_test

import (
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/atomicfile"
)

func TestAFailureChangesNothing(t *testing.T) {
	root, err := os.OpenRoot(t.TempDir())
	require.NoError(t, err)
	defer root.Close()
	require.NoError(t, atomicfile.Write(root, "a", []byte("old"), 0o600, nil))
	require.NoError(t, root.Mkdir("folder", 0o700))

	assert.ErrorIs(t, atomicfile.Write(root, "a", []byte("new"), 0o600, func(*os.File) error { return fs.ErrPermission }), fs.ErrPermission)
	assert.Error(t, atomicfile.Write(root, "folder", []byte("new"), 0o600, nil))

	text, err := root.ReadFile("a")
	require.NoError(t, err)
	assert.Equal(t, "old", string(text))
	names, err := fs.Glob(root.FS(), "*")
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "folder"}, names)
}
