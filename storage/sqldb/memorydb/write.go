package memorydb

import (
	"context"
	"database/sql"
	"encoding/base64"
	"maps"
	"slices"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/storage/internal/sqlstore"
)

// analyzed is an item that is ready to be written. The work is done before the
// transaction, so that other writers do not wait for it.
type analyzed struct {
	memory.Item
	body   string
	chunks []memory.Chunk
	row    int64  // Its seq, once it is stored.
	first  uint32 // The number of its first chunk.
}

func analyze(items ...memory.Item) ([]analyzed, error) {
	out := make([]analyzed, len(items))
	for i, item := range items {
		body, err := sqlstore.Encode(item)
		if err != nil {
			return nil, err
		}
		out[i] = analyzed{Item: item, body: body, chunks: item.Chunks()}
	}
	return out, nil
}

func hashKey(c memory.Chunk) string { return base64.RawStdEncoding.EncodeToString(c.Hash[:]) }

func (s archive) Write(ctx context.Context, b memory.Batch) (outcomes []memory.Outcome, err error) {
	items, err := analyze(b.Items...)
	if err != nil {
		return nil, err
	}
	err = s.db.Update(ctx, func(c sqlstore.Conn) (err error) {
		outcomes, err = writeMemory(c, b, items)
		return err
	})
	if err != nil {
		return nil, err
	}
	return outcomes, nil
}

// writeMemory applies a batch whose items have been analyzed.
func writeMemory(c sqlstore.Conn, b memory.Batch, items []analyzed) ([]memory.Outcome, error) {
	outcomes := make([]memory.Outcome, len(items))
	byScope := map[string][]int{}
	for _, n := range b.Notes {
		byScope[n.Note.Scope] = nil
	}
	for i, item := range items {
		byScope[item.Scope] = append(byScope[item.Scope], i)
	}
	for _, scope := range slices.Sorted(maps.Keys(byScope)) { // Locks are taken in one order.
		x, err := lockIndex(c, scope)
		if err != nil {
			return nil, err
		}
		var stored []analyzed
		queued := map[string]bool{}
		for _, i := range byScope[scope] {
			item := items[i]
			if outcomes[i], err = insertItem(c, &item); err != nil {
				return nil, err
			} else if outcomes[i] != memory.Stored {
				continue
			}
			item.first = x.reserve(len(item.chunks))
			stored = append(stored, item)
			if item.Kind == memory.Turn && !b.ReduceAt.IsZero() && !queued[item.ConversationID] {
				queued[item.ConversationID] = true
				if err := c.ReadyAt(item.Conversation().Unit(), memory.ReduceKind, b.ReduceAt); err != nil {
					return nil, err
				}
			}
		}
		if err := x.addChunks(stored); err != nil {
			return nil, err
		}
	}
	for _, n := range b.Notes {
		if err := changeNote(c, n); err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}

func insertItem(c sqlstore.Conn, item *analyzed) (memory.Outcome, error) {
	unreduced := 0
	if item.Kind == memory.Turn {
		unreduced = 1
	}
	item.row = 0
	err := c.Each(func(rows sqlstore.Row) error { return rows.Scan(&item.row) },
		`INSERT INTO steward_memory_items (scope, id, conversation, kind, unreduced, body) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT DO NOTHING RETURNING seq`, item.Scope, item.ID, item.ConversationID, string(item.Kind), unreduced, item.body)
	if err != nil || item.row != 0 {
		return memory.Stored, err
	}
	old, err := sqlstore.One[memory.Item](c, "SELECT body FROM steward_memory_items WHERE scope = ? AND id = ?", item.Scope, item.ID)
	if item.Repeats(old) {
		return memory.Known, err
	}
	return memory.Clashed, err
}

// addChunks records the chunks of stored items, indexes those whose text is new, and saves the index.
func (x *indexWriter) addChunks(items []analyzed) error {
	if len(items) == 0 {
		return nil
	}
	var hashes, known []string
	for _, item := range items {
		for _, chunk := range item.chunks {
			hashes = append(hashes, hashKey(chunk))
		}
	}
	if err := x.List(&known, "SELECT hash FROM steward_memory_chunks WHERE live = 1 AND "+x.In("hash"), sqlstore.StringList(hashes)); err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, hash := range known {
		seen[hash] = true
	}
	var values []any
	for _, item := range items {
		seq := item.first
		for part, chunk := range item.chunks {
			hash, live := hashKey(chunk), 0
			if !seen[hash] {
				seen[hash], live = true, 1
				x.add(seq, chunk.Entry)
			}
			values = append(values, x.scope, int64(seq), item.row, part, hash, live)
			seq++
		}
	}
	if err := x.Insert("INSERT INTO steward_memory_chunks (scope, seq, item, part, hash, live)", 6, values, ""); err != nil {
		return err
	}
	return x.save()
}

func (s archive) Replace(ctx context.Context, item memory.Item) error {
	items, err := analyze(item)
	if err != nil {
		return err
	}
	return s.db.Update(ctx, func(c sqlstore.Conn) error {
		x, err := lockIndex(c, item.Scope)
		if err != nil {
			return err
		}
		next := &items[0]
		err = c.Get(&next.row, "UPDATE steward_memory_items SET body = ? WHERE scope = ? AND id = ? RETURNING seq", next.body, item.Scope, item.ID)
		if err != nil {
			return sqlstore.About(err, "memory", item.ID)
		}
		old, err := x.dropChunks(selected(memory.Selection{Scope: item.Scope, ID: item.ID}))
		if err != nil {
			return err
		}
		if len(next.chunks) <= len(old) {
			next.first = slices.Min(old)
		} else {
			next.first = x.reserve(len(next.chunks))
		}
		return x.addChunks(items)
	})
}

// dropChunks removes the chunks of the selected items, and returns their
// numbers. Where another item has the same text, its chunk is indexed instead.
func (x *indexWriter) dropChunks(items sqlstore.Where) (seqs []uint32, err error) {
	var live []uint32
	var hashes []string
	err = x.Each(func(rows sqlstore.Row) error {
		var seq uint32
		var hash string
		var isLive int
		err := rows.Scan(&seq, &hash, &isLive)
		if seqs = append(seqs, seq); isLive == 1 {
			live, hashes = append(live, seq), append(hashes, hash)
		}
		return err
	}, "DELETE FROM steward_memory_chunks WHERE item IN (SELECT seq FROM steward_memory_items"+items.String()+") RETURNING seq, hash, live", items.Args...)
	if err != nil {
		return nil, err
	}
	if err := x.remove(live); err != nil {
		return nil, err
	}

	var heirs []uint32
	err = x.Each(func(rows sqlstore.Row) error {
		var seq uint32
		var part int
		var body sql.RawBytes
		if err := rows.Scan(&seq, &part, &body); err != nil {
			return err
		}
		item, err := sqlstore.Decode[memory.Item](body)
		if chunks := item.Chunks(); err == nil && part < len(chunks) {
			heirs = append(heirs, seq)
			x.add(seq, chunks[part].Entry)
		}
		return err
	}, `SELECT c.seq, c.part, i.body FROM steward_memory_chunks c JOIN steward_memory_items i ON i.seq = c.item
		WHERE c.scope = ? AND c.seq IN (SELECT MIN(seq) FROM steward_memory_chunks WHERE `+x.In("hash")+" GROUP BY hash)", x.scope, sqlstore.StringList(hashes))
	if err != nil {
		return nil, err
	}
	return seqs, x.Exec("UPDATE steward_memory_chunks SET live = 1 WHERE scope = ? AND "+x.In("seq"), x.scope, sqlstore.Numbers(heirs))
}

func (s archive) Forget(ctx context.Context, sel memory.Selection) (n int, err error) {
	w := selected(sel)
	err = s.db.Update(ctx, func(c sqlstore.Conn) error {
		x, err := lockIndex(c, sel.Scope)
		if err != nil {
			return err
		}
		var dirty []string
		if err := c.List(&dirty, "SELECT DISTINCT conversation FROM steward_memory_items"+w.String()+" AND unreduced = 1", w.Args...); err != nil {
			return err
		}
		if sel == (memory.Selection{Scope: sel.Scope}) {
			err = x.clear()
		} else if _, err = x.dropChunks(w); err == nil {
			err = x.save()
		}
		if err != nil {
			return err
		}
		n = 0
		for _, table := range []string{"steward_memory_items", "steward_memory_notes"} {
			removed, err := c.Count("DELETE FROM "+table+w.String(), w.Args...)
			if n += removed; err != nil {
				return err
			}
		}
		for _, id := range dirty {
			err := c.Exec("DELETE FROM steward_work WHERE unit = ? AND NOT EXISTS (SELECT 1 FROM "+unreducedTurns+")",
				memory.Conversation{Scope: sel.Scope, ID: id}.Unit(), sel.Scope, id)
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return n, nil
}
