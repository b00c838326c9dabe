package sqlstore

import (
	"context"
	"database/sql"
	"errors"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/storage/internal/cursor"
)

func (db *DB) memoryStores() memory.Stores {
	return memory.Stores{
		Archive: archive{db}, Items: archive{db}, Index: indexReader{db}, Notes: notes{db},
		Reductions: reductions{db}, Backfills: backfills{db}, Work: queue{db},
	}
}

type archive struct{ db *DB }

func selected(sel memory.Selection) where {
	var w where
	w.add("scope = ?", sel.Scope)
	w.equal("conversation", sel.ConversationID)
	w.equal("id", sel.ID)
	return w
}

func (s archive) List(ctx context.Context, q memory.Query) (store.Page[memory.Item], error) {
	out, w := store.Page[memory.Item]{Items: []memory.Item{}}, selected(q.Selection)
	if q.Cursor != "" {
		after, err := cursor.Before(q.Paging)
		if err != nil {
			return out, err
		}
		w.add("seq > ?", after)
	}
	var seq int64
	err := s.db.reader(ctx).gather(func() { out.Items, out.Next = out.Items[:0], "" }, func(rows row) error {
		if len(out.Items) == q.Size() {
			out.Next = cursor.After(seq)
			return nil
		}
		var body sql.RawBytes
		if err := rows.Scan(&seq, &body); err != nil {
			return err
		}
		item, err := decode[memory.Item](body)
		out.Items = append(out.Items, item)
		return err
	}, "SELECT seq, body FROM steward_memory_items"+w.String()+" ORDER BY seq LIMIT ?", append(w.args, q.Size()+1)...)
	return out, err
}

func (s archive) LastEpisode(ctx context.Context, scope string) (memory.Item, error) {
	return one[memory.Item](s.db.reader(ctx), "SELECT body FROM steward_memory_items WHERE scope = ? AND kind = ? ORDER BY seq DESC LIMIT 1", scope, string(memory.Episode))
}

func (s archive) Locate(ctx context.Context, scope string, seqs []uint32) (map[uint32]memory.Place, error) {
	c, places := s.db.reader(ctx), make(map[uint32]memory.Place, len(seqs))
	err := c.each(func(rows row) (err error) {
		var seq uint32
		var p memory.Place
		var body sql.RawBytes
		if err := rows.Scan(&seq, &p.Part, &body); err != nil {
			return err
		}
		p.Item, err = decode[memory.Item](body)
		places[seq] = p
		return err
	}, `SELECT c.seq, c.part, i.body FROM steward_memory_chunks c JOIN steward_memory_items i ON i.seq = c.item
		WHERE c.scope = ? AND `+c.in("c.seq"), scope, numbers(seqs))
	return places, err
}

func (s archive) Scopes(ctx context.Context) (scopes []string, err error) {
	err = s.db.reader(ctx).list(&scopes, `SELECT scope FROM steward_memory_scopes s
		WHERE EXISTS (SELECT 1 FROM steward_memory_items WHERE scope = s.scope)
		OR EXISTS (SELECT 1 FROM steward_memory_notes WHERE scope = s.scope) ORDER BY scope`)
	return scopes, err
}

type notes struct{ db *DB }

func (s notes) List(ctx context.Context, q memory.NoteQuery) ([]memory.Note, error) {
	return many[memory.Note](s.db.reader(ctx), "SELECT body FROM steward_memory_notes WHERE scope = ? AND ends_at >= ? ORDER BY seq", q.Scope, q.From.UnixMilli())
}

func (c conn) changeNote(change memory.NoteChange) error {
	scope, id := change.Note.Scope, change.Note.ID
	old, err := one[*memory.Note](c, "SELECT body FROM steward_memory_notes WHERE scope = ? AND id = ?", scope, id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	n := change.Apply(old)
	if n == old {
		return nil
	}
	if n == nil {
		return c.exec("DELETE FROM steward_memory_notes WHERE scope = ? AND id = ?", scope, id)
	}
	body, err := encode(n)
	if err != nil {
		return err
	}
	return c.exec(`INSERT INTO steward_memory_notes (scope, id, conversation, ends_at, body) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (scope, id) DO UPDATE SET ends_at = excluded.ends_at, body = excluded.body`,
		scope, id, n.ConversationID, n.Ends().UnixMilli(), body)
}
