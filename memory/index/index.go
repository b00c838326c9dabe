// Package index is the port through which memory searches an archive.
//
// Each scope has an inverted index of its chunks, which are numbered from zero
// in the order of writing. A store keeps what it is given and interprets none
// of it: terms, weights and traits are made and read by the memory package, so
// every store ranks alike. Only implementers of a store need this package.
package index

import "context"

// Entry is what the index holds about one chunk.
type Entry struct {
	Terms  []Term // No two have the same text.
	Traits uint64 // Never zero.
}

// Term is one key under which a chunk is found.
type Term struct {
	Text   string // Valid UTF-8 without control characters, of at most 255 bytes.
	Weight uint16
}

// Posting says that a chunk has a term.
type Posting struct {
	Seq    uint32 // The chunk's number.
	Weight uint16
}

// PageSize is the number of chunks on a [Page].
const PageSize = 64

// Page holds the traits of consecutive chunks: those of chunk n are at
// n%PageSize on page n/PageSize. They are zero for a chunk that is not indexed.
type Page [PageSize]uint64

// Lookup asks about terms. None is in either list twice, or in both.
type Lookup struct {
	Count []string // Those of which only the number of postings is wanted.
	Read  []string
}

// Found answers a [Lookup].
type Found struct {
	Chunks   int         // How many the index holds.
	Postings int         // How many terms those have in all.
	Counts   []int       // For each term to count.
	Lists    [][]Posting // For each term to read, in rising order of Seq.
}

// Reader reads the indexes of a store. It sees every write that has committed,
// in any process. A scope that holds nothing has an empty index.
type Reader interface {
	// Find looks terms up.
	Find(ctx context.Context, scope string, l Lookup) (Found, error)

	// Traits returns the pages with the given numbers. It may leave out empty ones.
	Traits(ctx context.Context, scope string, pages []uint32) (map[uint32]*Page, error)
}
