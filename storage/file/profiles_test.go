package file_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/analyzer"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/storage/file"
	"github.com/steward/steward/storage/storagetest"
)

func TestProfileCache(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "yet")
	storagetest.ProfileCache(t, file.NewProfileCache(dir))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestADamagedProfileIsReplaced(t *testing.T) {
	dir := t.TempDir()
	a, err := analyzer.New(analyzer.Config{Cache: file.NewProfileCache(dir)})
	require.NoError(t, err)
	warnings := func() []analyzer.Warning {
		p, err := a.Analyze(t.Context(), analyzer.Source{FS: fstest.MapFS{}})
		require.NoError(t, err)
		return p.Warnings
	}
	require.Empty(t, warnings())
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(paths[0], []byte("{"), 0o600))
	assert.Contains(t, warnings()[0].Message, "is damaged")
	assert.Empty(t, warnings())
}

func ExampleNewProfileCache() {
	dir, err := os.MkdirTemp("", "profiles")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	a, _ := analyzer.New(analyzer.Config{
		Cache: file.NewProfileCache(dir),
		Sink:  event.SinkFunc(func(_ context.Context, e event.Event) { fmt.Println(string(e.Data)) }),
	})
	for _, source := range []string{"package shop", "package shop // edited"} {
		files := fstest.MapFS{"go.mod": {Data: []byte("module shop")}, "shop.go": {Data: []byte(source)}}
		if _, err := a.Analyze(context.Background(), analyzer.Source{FS: files, Root: "shop"}); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// {"revision":"","cached":false,"partial":false,"warnings":0}
	// {"revision":"","cached":true,"partial":false,"warnings":0}
}
