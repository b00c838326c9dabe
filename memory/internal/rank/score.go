package rank

import (
	"math"
	"slices"

	"github.com/steward/steward/memory/index"
)

// The signals of a chunk. Those about terms are shares of the query's weight.
const (
	ownTerms      = iota // BM25.
	takenUp              // Its terms that the next two turns use too.
	relatedTerms         // Terms that it lacks, but for a word that starts alike.
	instanceTerms        // Terms that it lacks, but for an instance: "dog" for "pet".
	askedTerms           // Terms in a question that it answers.
	termsBefore          // Terms that it lacks, in the two turns before it.
	termsAround          // Terms in it or up to five turns away.
	bySpeaker            // The query names its speaker; best if first.
	inPeriod             // The query names its date.
	tellsWhen            // The query asks when, and it has a word of time.
	tellsName            // The query asks who, where or which, and it has a name.
	answers              // It follows a question.
	question             // It ends with one.
	opening              // It is near the start of its conversation.
	length
	signalCount
)

type signals [signalCount]float64

// weights were fitted on five LoCoMo conversations by "go test -run TestFit -fit".
var weights = signals{
	ownTerms: 3.6, takenUp: 0.6, relatedTerms: 1.3, instanceTerms: 2.8, askedTerms: 1.8, termsBefore: 1.6, termsAround: 3.1,
	bySpeaker: 2.7, inPeriod: 4.5, tellsWhen: 2.1, tellsName: 2.2, answers: 0.2, question: -0.6, opening: 0.4, length: 0.3,
}

func (s *signals) dot(w *signals) (sum float64) {
	for i := range s {
		sum += s[i] * w[i]
	}
	return sum
}

// reach is how many chunks either way are examined for turns of the same conversation.
const reach = 12

// window is a chunk and those around it.
type window struct {
	seq      uint32
	own      traits
	previous traits // Of the turn before, if any.
	before   int    // How many turns precede it within reach.
	// distance says, for each chunk from seq-reach on, how many turns after
	// this one it is. It is zero for those of other conversations.
	distance [2*reach + 1]int
}

func surroundings(pages map[uint32]*index.Page, seq uint32) *window {
	var near [2*reach + 1]traits
	var page *index.Page
	first := seq - min(seq, reach)
	for at := first; at <= seq+reach; at++ {
		if at == first || at%index.PageSize == 0 {
			page = pages[at/index.PageSize]
		}
		if page != nil {
			near[at+reach-seq] = traits(page[at%index.PageSize])
		}
	}
	w := &window{seq: seq, own: near[reach]}
	if w.own.thread() == 0 {
		return w
	}
	for i, after := 1, 0; i <= reach; i++ {
		if t := near[reach-i]; t.thread() == w.own.thread() {
			if w.before++; w.before == 1 {
				w.previous = t
			}
			w.distance[reach-i] = -w.before
		}
		if near[reach+i].thread() == w.own.thread() {
			after++
			w.distance[reach+i] = after
		}
	}
	return w
}

// replies reports whether the chunk answers the turn before it, as an assistant
// does whenever it says more than "Noted".
func (w *window) replies() bool {
	const threeTerms = 2 * lengthSteps
	return w.previous.has(asks) || w.own.has(byModel) && !w.previous.has(byModel) && w.own.length() >= threeTerms
}

// presence is where in a window a term occurs.
type presence struct {
	weight        uint16 // Of the chunk's own posting.
	own           bool
	before, after int // How many turns away it is nearest; zero if absent.
}

func (w *window) find(list []index.Posting) (p presence) {
	for _, posting := range list[index.Seek(list, w.seq-min(w.seq, reach)):] {
		if posting.Seq > w.seq+reach {
			break
		}
		switch d := w.distance[posting.Seq+reach-w.seq]; {
		case posting.Seq == w.seq:
			p.own, p.weight = true, posting.Weight
		case d < 0:
			p.before = -d
		case d > 0 && p.after == 0:
			p.after = d
		}
	}
	return p
}

func within(turns, limit int) bool { return 0 < turns && turns <= limit }

// score is the second pass. It returns false for a chunk that has nothing to do with the query.
func (q *query) score(w *window) (Match, bool) {
	m := Match{Seq: w.seq}
	if w.own == 0 {
		return m, false
	}
	s := &m.signals
	speaker := slices.Index(q.speakers, w.own.speaker())
	// Between no scaling and full scaling, so that priors count for less in a long query.
	scale := 1 / math.Sqrt(max(q.mass, q.rarity(q.chunks/2))*q.rarity(1))
	var held cover
	var touched bool
	for i := range q.terms {
		t := &q.terms[i]
		p, share := w.find(t.postings), t.weight*scale
		var instance float64
		if p.own {
			s[ownTerms] += share * q.saturation[p.weight&0xff]
			s[takenUp] += share * is(within(p.after, 2))
			if t.name && w.own.speaker() == 0 { // Nobody said it, but it is about them.
				speaker = 0
			}
		} else {
			if w.find(t.instances).own {
				instance = min(t.weight, q.rarity(len(t.instances)))
			}
			s[relatedTerms] += share * is(w.find(t.related).own)
			s[instanceTerms] += instance * scale
			s[termsBefore] += share * is(within(p.before, 2))
		}
		s[askedTerms] += share * is(p.before == 1 && w.previous.has(asks))
		s[termsAround] += share * is(p.own || within(p.before, 5) || within(p.after, 4))
		// Whoever looks up one word wants that word, and not what was said nearby.
		nearby := q.words > 1 && (within(p.before, 2) || within(p.after, 2))
		touched = touched || p.own || instance > 0 || nearby

		switch {
		case t.name || t.minor:
		case p.own || p.before == 1 || p.after == 1:
			held.terms, held.weight = held.terms+1, held.weight+t.weight
			m.Direct = m.Direct || p.own || p.before == 1 && w.replies()
		case instance > 0:
			held.terms, held.weight, m.Direct = held.terms+1, held.weight+instance/2, true
		}
	}
	alone := w.own.thread() == 0
	held.named, held.dated = speaker >= 0, q.period.nearness(w.own.day()) > 0
	s[bySpeaker] = is(speaker == 0) + 0.5*is(speaker > 0)
	s[inPeriod] = q.period.nearness(w.own.day())
	s[tellsWhen] = is(q.wantsTime && w.own.has(tellsTime))
	s[tellsName] = is(q.wantsName && w.own.has(hasName))
	s[answers] = is(alone || w.previous.has(asks))
	s[question] = is(!alone && w.own.has(endsAsking))
	s[opening] = is(w.before <= 2)
	// Beyond a paragraph, more length is no more reason to matter.
	s[length] = min(float64(w.own.length())/lengthSteps, 5.5) / 4

	selected := held.dated && len(q.origins) > 0 || held.named && q.topic == 0
	m.Direct = m.Direct || selected && (held.named || q.topic == 0)
	m.Score, m.Fit = s.dot(&weights), q.fit(held)
	return m, touched || selected || m.Direct
}

func is(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
