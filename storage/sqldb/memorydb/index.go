package memorydb

import (
	"cmp"
	"database/sql"
	"maps"
	"slices"

	"github.com/steward/steward/memory/index"
	"github.com/steward/steward/storage/internal/sqlstore"
)

// indexWriter changes a scope's index, whose head it has locked.
type indexWriter struct {
	scopeIndex
	added map[uint32]index.Entry // Not yet saved.
}

func newIndexWriter(x scopeIndex) *indexWriter { return &indexWriter{x, map[uint32]index.Entry{}} }

// lockIndex returns a [staleError] for an index that must be rebuilt first.
func lockIndex(c sqlstore.Conn, scope string) (*indexWriter, error) {
	for {
		x, err := openIndex(c, scope, c.ForUpdate)
		switch {
		case err != nil:
			return nil, err
		case x.stale.Valid:
			return nil, staleError{scope}
		case x.found:
			return newIndexWriter(x), nil
		}
		if err := c.Exec("INSERT INTO steward_memory_scopes (scope) VALUES (?) ON CONFLICT DO NOTHING", scope); err != nil {
			return nil, err
		}
	}
}

// reserve returns the first of n new chunk numbers.
func (x *indexWriter) reserve(n int) uint32 {
	first := x.next
	x.next += uint32(n) //nolint:gosec // An item has a few hundred chunks at most.
	return first
}

func (x *indexWriter) add(seq uint32, e index.Entry) {
	x.added[seq] = e
	x.chunks++
	x.postings += len(e.Terms)
}

// save writes what was added, packing the tail if it has filled its page.
func (x *indexWriter) save() error {
	if full := x.next - x.next%index.PageSize; full > x.packed {
		x.packed = full
		if err := x.tail(func(seq uint32, e tailEntry) { x.added[seq] = e.decode() }); err != nil {
			return err
		}
		if err := x.Exec("DELETE FROM steward_memory_tail WHERE scope = ?", x.scope); err != nil {
			return err
		}
	}
	var tail []any
	segments := map[uint32][]uint32{}
	for _, seq := range slices.Sorted(maps.Keys(x.added)) {
		if seq >= x.packed {
			tail = append(tail, x.scope, int64(seq), encodeEntry(x.added[seq]))
		} else {
			segments[seq/segmentSize] = append(segments[seq/segmentSize], seq)
		}
	}
	for segment, seqs := range segments {
		if err := x.pack(segment, seqs); err != nil {
			return err
		}
	}
	if err := x.Insert("INSERT INTO steward_memory_tail (scope, seq, entry)", 3, tail, ""); err != nil {
		return err
	}
	return x.Exec("UPDATE steward_memory_scopes SET next_seq = ?, packed_to = ?, chunks = ?, postings = ? WHERE scope = ?",
		int64(x.next), int64(x.packed), x.chunks, x.postings, x.scope)
}

// pack merges added chunks, given in order, into the blocks and pages of their segment.
func (x *indexWriter) pack(segment uint32, seqs []uint32) error {
	lists := map[string][]index.Posting{}
	for _, seq := range seqs {
		for _, t := range x.added[seq].Terms {
			lists[t.Text] = append(lists[t.Text], index.Posting{Seq: seq, Weight: t.Weight})
		}
	}
	terms, blocks := slices.Sorted(maps.Keys(lists)), make(map[string][]byte, len(lists))
	err := x.Each(func(rows sqlstore.Row) error {
		var term string
		var data []byte
		err := rows.Scan(&term, &data)
		blocks[term] = data
		return err
	}, "SELECT term, data FROM steward_memory_blocks WHERE scope = ? AND segment = ? AND "+x.In("term"), x.scope, key(segment), sqlstore.StringList(terms))
	if err != nil {
		return err
	}
	for term, list := range lists {
		block := blocks[term]
		// New chunks go at the end, but an updated one belongs in the middle.
		if last := decodeBlock(nil, segment, block[max(0, len(block)-postingBytes):]); len(last) > 0 && last[0].Seq > list[0].Seq {
			block, list = nil, decodeBlock(list, segment, block)
			slices.SortFunc(list, func(a, b index.Posting) int { return cmp.Compare(a.Seq, b.Seq) })
		}
		blocks[term] = encodeBlock(block, list)
	}
	if err := x.putBlocks(segment, blocks); err != nil {
		return err
	}
	return x.setTraits(seqs, func(seq uint32) uint64 { return x.added[seq].Traits })
}

// putBlocks writes blocks by term, and deletes the empty ones.
func (x *indexWriter) putBlocks(segment uint32, blocks map[string][]byte) error {
	var values []any
	var empty []string
	var scope, name any = x.scope, key(segment)
	for _, term := range slices.Sorted(maps.Keys(blocks)) {
		if block := blocks[term]; len(block) > 0 {
			values = append(values, scope, name, term, block)
		} else {
			empty = append(empty, term)
		}
	}
	err := x.Insert("INSERT INTO steward_memory_blocks (scope, segment, term, data)", 4, values,
		"ON CONFLICT (scope, segment, term) DO UPDATE SET data = excluded.data")
	if err != nil || empty == nil {
		return err
	}
	return x.Exec("DELETE FROM steward_memory_blocks WHERE scope = ? AND segment = ? AND "+x.In("term"), scope, name, sqlstore.StringList(empty))
}

// setTraits sets the traits of packed chunks, given in order.
func (x *indexWriter) setTraits(seqs []uint32, traits func(seq uint32) uint64) error {
	var numbers []uint32
	for _, seq := range seqs {
		numbers = append(numbers, seq/index.PageSize)
	}
	numbers = slices.Compact(numbers)
	pages, err := x.pages(numbers)
	if err != nil {
		return err
	}
	for _, seq := range seqs {
		if pages[seq/index.PageSize] == nil {
			pages[seq/index.PageSize] = new(index.Page)
		}
		pages[seq/index.PageSize][seq%index.PageSize] = traits(seq)
	}
	var values []any
	for _, n := range numbers {
		values = append(values, x.scope, key(n), encodePage(pages[n]))
	}
	return x.Insert("INSERT INTO steward_memory_pages (scope, page, data)", 3, values, "ON CONFLICT (scope, page) DO UPDATE SET data = excluded.data")
}

// remove takes indexed chunks out at once. It goes through their segments
// rather than trust a new analysis to name the terms that an old one stored.
func (x *indexWriter) remove(seqs []uint32) error {
	slices.Sort(seqs)
	x.chunks -= len(seqs)
	at, _ := slices.BinarySearch(seqs, x.packed)
	packed, unpacked := seqs[:at], seqs[at:]
	err := x.tail(func(seq uint32, e tailEntry) {
		if slices.Contains(unpacked, seq) {
			x.postings -= len(e.decode().Terms)
		}
	})
	if err != nil {
		return err
	}
	if err := x.Exec("DELETE FROM steward_memory_tail WHERE scope = ? AND "+x.In("seq"), x.scope, sqlstore.Numbers(unpacked)); err != nil {
		return err
	}
	for rest := packed; len(rest) > 0; {
		segment := rest[0] / segmentSize
		var gone [segmentSize]bool
		for ; len(rest) > 0 && rest[0]/segmentSize == segment; rest = rest[1:] {
			gone[rest[0]%segmentSize] = true
		}
		if err := x.filter(segment, &gone); err != nil {
			return err
		}
	}
	return x.setTraits(packed, func(uint32) uint64 { return 0 })
}

func (x *indexWriter) filter(segment uint32, gone *[segmentSize]bool) error {
	changed := map[string][]byte{}
	var postings []index.Posting
	var term, data sql.RawBytes
	err := x.Each(func(rows sqlstore.Row) error {
		if err := rows.Scan(&term, &data); err != nil {
			return err
		}
		postings = decodeBlock(postings[:0], segment, data)
		kept := slices.DeleteFunc(postings, func(p index.Posting) bool { return gone[p.Seq%segmentSize] })
		if len(kept) < len(postings) {
			x.postings -= len(postings) - len(kept)
			changed[string(term)] = encodeBlock(nil, kept)
		}
		return nil
	}, "SELECT term, data FROM steward_memory_blocks WHERE scope = ? AND segment = ?", x.scope, key(segment))
	if err != nil {
		return err
	}
	return x.putBlocks(segment, changed)
}

// clear removes the whole index.
func (x *indexWriter) clear() error {
	for _, table := range []string{"chunks", "tail", "blocks", "pages", "scopes"} {
		if err := x.Exec("DELETE FROM steward_memory_"+table+" WHERE scope = ?", x.scope); err != nil {
			return err
		}
	}
	return nil
}
