package compiler

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/steward/steward/compiler/requirement"
)

// distribute gives each criterion that belongs to no work to the one that shares
// its rarer words. An outcome is about the whole, and is left to the review.
func (j *job) distribute(loose []item, b *breakdown) {
	if len(b.works) == 0 {
		return
	}
	holders := map[string][]int{}
	sizes := make([]float64, len(b.works))
	canBuild := make([]bool, len(b.works))
	for i, w := range b.works {
		canBuild[i] = !w.onlyDocuments() && !w.onlyTests()
		text := []string{w.title, w.description}
		for _, it := range slices.Concat(w.criteria, w.tasks) {
			text = append(text, it.Text)
		}
		for _, term := range terms(strings.Join(text, " ")) {
			holders[term], sizes[i] = append(holders[term], i), sizes[i]+1
		}
	}
	citesAny := slices.ContainsFunc(j.Requirement.Steps, func(s requirement.Step) bool { return len(s.Criteria) > 0 })
	for _, it := range loose {
		if it.Kind == requirement.Outcome && !j.omits(StageReview) {
			continue
		}
		if it.isDocumentation() && !j.omits(StageDocumentation) {
			b.docs = append(b.docs, it)
			continue
		}
		scores := make([]float64, len(b.works))
		for _, term := range terms(it.Text) {
			for _, i := range holders[term] {
				scores[i] += math.Log(float64(len(b.works))/float64(len(holders[term]))) / math.Sqrt(sizes[i])
			}
		}
		for i, w := range b.works {
			if slices.ContainsFunc(w.parts(), func(part item) bool { return overlaps(part.files, it.files) }) {
				scores[i] += 100 // A shared file outweighs any words.
			}
			if spec, _, joined := strings.Cut(w.key, "/"); joined && !strings.HasPrefix(it.ID, spec+"/") {
				scores[i] = -2 // It is another spec's.
			} else if !canBuild[i] {
				scores[i] = -1 // Its words are those of the criteria, since it describes or tests them.
			}
			scores[i] = math.Round(scores[i] * 1e6) // So that no processor's rounding breaks a tie.
		}
		w := b.works[slices.Index(scores, slices.Max(scores))]
		w.related = append(w.related, it)
		if it.Kind == requirement.Scenario && citesAny && len(b.works) > 1 {
			j.warn("No step cites criterion %s; it is given to %q, whose words are nearest.", it.ID, w.title)
		}
	}
}

// terms returns the distinct words of text, cut to a crude stem. Scripts that
// have no spaces give each pair of characters.
func terms(text string) (all []string) {
	for _, word := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		runes := []rune(word)
		if slices.ContainsFunc(runes, func(r rune) bool {
			return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
		}) {
			for i := 1; i < len(runes); i++ {
				all = append(all, string(runes[i-1:i+1]))
			}
		} else if len(runes) > 3 {
			all = append(all, string(runes[:min(len(runes), 5)]))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
