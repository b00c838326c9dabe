package sqlite_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/sqlite"
	"github.com/steward/steward/storage/storagetest"
	"github.com/steward/steward/task"
)

// TestMain doubles as a process that opens a database and logs one event.
func TestMain(m *testing.M) {
	path := os.Getenv("STEWARD_TEST_OPEN")
	if path == "" {
		os.Exit(m.Run())
	}
	db, err := sqlite.Open(context.Background(), path)
	if err == nil {
		err = db.Stores().Events.Append(context.Background(), event.Event{Type: "opened", Time: time.Now()})
	}
	if err != nil {
		log.Fatal(err)
	}
}

func open(t *testing.T, path string) *sqlite.DB {
	db, err := sqlite.Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func hostDB(t *testing.T, dsn string) *sql.DB {
	host, err := sql.Open("sqlite3", dsn)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, host.Close()) })
	return host
}

func TestContract(t *testing.T) {
	storagetest.All(t, func(t *testing.T) storage.Stores { return open(t, filepath.Join(t.TempDir(), "s.db")).Stores() })
}

// One connection and no foreign keys is the least that a host can offer.
func TestContractOnHostHandle(t *testing.T) {
	storagetest.All(t, func(t *testing.T) storage.Stores {
		host := hostDB(t, ":memory:")
		host.SetMaxOpenConns(1)
		db, err := sqlite.Attach(t.Context(), host)
		require.NoError(t, err)
		return db.Stores()
	})
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	path := filepath.Join(t.TempDir(), "new", "what? 100% #1.db")
	open(t, path)
	for name, want := range map[string]os.FileMode{filepath.Dir(path): 0o700, path: 0o600, path + "-wal": 0o600, path + "-shm": 0o600} {
		info, err := os.Stat(name)
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode().Perm(), name)
	}
}

func TestProcessesStartTogether(t *testing.T) {
	const processes = 6
	for range 3 {
		path := filepath.Join(t.TempDir(), "s.db")
		var g errgroup.Group
		for range processes {
			g.Go(func() error {
				cmd := exec.CommandContext(t.Context(), os.Args[0])
				cmd.Env = append(os.Environ(), "STEWARD_TEST_OPEN="+path)
				if out, err := cmd.CombinedOutput(); err != nil {
					return fmt.Errorf("%w: %s", err, out)
				}
				return nil
			})
		}
		require.NoError(t, g.Wait())
		events, err := open(t, path).Stores().Events.Read(t.Context(), event.Query{})
		require.NoError(t, err)
		assert.Len(t, events, processes)
	}
}

func TestOpenRefuses(t *testing.T) {
	dir := t.TempDir()
	newer, text := filepath.Join(dir, "newer.db"), filepath.Join(dir, "notes.txt")
	open(t, newer)
	_, err := hostDB(t, newer).ExecContext(t.Context(), "INSERT INTO steward_migrations VALUES (999)")
	require.NoError(t, err)
	const notes = "These are somebody's notes, and no database at all."
	require.NoError(t, os.WriteFile(text, []byte(notes), 0o600))

	for path, want := range map[string]string{newer: "format version is 999", text: "not a database", dir: "unable to open", ":memory:": "storage/inmem"} {
		_, err := sqlite.Open(t.Context(), path)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, path)
	}
	kept, err := os.ReadFile(text)
	require.NoError(t, err)
	assert.Equal(t, notes, string(kept))
}

func TestFailedMigrationLeavesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.db")
	host := hostDB(t, path)
	_, err := host.ExecContext(t.Context(), "CREATE TABLE steward_runs (mine TEXT)")
	require.NoError(t, err)
	_, err = sqlite.Open(t.Context(), path)
	require.ErrorContains(t, err, "steward_runs already exists")
	var tables int
	require.NoError(t, host.QueryRowContext(t.Context(), "SELECT count(*) FROM sqlite_schema").Scan(&tables))
	assert.Equal(t, 1, tables)
}

func TestAttachChecksSettings(t *testing.T) {
	file := "file:" + filepath.Join(t.TempDir(), "host.db")
	for dsn, remedy := range map[string]string{
		file: "_synchronous=FULL",
		file + "?_synchronous=FULL&_journal_mode=OFF": "_journal_mode=WAL",
		file + "?_synchronous=FULL&_busy_timeout=0":   "_busy_timeout=5000",
		file + "?_synchronous=FULL&_query_only=1":     "remove _query_only",
		":memory:": "SetMaxOpenConns(1)",
	} {
		_, err := sqlite.Attach(t.Context(), hostDB(t, dsn))
		assert.ErrorContains(t, err, remedy, dsn)
	}

	host := hostDB(t, file+"?_synchronous=FULL")
	db, err := sqlite.Attach(t.Context(), host)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	var journal string
	var foreign int
	require.NoError(t, host.QueryRowContext(t.Context(), `SELECT journal_mode,
		(SELECT count(*) FROM sqlite_schema WHERE tbl_name NOT LIKE 'steward\_%' ESCAPE '\' AND name <> 'sqlite_sequence')
		FROM pragma_journal_mode`).Scan(&journal, &foreign))
	assert.Equal(t, "delete", journal, "the host's settings are left alone")
	assert.Zero(t, foreign, "every table is prefixed")
}

func TestWriteHonoursContextWhileLocked(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.db")
	log := open(t, path).Stores().Events
	tx, err := hostDB(t, path+"?_txlock=immediate").BeginTx(t.Context(), nil)
	require.NoError(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, log.Append(ctx, event.Event{Type: "a"}), context.DeadlineExceeded)
	_, err = log.Read(t.Context(), event.Query{})
	require.NoError(t, err, "readers go on")
	require.NoError(t, tx.Rollback())
	require.NoError(t, log.Append(t.Context(), event.Event{Type: "a"}))
}

func TestConcurrentRunsOnTwoHandles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.db")
	var g errgroup.Group
	for range 2 {
		tasks, err := task.New(task.Config{Stores: open(t, path).Stores().Task, Model: llm.Model(porttest.Say("done"))})
		require.NoError(t, err)
		_, err = tasks.Put(t.Context(), task.Definition{ID: "t", Template: "Go."})
		require.NoError(t, err)
		for range 100 {
			g.Go(func() error {
				_, err := tasks.Run(t.Context(), task.Request{TaskID: "t"})
				return err
			})
		}
	}
	require.NoError(t, g.Wait())
	events, err := open(t, path).Stores().Events.Read(t.Context(), event.Query{Types: []string{task.EventRunCompleted}, Limit: 1000})
	require.NoError(t, err)
	assert.Len(t, events, 200)
}
