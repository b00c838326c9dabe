package rank

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/memory/index"
)

func TestSweepCrossesStrides(t *testing.T) {
	for _, seq := range []uint32{2, stride - 3, stride - 1, stride, stride + 1, 3*stride - 2} {
		q := &query{chunks: 1, terms: []term{{weight: 1, postings: []index.Posting{{Seq: seq}}}}}
		q.weigh(9)
		assert.ElementsMatch(t, []uint32{seq - 2, seq - 1, seq, seq + 1, seq + 2, seq + 3, seq + 4}, q.sweep(10))
		assert.ElementsMatch(t, []uint32{seq, seq + 1}, q.sweep(2))
	}
}

func TestLeadersPreferTheNewest(t *testing.T) {
	l := leaders{limit: 2}
	l.add(0, 2)
	for seq := uint32(1); seq <= 9; seq++ {
		l.add(seq, 1)
	}
	assert.ElementsMatch(t, []uint32{0, 9}, l.seqs())
}
