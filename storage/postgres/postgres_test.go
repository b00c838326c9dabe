package postgres_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/internal/fixture/pgtest"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/postgres"
	"github.com/steward/steward/storage/storagetest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func open(t *testing.T, url string) *postgres.DB {
	db, err := postgres.Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

// hostDB opens a database as a host would.
func hostDB(t *testing.T, url string) *sql.DB {
	db, err := sql.Open("pgx", url)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func note(typ string) event.Event { return event.Event{Type: typ, Time: time.Now()} }

func logged(t *testing.T, log event.Log) (types []string) {
	events, err := log.Read(t.Context(), event.Query{})
	require.NoError(t, err)
	for _, e := range events {
		types = append(types, e.Type)
	}
	return types
}

func TestContract(t *testing.T) {
	t.Parallel()
	pgtest.URL(t) // Without a server, this skips once and not for each case.
	storagetest.All(t, func(t *testing.T) storage.Stores { return open(t, pgtest.URL(t)).Stores() })
}

func TestNodesStartTogether(t *testing.T) {
	url := pgtest.URL(t)
	var g errgroup.Group
	for range 8 {
		g.Go(func() error {
			db, err := postgres.Open(t.Context(), url)
			if err != nil {
				return err
			}
			return errors.Join(db.Stores().Events.Append(t.Context(), note("up")), db.Close())
		})
	}
	require.NoError(t, g.Wait())
	assert.Len(t, logged(t, open(t, url).Stores().Events), 8)
}

func TestOpenRefuses(t *testing.T) {
	url, newer := pgtest.URL(t), pgtest.URL(t)
	_, err := open(t, newer).Pool().Exec(t.Context(), "INSERT INTO steward_migrations VALUES (999)")
	require.NoError(t, err)
	closed, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	nobody := closed.Addr().String()

	for url, want := range map[string]string{
		newer:                           "format version is 999",
		url + "&synchronous_commit=off": "synchronous_commit: is off",
		url + "&default_transaction_read_only=on": "connect to the primary",
		url + "_missing":                                          "search_path",
		url + "&pool_max_conns=1":                                 "2 or more",
		"postgres://me:hunter2@" + nobody + "/db":                 "connection refused",
		"postgres://" + nobody + "/db?password=hunter2":           "connection refused",
		"postgres://me:hunter2@" + nobody + "/db?sslmode=perhaps": "sslmode",
		"postgres://me:a@hunter2@" + nobody + "/db":               "%40",
		"postgres://me:1/hunter2@" + nobody + "/db":               "%2F",
		"postgres://me:hunter2%zz@" + nobody + "/db":              "cannot be read",
		"postgres://me:hunter2/db":                                "cannot be read",
		"mysql://me:hunter2@" + nobody + "/db":                    "must have the form",
		"postgres://me@" + nobody + "/db&password=hunter2":        `start them with "?"`,
		url + "&client_encoding=LATIN1":                           "client_encoding: is LATIN1",
		"password=hunter2":                                        "must have the form",
	} {
		_, err := postgres.Open(t.Context(), url)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAttachLeavesTheHostAlone(t *testing.T) {
	host := hostDB(t, pgtest.URL(t)+"&default_transaction_isolation=serializable")
	host.SetMaxOpenConns(1)
	_, err := postgres.Attach(t.Context(), host)
	require.ErrorContains(t, err, "SetMaxOpenConns")

	host.SetMaxOpenConns(2)
	db, err := postgres.Attach(t.Context(), host)
	require.NoError(t, err)
	heard := make(chan struct{}, 100)
	stop := store.Watch(t.Context(), db.Stores().Events, func() { heard <- struct{}{} })
	<-heard
	<-heard // The first came at once, and this one when it began to listen.
	require.NoError(t, db.Stores().Events.Append(t.Context(), note("a")))
	<-heard
	stop()
	require.NoError(t, db.Close())

	var timeout string
	var listening, foreign int
	require.NoError(t, host.QueryRowContext(t.Context(), `SELECT current_setting('lock_timeout'), (SELECT count(*) FROM pg_listening_channels()),
		(SELECT count(*) FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relname NOT LIKE 'steward\_%')`).Scan(&timeout, &listening, &foreign))
	assert.Equal(t, []any{"0", 0, 0}, []any{timeout, listening, foreign})
}

func TestLeasesGoByTheServersClock(t *testing.T) {
	stores, ctx := open(t, pgtest.URL(t)).Stores(), t.Context()
	slow, fast := work.Term{Now: time.Now().Add(-24 * time.Hour), TTL: time.Hour}, work.Term{Now: time.Now().Add(24 * time.Hour), TTL: time.Hour}
	lease, err := stores.Execute.Executions.Create(ctx, record.Change{Execution: record.Execution{ID: "unit", Key: "key", Status: record.Running}}, slow)
	require.NoError(t, err)
	claims, err := stores.Work.Claim(ctx, work.ClaimRequest{Unit: lease.Unit, Term: fast})
	require.NoError(t, err)
	assert.Empty(t, claims, "a fast clock took the lease of a slow one")

	fast.TTL = -time.Second
	_, err = stores.Work.Renew(ctx, []work.Lease{lease}, fast)
	require.NoError(t, err)
	claims, err = stores.Work.Claim(ctx, work.ClaimRequest{Unit: lease.Unit, Term: slow})
	require.NoError(t, err)
	assert.Len(t, claims, 1, "a fast clock kept its lease past the term")
}

func TestALockedUnitHoldsUpNoOtherLease(t *testing.T) {
	db, ctx := open(t, pgtest.URL(t)), t.Context()
	stores, over := db.Stores(), work.Term{TTL: -time.Second}
	var leases []work.Lease
	for _, unit := range []string{"free", "locked"} {
		lease, err := stores.Execute.Executions.Create(ctx, record.Change{Execution: record.Execution{ID: unit, Key: unit, Status: record.Running}}, work.Term{TTL: time.Hour})
		require.NoError(t, err)
		leases = append(leases, lease)
	}
	tx, err := db.Pool().Begin(ctx)
	require.NoError(t, err)
	_, err = tx.Exec(ctx, "SELECT 1 FROM steward_work WHERE unit = 'locked' FOR UPDATE")
	require.NoError(t, err)

	lost, err := stores.Work.Renew(ctx, leases, over) // A term that is over shows which were given it.
	require.NoError(t, errors.Join(err, tx.Rollback(ctx)))
	assert.Empty(t, lost)
	claims, err := stores.Work.Claim(ctx, work.ClaimRequest{Kinds: []string{record.WorkKind}, Limit: 2})
	require.NoError(t, err)
	require.Len(t, claims, 1)
	assert.Equal(t, "free", claims[0].Unit)
}

func TestEventsReachAnotherNodeWithoutAPoll(t *testing.T) {
	url := pgtest.URL(t)
	writer, reader := open(t, url).Stores().Events, open(t, url).Stores().Events
	require.NoError(t, writer.Append(t.Context(), note("0")))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	seen := 0
	for e, err := range (event.Follower{Log: reader, Poll: time.Hour}).Follow(ctx, event.Query{}) {
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(seen), e.Type)
		if seen++; seen == 20 {
			break
		}
		require.NoError(t, writer.Append(t.Context(), note(fmt.Sprint(seen))))
	}
	assert.Equal(t, 20, seen)
}
