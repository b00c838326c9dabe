package sqldb_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture/pgtest"
	"github.com/steward/steward/internal/fixture/story"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/postgres"
	"github.com/steward/steward/storage/sqldb"
	"github.com/steward/steward/storage/sqldb/postgresdb"
	"github.com/steward/steward/storage/sqldb/schedulerdb"
	"github.com/steward/steward/storage/sqldb/sqlitedb"
	"github.com/steward/steward/storage/sqlite"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestAPartCompilesNoOtherDomain(t *testing.T) {
	const module = "github.com/steward/steward/"
	shared := []string{"port", "internal", "storage"}
	for part, domain := range map[string]string{"sqlitedb": "", "postgresdb": "", "schedulerdb": "scheduler", "memorydb": "memory"} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "./"+part).Output()
		require.NoError(t, err)
		deps := strings.Fields(string(out))
		require.Contains(t, deps, module+"storage/internal/sqlstore")

		for _, dep := range deps {
			path, ours := strings.CutPrefix(dep, module)
			top, _, _ := strings.Cut(path, "/")
			if ours && top != domain && !slices.Contains(shared, top) {
				t.Errorf("%s compiles %s", part, path)
			}
		}
		assert.Equal(t, part == "sqlitedb", slices.Contains(deps, "github.com/mattn/go-sqlite3"), part)
		assert.Equal(t, part == "postgresdb", slices.Contains(deps, "github.com/jackc/pgx/v5"), part)
		if part != "memorydb" { // It keeps the linker from dropping unused methods.
			assert.NotContains(t, deps, "github.com/xeipuuv/gojsonschema", part)
		}
	}
}

func TestSQLiteOpensWholeAfterOnePart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jobs.db")
	part, err := sqlitedb.Open(t.Context(), path)
	require.NoError(t, err)
	scheduleAndClose(t, part)

	db, err := sqlite.Open(t.Context(), path)
	require.NoError(t, err)
	defer db.Close()
	useWhole(t, db.Stores())
}

func TestPostgresOpensWholeAfterOnePart(t *testing.T) {
	url := pgtest.URL(t)
	part, err := postgresdb.Open(t.Context(), url)
	require.NoError(t, err)
	scheduleAndClose(t, part)

	db, err := postgres.Open(t.Context(), url)
	require.NoError(t, err)
	defer db.Close()
	useWhole(t, db.Stores())
}

func scheduleAndClose(t *testing.T, db *sqldb.DB) {
	s, err := scheduler.New(scheduler.Config{Stores: schedulerdb.Stores(db)})
	require.NoError(t, err)
	_, err = s.Put(t.Context(), scheduler.Definition{ID: "alone", Job: scheduler.Job{Kind: "report"}, When: scheduler.When{Cron: "0 9 * * *"}})
	require.NoError(t, err)
	events, err := db.Events().Read(t.Context(), event.Query{})
	require.NoError(t, err)
	assert.Len(t, events, 1)

	require.NoError(t, db.Close())
	_, err = db.Events().Last(t.Context())
	assert.ErrorContains(t, err, "closed")
}

// useWhole finds the schedule that the part stored, and then writes to every table.
func useWhole(t *testing.T, stores storage.Stores) {
	found, err := stores.Scheduler.Schedules.Get(t.Context(), []string{"alone"})
	require.NoError(t, err)
	assert.Equal(t, "0 9 * * *", found["alone"].When.Cron)
	story.Write(t, stores)
}
