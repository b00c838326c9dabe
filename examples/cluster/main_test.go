package main

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestNodesShareTheFiresAndOutliveEachOther(t *testing.T) {
	type fire struct {
		node int
		due  time.Time
	}
	url, fires, ended := pgtest.URL(t), make(chan fire, 1000), make(chan error, 2)
	var stop [2]context.CancelFunc
	for node := range stop {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		stop[node] = cancel
		go func() { ended <- run(ctx, url, time.Second, func(due time.Time) { fires <- fire{node, due} }) }()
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
