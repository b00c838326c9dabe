package taskdb

import (
	"context"
	"maps"
	"slices"

	"github.com/steward/steward/storage/internal/sqlstore"
	"github.com/steward/steward/task"
)

type seen struct{ db *sqlstore.DB }

func (s seen) Get(ctx context.Context, taskID, owner string, names []string) (found map[string]string, err error) {
	c := s.db.Reader(ctx)
	err = c.Gather(func() { found = map[string]string{} }, func(rows sqlstore.Row) error {
		var name, value string
		err := rows.Scan(&name, &value)
		found[name] = value
		return err
	}, "SELECT name, value FROM steward_seen WHERE task_id = ? AND owner = ? AND "+c.In("name"), taskID, owner, sqlstore.StringList(names))
	return found, err
}

func putSeen(c sqlstore.Conn, ch task.Change) error {
	if len(ch.Seen.Values) == 0 {
		return nil
	}
	r := ch.Run

	var values []any
	for _, name := range slices.Sorted(maps.Keys(ch.Seen.Values)) { // In one order, so that two runs cannot deadlock.
		values = append(values, r.TaskID, r.Owner, name, ch.Seen.Values[name], r.FinishedAt.UnixMilli())
	}
	err := c.Insert("INSERT INTO steward_seen (task_id, owner, name, value, seen_at)", 5, values,
		"ON CONFLICT (task_id, owner, name) DO UPDATE SET value = excluded.value, seen_at = excluded.seen_at")
	if err != nil {
		return err
	}

	var kept int
	err = c.Get(&kept, "SELECT count(*) FROM steward_seen WHERE task_id = ? AND owner = ?", r.TaskID, r.Owner)
	if err != nil || kept <= ch.Seen.Keep {
		return err
	}
	return c.Exec(`DELETE FROM steward_seen WHERE task_id = ? AND owner = ? AND name IN
		(SELECT name FROM steward_seen WHERE task_id = ? AND owner = ? ORDER BY seen_at LIMIT ?)`,
		r.TaskID, r.Owner, r.TaskID, r.Owner, kept-ch.Seen.Keep)
}
