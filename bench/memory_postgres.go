package main

import (
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/storage/postgres"
)

// benchMemoryOnPostgres compares search on PostgreSQL with that server's own full-text ranking.
func benchMemoryOnPostgres(b *bench) {
	dialogues := b.dialogues()
	if len(dialogues) == 0 {
		return
	}
	b.withPostgres(func(s server) {
		db := must(postgres.Open(b.ctx, s.url))
		defer db.Close()
		m, peer := must(memory.New(memory.Config{Stores: db.Stores().Memory})), tsearch{b, db.Pool()}
		s.searchQuality(m, peer, dialogues)
		s.searchSpeed(m, peer, dialogues)
	})
}

func (s server) searchQuality(m *memory.Service, peer tsearch, dialogues []dialogue) {
	var ours, theirs tally
	var searches [2][]func()
	for i, d := range dialogues {
		table := fmt.Sprint("turns_", i)
		must(m.Add(s.ctx, d.name, d.turns...))
		peer.create(table, d.turns)
		for _, q := range d.questions {
			searches[0] = append(searches[0], func() { ours.add(idsOf(must(m.Search(s.ctx, d.name, q.Question, 10))), q.Evidence) })
			searches[1] = append(searches[1], func() { theirs.add(peer.search(table, q.Question), q.Evidence) })
		}
	}
	s.exec("VACUUM ANALYZE")
	call := func(f func()) { f() }
	t := compare(len(searches[0]), 1, cycle(searches[0], call), cycle(searches[1], call))
	questions := float64(len(searches[0]))
	s.reportQuality(ours, questions)
	s.report("ts_rank's recall@10 and hit@3", percent(theirs.recall, questions)+", "+percent(theirs.hits, questions), "", false)
	s.ratio("Median search of one conversation, to ts_rank's", t[0], t[1])
}

func (s server) searchSpeed(m *memory.Service, peer tsearch, dialogues []dialogue) {
	const scope, size = "default", 100_000
	turns, queries := pooled(dialogues)
	s.fill(m, scope, turns, size)
	peer.create("turns", (&corpus{turns: turns}).next(size))
	s.exec("VACUUM ANALYZE")
	t := compare(len(queries), 1,
		cycle(queries, func(q string) { must(m.Search(s.ctx, scope, q, 10)) }),
		cycle(queries, func(q string) { peer.search("turns", q) }))
	s.ratio("Median search of 100,000 turns, to ts_rank's", t[0], t[1])
}

// tsearch is the peer: a stored tsvector of the speaker and the text, with
// English stems and stop words, a GIN index, and ts_rank. Each archive has a table.
type tsearch struct {
	*bench
	pool *pgxpool.Pool
}

func (p tsearch) create(table string, turns []memory.Item) {
	must(p.pool.Exec(p.ctx, "CREATE TABLE "+table+` (id TEXT, speaker TEXT, content TEXT,
		terms TSVECTOR GENERATED ALWAYS AS (to_tsvector('english', speaker || ' ' || content)) STORED)`))
	must(p.pool.CopyFrom(p.ctx, pgx.Identifier{table}, []string{"id", "speaker", "content"}, pgx.CopyFromSlice(len(turns), func(i int) ([]any, error) {
		return []any{turns[i].ID, turns[i].Speaker, turns[i].Content}, nil
	})))
	must(p.pool.Exec(p.ctx, "CREATE INDEX ON "+table+" USING gin (terms)"))
}

// search returns the ids of the ten best turns that have any of the query's words.
func (p tsearch) search(table, query string) []string {
	rows := must(p.pool.Query(p.ctx, "SELECT id, content FROM "+table+`,
		(SELECT replace(plainto_tsquery('english', $1)::text, ' & ', ' | ')::tsquery AS q OFFSET 0) AS once
		WHERE terms @@ q ORDER BY ts_rank(terms, q) DESC, id LIMIT 10`, query))
	return must(pgx.CollectRows(rows, func(row pgx.CollectableRow) (id string, err error) {
		err = row.Scan(&id, new(string))
		return id, err
	}))
}
