package main

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture/pgtest"
)

func newSchema(ts *testscript.TestScript, _ bool, args []string) {
	whole := pgtest.URL(ts.Value("test").(testing.TB))
	u, err := url.Parse(whole)
	ts.Check(err)
	password, _ := u.User.Password()
	u.User = url.User(u.User.Username())
	ts.Setenv(args[0], whole)
	ts.Setenv(args[0]+"_PASSWORD", password)
	ts.Setenv(args[0]+"_BARE", u.String())
}

func runSQL(ts *testscript.TestScript, _ bool, args []string) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, args[0])
	ts.Check(err)
	defer conn.Close(ctx)
	var value any
	ts.Check(conn.QueryRow(ctx, args[1]).Scan(&value))
	fmt.Fprintln(ts.Stdout(), value)
}

func TestPathsAreNotTakenForServers(t *testing.T) {
	for _, path := range []string{"", "a.db", "postgres.db", "postgres/a.db", `C:\Users\me@work\a.db`, "/home/me@work/09:00.db", "./host=a.db"} {
		assert.False(t, namesServer.MatchString(path), path)
	}
}

func TestBadDatabasesAreNamedWithoutTheirPassword(t *testing.T) {
	// A server that hangs up on everybody.
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	at := "@" + listener.Addr().String() + "/db"
	dead := "postgres://me:hunter2" + at

	check := func(want, db string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "steward", args...)
		cmd.Dir, cmd.Env = t.TempDir(), []string{"STEWARD_DB=" + db}
		out, err := cmd.CombinedOutput()
		assert.Equal(t, args[len(args)-1] == "--help", err == nil, "%v: %v", args, err)
		assert.Contains(t, string(out), want)
		assert.NotContains(t, string(out), "hunter2")
	}
	const form = "must have the form postgres://USER:PASSWORD@"
	for db, want := range map[string]string{
		dead:                              "failed to connect",
		"postgresql://me:hunter2" + at:    "failed to connect",
		dead + "?sslmode=maybe":           "sslmode",
		"postgres://me:a/hunter2" + at:    "%2F",
		"mysql://me:hunter2" + at:         form,
		"postgres:/me:hunter2" + at:       form,
		"me:hunter2" + at:                 form,
		"host=127.0.0.1 password=hunter2": form,
	} {
		check(want, db, "serve", "--json")
		check(want, "", "task", "list", "--db", db)
	}
	check("--db=PATH|URL", dead, "--help")
	check("--to=URL", dead, "migrate", "--help")
	check("unexpected argument postgres://…", "", "migrate", dead)
	check("pg_dump", dead, "backup", "copy.db")
	check("steward migrate", "", "backup", dead)
	check("--from must be a SQLite file", dead, "migrate", "--from", dead)
}
