package crashtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/sqlite"
)

// victims are the programs that the test binary can be, by name.
var victims = map[string]program{
	"run":       onSQLite(runVictim),
	"scheduler": onSQLite(schedulerVictim),
	"routine":   onSQLite(routineVictim),
	"ledger":    onSQLite(ledgerVictim),
	"cluster":   clusterVictim,
}

type program func(ctx context.Context, w world, arg string) error

// onSQLite gives a program the stores of the database in its folder.
func onSQLite(p program) program {
	return func(ctx context.Context, w world, arg string) error {
		db, err := sqlite.Open(ctx, filepath.Join(w.dir, "steward.db"))
		if err != nil {
			return err
		}
		w.stores = db.Stores()
		return p(ctx, w, arg)
	}
}

func TestMain(m *testing.M) {
	fixture.ClearProviders()
	name := os.Getenv("STEWARD_TEST_VICTIM")
	if name == "" {
		os.Exit(m.Run())
	}
	// The deadline ends a victim whose test has itself died.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	err := victims[name](ctx, world{dir: os.Args[1]}, os.Args[2])
	cancel()
	fmt.Fprintln(os.Stderr, "the victim was not killed:", err)
	os.Exit(3)
}

// world is a database, and a file of the effects that were made outside it.
type world struct {
	dir    string
	stores storage.Stores
}

func newWorld(t *testing.T) world {
	dir := t.TempDir()
	db, err := sqlite.Open(t.Context(), filepath.Join(dir, "steward.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return world{dir, db.Stores()}
}

func (w world) effect(line string) error {
	f, err := os.OpenFile(filepath.Join(w.dir, "effects"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(line + "\n")
	return err
}

func (w world) effects() []string {
	data, _ := os.ReadFile(filepath.Join(w.dir, "effects"))
	return strings.Fields(string(data))
}

func (w world) start(t *testing.T, victim, arg string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], w.dir, arg)
	cmd.Env, cmd.Stderr = append(os.Environ(), "STEWARD_TEST_VICTIM="+victim), os.Stderr
	require.NoError(t, cmd.Start())
	return cmd
}

// killed waits for a victim, which must not have ended in any other way.
func killed(t *testing.T, cmd *exec.Cmd) {
	require.Error(t, cmd.Wait())
	require.NotEqual(t, 3, cmd.ProcessState.ExitCode())
}

// die kills this process as SIGKILL does: no deferred call runs.
func die() {
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Kill()
	}
	time.Sleep(time.Minute)
}
