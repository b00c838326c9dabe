package memory

import (
	"cmp"
	"strings"
	"time"

	"github.com/steward/steward/internal/injected"
	"github.com/steward/steward/internal/runes"
)

// rivals reports whether two hits say nearly the same, so that one may correct the other.
func rivals(a, b *found) bool {
	shared := sharedWords(a, b)
	return shared > 0 && 2*shared >= max(len(a.words()), len(b.words()))
}

// overlap is rivals that also holds if one of the two says much else besides.
func overlap(a, b *found) bool {
	shared := sharedWords(a, b)
	return rivals(a, b) || shared > 1 && 2*shared >= min(len(a.words()), len(b.words()))
}

// sharedWords is zero for the hits of two speakers, who may differ without either being out of date.
func sharedWords(a, b *found) (shared int) {
	if a.Speaker != b.Speaker || a.Role != b.Role {
		return 0
	}
	for word := range a.words() {
		if _, ok := b.words()[word]; ok {
			shared++
		}
	}
	return shared
}

func (f *found) words() map[string]bool {
	if f.terms == nil {
		f.terms = wordsOf(f.Text)
	}
	return f.terms
}

// newer reports whether a was said after b, or at the same time and stored later.
func newer(a, b *found) bool {
	return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.seq, b.seq)) > 0
}

// leadWithLatest moves the newest rival of the best hit to the front. Hits that differ
// in a word or two score alike, and chance must not push the current one out of the bullets.
func leadWithLatest(hits []*found) {
	latest := 0
	for i, h := range hits {
		if newer(h, hits[latest]) && rivals(hits[0], h) && !strings.HasSuffix(h.Text, "?") {
			latest = i
		}
	}
	if latest > 0 {
		lead := hits[latest]
		copy(hits[1:], hits[:latest])
		hits[0] = lead
	}
}

// render puts hits in the tag by which [Service.Add] knows not to store them again.
// Where it could be unclear which is current, it gives the time of day, and marks the latest of those that overlap.
func (s *Service) render(hits []*found) string {
	var lines strings.Builder
	for _, h := range hits {
		at := speakersTime(h.CreatedAt, s.cfg.Location)
		layout := time.DateOnly
		var supersedes, superseded bool
		for _, other := range hits {
			if other == h {
				continue
			}
			sameDay := speakersTime(other.CreatedAt, s.cfg.Location).Format(time.DateOnly) == at.Format(time.DateOnly)
			if sameDay && other.CreatedAt.Sub(at).Abs() >= time.Minute {
				layout = time.DateOnly + " 15:04"
			}
			if overlap(h, other) {
				supersedes = true
				superseded = superseded || newer(other, h)
			}
		}

		line := describe(h.Hit, at.Format(layout))
		if supersedes && !superseded {
			line += " (latest)"
		}
		lines.WriteString(bullet(line))
	}
	return "<" + injected.RecallTag + ">\n" + lines.String() + "</" + injected.RecallTag + ">"
}

// speakersTime returns the time of an item in its speaker's zone, or if that is unknown in the asker's.
func speakersTime(t time.Time, asker *time.Location) time.Time {
	if _, offset := t.Zone(); offset != 0 {
		return t
	}
	return t.In(asker)
}

// describe gives a hit as a model sees it: what was said, where, by whom and when.
func describe(h Hit, when string) string {
	text := h.Text
	if h.Title != "" {
		text = runes.Shorten(h.Title, titleRunes) + ": " + text
	}
	if h.ConversationTitle != "" {
		text += " (from: " + runes.Shorten(h.ConversationTitle, titleRunes) + ")"
	}
	if who := cmp.Or(h.Speaker, string(h.Role)); who != "" {
		when = who + ", " + when
	}
	return text + " [" + when + "]"
}

func hitsOf(list []*found) []Hit {
	hits := make([]Hit, len(list))
	for i, f := range list {
		hits[i] = f.Hit
	}
	return hits
}
