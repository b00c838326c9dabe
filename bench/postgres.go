package main

import (
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/steward/steward/internal/fixture/pgtest"
)

// server is a private PostgreSQL, with its default settings.
type server struct {
	*bench
	url string
}

// withPostgres calls f with a new server, or reports that there can be none.
func (b *bench) withPostgres(f func(server)) {
	s, err := pgtest.NewServer()
	if errors.Is(err, pgtest.ErrNotInstalled) {
		b.report("Skipped", err.Error(), "", false)
		return
	}
	check(err)
	defer s.Remove()
	f(server{b, s.URL})
}

// exec runs statements on a connection of their own.
func (s server) exec(statements ...string) {
	pool := must(pgxpool.New(s.ctx, s.url))
	defer pool.Close()
	for _, statement := range statements {
		must(pool.Exec(s.ctx, statement))
	}
}
