package memorydb

import (
	"encoding/binary"
	"errors"
	"iter"
	"slices"
	"strconv"

	"github.com/steward/steward/memory/index"
	"github.com/steward/steward/storage/internal/sqlstore"
)

// The layout of memory's index.
//
// A new chunk is one row of the tail. When the tail has filled a page of traits
// it is packed: its postings are added to the block of each term. Blocks are
// keyed by segment first, and only the last segment grows, so a write touches
// as much in a large archive as in a small one. A search reads one block per
// term and segment, and the tail.
const (
	segmentSize  = 16384 // Chunks.
	postingBytes = 4     // The chunk's offset in its segment, then the weight.
)

var (
	le              = binary.LittleEndian
	errDamagedIndex = errors.New("the memory index is damaged: export the scope, forget it and import it again")
)

// key writes a segment's or page's number so that keys sort as numbers do.
func key(n uint32) string { return strconv.FormatUint(1<<28|uint64(n), 16)[1:] }

func parseKey(text []byte) (uint32, error) {
	n, err := strconv.ParseUint(string(text), 16, 32)
	return uint32(n), err
}

func keyList(ns []uint32) sqlstore.Texts {
	keys := make(sqlstore.Texts, len(ns))
	for i, n := range ns {
		keys[i] = key(n)
	}
	return keys
}

func encodeBlock(block []byte, postings []index.Posting) []byte {
	for _, p := range postings {
		block = le.AppendUint16(le.AppendUint16(block, uint16(p.Seq%segmentSize)), p.Weight)
	}
	return block
}

func decodeBlock(postings []index.Posting, segment uint32, block []byte) []index.Posting {
	from, n := len(postings), len(block)/postingBytes
	postings = slices.Grow(postings, n)[:from+n]
	for i := range postings[from:] {
		both := le.Uint32(block[i*postingBytes:])
		postings[from+i] = index.Posting{Seq: segment*segmentSize + both&0xffff, Weight: uint16(both >> 16)}
	}
	return postings
}

func encodePage(p *index.Page) []byte {
	data := make([]byte, 0, 8*index.PageSize)
	for _, traits := range p {
		data = le.AppendUint64(data, traits)
	}
	return data
}

func decodePage(data []byte) (*index.Page, error) {
	if len(data) != 8*index.PageSize {
		return nil, errDamagedIndex
	}
	var p index.Page
	for i := range p {
		p[i] = le.Uint64(data[8*i:])
	}
	return &p, nil
}

// encodeEntry writes the traits, then each term as its weight, length and text.
func encodeEntry(e index.Entry) []byte {
	data := le.AppendUint64(nil, e.Traits)
	for _, t := range e.Terms {
		data = append(append(le.AppendUint16(data, t.Weight), byte(len(t.Text))), t.Text...) //nolint:gosec // The port bounds the length.
	}
	return data
}

// tailEntry is an encoded entry of at least 8 bytes.
type tailEntry []byte

func (e tailEntry) traits() uint64 { return le.Uint64(e) }

// terms yields each term's text, which is valid only during the call, and weight.
func (e tailEntry) terms() iter.Seq2[[]byte, uint16] {
	return func(yield func([]byte, uint16) bool) {
		for data := e[8:]; len(data) >= 3 && len(data) >= 3+int(data[2]); data = data[3+int(data[2]):] {
			if !yield(data[3:3+int(data[2])], le.Uint16(data)) {
				return
			}
		}
	}
}

func (e tailEntry) decode() index.Entry {
	out := index.Entry{Traits: e.traits()}
	for text, weight := range e.terms() {
		out.Terms = append(out.Terms, index.Term{Text: string(text), Weight: weight})
	}
	return out
}
