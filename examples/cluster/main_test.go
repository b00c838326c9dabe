package main

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// emptySchema returns the URL of a new schema on the server that STEWARD_TEST_POSTGRES names.
func emptySchema(t *testing.T) string {
	server := os.Getenv("STEWARD_TEST_POSTGRES")
	if server == "" {
		t.Skip("set STEWARD_TEST_POSTGRES to the URL of a PostgreSQL server")
	}
	conn, err := pgx.Connect(t.Context(), server)
	require.NoError(t, err)
	defer conn.Close(t.Context())

	name := "test_" + strings.ToLower(rand.Text())
	_, err = conn.Exec(t.Context(), "CREATE SCHEMA "+name)
	require.NoError(t, err)

	address, err := url.Parse(server)
	require.NoError(t, err)
	query := address.Query()
	query.Set("search_path", name)
	address.RawQuery = query.Encode()
	return address.String()
}

func TestNodesShareTheFiresAndOutliveEachOther(t *testing.T) {
	type fire struct {
		node int
		due  time.Time
	}
	database := emptySchema(t)
	fires := make(chan fire, 1000)
	ended := make(chan error, 2)
	var stop [2]context.CancelFunc
	for node := range stop {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		stop[node] = cancel
		go func() { ended <- run(ctx, database, time.Second, func(due time.Time) { fires <- fire{node, due} }) }()
	}
	seen := map[int64]bool{}
	next := func() (f fire) {
		select {
		case f = <-fires:
		case err := <-ended:
			t.Fatalf("a node ended early: %v", err)
		}
		require.NotContains(t, seen, f.due.UnixMilli(), "a fire came twice")
		seen[f.due.UnixMilli()] = true
		return f
	}

	next()
	stopped := next().node
	stop[stopped]()
	require.NoError(t, <-ended)
	for since := time.Now(); ; {
		if f := next(); f.due.After(since) {
			require.NotEqual(t, stopped, f.node)
			break
		}
	}
	stop[1-stopped]()
	require.NoError(t, <-ended)
}
