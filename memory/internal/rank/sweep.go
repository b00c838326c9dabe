package rank

import (
	"math"
	"slices"

	"github.com/steward/steward/memory/index"
)

const (
	stride = 4096 // How many chunks are scored at a time, which keeps their scores in the processor's cache.
	margin = 4    // How many chunks after it a term counts for.
)

// stream is a posting list on its way through the first pass.
type stream struct {
	rest   []index.Posting
	weight float32
	spread bool // It is a term of the query, and so saturates and counts for neighbours.
}

// sweep is the first pass. It scores every chunk roughly, taking those that
// were written one after another to be neighbours, and returns the n best.
func (q *query) sweep(n int) []uint32 {
	var streams []stream
	var selected int
	for _, list := range q.origins {
		selected += len(list)
	}
	for _, list := range q.origins {
		streams = append(streams, stream{rest: list, weight: float32(q.rarity(selected))})
	}
	for _, t := range q.terms {
		streams = append(streams, stream{t.postings, float32(t.weight), true}, stream{t.instances, float32(0.6 * q.rarity(len(t.instances))), false})
	}
	var last uint32
	for _, s := range streams {
		if len(s.rest) > 0 {
			last = max(last, s.rest[len(s.rest)-1].Seq)
		}
	}
	var saturation, boost [256]float32
	for i := range boost {
		saturation[i], boost[i] = float32(q.saturation[i]), 1
	}
	for _, speaker := range q.speakers {
		boost[speaker] = 1.5
	}

	best := leaders{limit: n, floor: math.SmallestNonzeroFloat32}
	var scores [stride + 2*margin]float32 // The first is of chunk base-margin.
	for base := uint32(0); base <= last+2*margin; base += stride {
		for i := range streams {
			s := &streams[i]
			end := index.Seek(s.rest, base+stride)
			for _, p := range s.rest[:end] {
				around := (*[2*margin + 1]float32)(scores[(p.Seq-base)%stride:])
				if !s.spread {
					around[margin] += boost[p.Weight>>8] * s.weight
					continue
				}
				score := s.weight * saturation[p.Weight&0xff]
				around[margin-2] += 0.2 * score
				around[margin-1] += 0.2 * score
				around[margin] += boost[p.Weight>>8] * score
				around[margin+1] += 0.5 * score
				around[margin+2] += 0.3 * score
				around[margin+3] += 0.25 * score
				around[margin+4] += 0.2 * score
			}
			s.rest = s.rest[end:]
		}
		for i := range uint32(stride) {
			if scores[i] >= best.floor && base+i >= margin {
				best.add(base+i-margin, scores[i])
			}
		}
		copy(scores[:], scores[stride:])
		clear(scores[2*margin:])
	}
	return best.seqs()
}

// leaders keeps the chunks with the highest scores, and among equals the newest.
type leaders struct {
	limit int
	floor float32  // No lower score can be among them.
	keys  []uint64 // A score's bits, which sort as positive numbers do, above the chunk's number.
}

func (l *leaders) add(seq uint32, score float32) {
	if l.keys = append(l.keys, uint64(math.Float32bits(score))<<32|uint64(seq)); len(l.keys) == 2*l.limit {
		l.trim()
	}
}

func (l *leaders) trim() {
	if len(l.keys) > l.limit {
		slices.Sort(l.keys)
		l.keys = slices.Delete(l.keys, 0, len(l.keys)-l.limit)
		l.floor = math.Float32frombits(uint32(l.keys[0] >> 32))
	}
}

func (l *leaders) seqs() []uint32 {
	l.trim()
	seqs := make([]uint32, len(l.keys))
	for i, key := range l.keys {
		seqs[i] = uint32(key & math.MaxUint32)
	}
	return seqs
}
