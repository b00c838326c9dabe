package sqlite_test

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture/recorded"
	"github.com/steward/steward/internal/fixture/story"
	"github.com/steward/steward/storage/sqlite"
)

// Each testdata/vN.db.gz is the story as the first release of format N stored
// it, and vN.json is what that release read from it. Neither is changed once N is released.
func TestReleasedFormatsOpenWhole(t *testing.T) {
	fresh := filepath.Join(t.TempDir(), "fresh.db")
	stores := storesAt(t, fresh)
	version := column(t, fresh, "SELECT max(version) FROM steward_migrations")[0]
	current := filepath.Join("testdata", "v"+version)
	if recorded.Rewrites(t, version) {
		story.Write(t, stores)
		keep(t, fresh, current+".db.gz")
		require.NoError(t, os.WriteFile(current+".json", []byte(story.Read(t, stores)+"\n"), 0o600))
	}
	require.FileExists(t, current+".json", "this format needs a fixture: run this test with STEWARD_TEST_RECORD=1")

	fixtures, err := filepath.Glob("testdata/v*.db.gz")
	require.NoError(t, err)
	require.NotEmpty(t, fixtures)
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			path := unpack(t, fixture)
			for _, table := range column(t, path, "SELECT name FROM sqlite_master WHERE type = 'table'") {
				assert.NotEmpty(t, column(t, path, "SELECT 1 FROM "+table), "%s has a row", table)
			}
			stores := storesAt(t, path)
			const schema = "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY name"
			assert.Equal(t, column(t, fresh, schema), column(t, path, schema), "a change of the tables goes in the unreleased migration, and STEWARD_TEST_RECORD=1 then rewrites its fixture")
			recorded.StillRead(t, strings.TrimSuffix(fixture, "db.gz")+"json", story.Read(t, stores))
			story.Finish(t, stores)
		})
	}
}

func column(t *testing.T, path, query string) (values []string) {
	db, err := sql.Open("sqlite3", path)
	require.NoError(t, err)
	defer db.Close()
	rows, err := db.QueryContext(t.Context(), query)
	require.NoError(t, err)
	defer rows.Close()
	for rows.Next() {
		var value string
		require.NoError(t, rows.Scan(&value))
		values = append(values, value)
	}
	require.NoError(t, rows.Err())
	return values
}

func keep(t *testing.T, path, fixture string) {
	require.NoError(t, sqlite.Backup(t.Context(), path, path+".copy"))
	data, err := os.ReadFile(path + ".copy")
	require.NoError(t, err)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(data)
	require.NoError(t, errors.Join(err, w.Close(), os.WriteFile(fixture, packed.Bytes(), 0o600)))
}

func unpack(t *testing.T, fixture string) string {
	packed, err := os.ReadFile(fixture)
	require.NoError(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	data, err := io.ReadAll(r)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "released.db")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}
