package postgres_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture/pgtest"
	"github.com/steward/steward/internal/fixture/recorded"
	"github.com/steward/steward/internal/fixture/story"
)

// Each testdata/vN.sql is a dump of the story as the first release of format N
// stored it, and vN.json is what that release read from it. Neither is changed once N is released.
func TestReleasedFormatsOpenWhole(t *testing.T) {
	fresh := pgtest.URL(t)
	stores := open(t, fresh).Stores()
	version := value(t, fresh, "SELECT max(version) FROM steward_migrations")
	current := filepath.Join("testdata", "v"+version)
	if recorded.Rewrites(t, version) {
		story.Write(t, stores)
		require.NoError(t, os.WriteFile(current+".sql", dump(t, fresh), 0o600))
		require.NoError(t, os.WriteFile(current+".json", []byte(story.Read(t, stores)+"\n"), 0o600))
	}
	require.FileExists(t, current+".json", "this format needs a fixture: run this test with STEWARD_TEST_RECORD=1")

	fixtures, err := filepath.Glob("testdata/v*.sql")
	require.NoError(t, err)
	require.NotEmpty(t, fixtures)
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			url := pgtest.URL(t)
			script, err := os.ReadFile(fixture)
			require.NoError(t, err)
			_, err = hostDB(t, url).ExecContext(t.Context(), string(script))
			require.NoError(t, err)
			stores := open(t, url).Stores()
			const schema = `SELECT string_agg(line, E'\n' ORDER BY line) FROM (
				SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable) AS line FROM information_schema.columns WHERE table_schema = current_schema()
				UNION SELECT replace(indexdef, schemaname || '.', '') FROM pg_indexes WHERE schemaname = current_schema()) lines`
			assert.Equal(t, value(t, fresh, schema), value(t, url, schema), "a change of the tables goes in the unreleased migration, and STEWARD_TEST_RECORD=1 then rewrites its fixture")
			recorded.StillRead(t, strings.TrimSuffix(fixture, "sql")+"json", story.Read(t, stores))
			story.Finish(t, stores)
		})
	}
}

func value(t *testing.T, url, query string) (v string) {
	require.NoError(t, hostDB(t, url).QueryRowContext(t.Context(), query).Scan(&v))
	return v
}

// dump returns the statements that make a schema's tables again, in any schema.
func dump(t *testing.T, url string) (script []byte) {
	schema := value(t, url, "SELECT current_schema()")
	server, _, _ := strings.Cut(url, "?") // pg_dump knows no search_path.
	out, err := exec.CommandContext(t.Context(), "pg_dump", "--inserts", "--no-owner", "--schema", schema, server).Output()
	require.NoError(t, err)
	for line := range strings.Lines(strings.ReplaceAll(string(out), schema+".", "")) {
		switch first, _, _ := strings.Cut(strings.TrimRight(line, "\n"), " "); {
		case line == "\n", first == "--", first == "SET", strings.HasPrefix(first, `\`):
		case strings.HasPrefix(line, "CREATE SCHEMA"), strings.HasPrefix(line, "SELECT pg_catalog.set_config"):
		default:
			script = append(script, line...)
		}
	}
	return script
}
