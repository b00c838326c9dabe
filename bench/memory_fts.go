package main

import (
	"database/sql"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/memory"
)

// fts is the peer: SQLite's FTS5 with bm25, Porter stems, the speaker indexed
// and stop words dropped from queries.
type fts struct {
	*bench
	db *sql.DB
}

func (b *bench) haveFTS() (have bool) {
	db := must(sql.Open("sqlite3", ":memory:"))
	defer db.Close()
	check(db.QueryRowContext(b.ctx, "SELECT sqlite_compileoption_used('ENABLE_FTS5')").Scan(&have))
	return have
}

func (b *bench) openFTS(file string) fts { return b.openFTSWith(file, "porter unicode61") }

func (b *bench) openFTSWith(file, tokenizer string) fts {
	db := must(sql.Open("sqlite3", "file:"+b.path(file)+sqliteOptions))
	must(db.ExecContext(b.ctx, "CREATE VIRTUAL TABLE IF NOT EXISTS turns USING fts5(id UNINDEXED, speaker, content, tokenize = '"+tokenizer+"')"))
	return fts{b, db}
}

func (f fts) add(turns []memory.Item) {
	tx := must(f.db.BeginTx(f.ctx, nil))
	for _, t := range turns {
		must(tx.ExecContext(f.ctx, "INSERT INTO turns VALUES (?, ?, ?)", t.ID, t.Speaker, t.Content))
	}
	check(tx.Commit())
}

var (
	ftsWord = regexp.MustCompile(`[\pL\pN]+`)
	ftsStop = strings.Fields(`a about after an and any are as at be been before by can could did do does during for from had has have
		he her him his how i if in into is it its me my of on or s she that the their them they this to was we were what when
		where which who why will with would you your`)
)

// search returns the ids of the ten best turns.
func (f fts) search(query string) (ids []string) {
	words := slices.DeleteFunc(ftsWord.FindAllString(strings.ToLower(query), -1), func(w string) bool { return slices.Contains(ftsStop, w) })
	rows := must(f.db.QueryContext(f.ctx, `SELECT id, content FROM
		(SELECT rowid AS found, bm25(turns) AS score FROM turns WHERE turns MATCH ? ORDER BY score LIMIT 10)
		JOIN turns ON turns.rowid = found ORDER BY score`, `"`+strings.Join(words, `" OR "`)+`"`))
	defer rows.Close()
	for rows.Next() {
		var id, content string
		check(rows.Scan(&id, &content))
		ids = append(ids, id)
	}
	check(rows.Err())
	return ids
}
