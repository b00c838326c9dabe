package memory

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/steward/steward/memory/index"
	"github.com/steward/steward/memory/internal/words"
)

// origin is what is being forgotten, and tells which other records were drawn from it.
//
// Most say so in DrawnFrom. But the reducer also sees its earlier summary and notes,
// a host's summaries name no turns, and neither do records of format version 1. So
// a later summary, or record of the reducer, in a turn's conversation counts as
// drawn from it if it has a word that nothing else in the scope could have given it.
type origin struct {
	scope string
	gone  records // It grows by what was drawn.
	ids   map[string]bool
	turns []telltale
}

// telltale is a forgotten turn's words, each with whether no record that stays could be its source.
type telltale struct {
	conversation string
	at           time.Time
	words        map[string]bool
}

// suspect is a record that may have been drawn from a turn.
type suspect struct {
	id, conversation, text string
	from                   []string
	at                     time.Time
	digest                 bool // A model or a host wrote it about its conversation.
	unlisted               bool // It does not list its turns.
}

func (i Item) suspect() suspect {
	from := i.DrawnFrom
	if i.MessageID != "" {
		from = append(slices.Clip(from), i.MessageID)
	}
	listed := len(i.DrawnFrom) > 0
	return suspect{
		id: i.ID, conversation: i.ConversationID, text: i.Title + "\n" + i.Content, from: from, at: i.CreatedAt,
		digest: listed || i.Kind == Episode || i.Source == reducerSource, unlisted: !listed,
	}
}

func (n Note) suspect() suspect {
	listed := len(n.DrawnFrom) > 0
	return suspect{
		id: n.ID, conversation: n.ConversationID, text: n.Summary, from: n.DrawnFrom, at: n.UpdatedAt,
		digest: listed || n.Source == reducerSource, unlisted: !listed,
	}
}

func wordsOf(text string) map[string]bool {
	set := map[string]bool{}
	for _, t := range words.Split(text) {
		if t.Kind == words.Word || t.Kind == words.Pair {
			set[t.Term] = false
		}
	}
	return set
}

// newOrigin must be called while the records are still in the index.
func (s *Service) newOrigin(ctx context.Context, scope string, gone records) (*origin, error) {
	o := &origin{scope: scope, gone: gone, ids: map[string]bool{}}
	for _, item := range gone.items {
		o.ids[item.ID] = true
	}
	for _, n := range gone.notes {
		o.ids[n.ID] = true
	}

	others, err := s.derived(ctx, scope)
	if err != nil {
		return nil, err
	}
	digested := map[string]bool{} // The conversations that have a digest which might stay.
	for _, d := range others.suspects() {
		if d.digest && !o.ids[d.id] {
			digested[d.conversation] = true
		}
	}
	terms := map[string]bool{}
	for _, item := range gone.items {
		if item.Kind == Turn && digested[item.ConversationID] {
			t := telltale{item.ConversationID, item.CreatedAt, wordsOf(item.Content)}
			o.turns = append(o.turns, t)
			maps.Copy(terms, t.words)
		}
	}
	if len(terms) == 0 {
		return o, nil
	}

	digests := slices.DeleteFunc(others.items, func(i Item) bool { return !i.suspect().digest || o.ids[i.ID] })
	elsewhere, err := s.chunksBeside(ctx, scope, slices.Collect(maps.Keys(terms)), slices.Concat(gone.items, digests))
	if err != nil {
		return nil, err
	}
	for _, t := range o.turns {
		for word := range t.words {
			t.words[word] = elsewhere[word] <= 0
		}
	}
	return o, nil
}

// chunksBeside counts, for each term, the indexed chunks that have it and are not of the given items.
func (s *Service) chunksBeside(ctx context.Context, scope string, terms []string, items []Item) (map[string]int, error) {
	found, err := s.cfg.Stores.Index.Find(ctx, scope, index.Lookup{Count: terms})
	if err != nil {
		return nil, fmt.Errorf("search memory: %w", err)
	}
	counts := make(map[string]int, len(terms))
	for i, term := range terms {
		counts[term] = found.Counts[i]
	}
	for _, item := range items {
		for _, chunk := range item.Chunks() {
			for _, term := range chunk.Entry.Terms {
				counts[term.Text]--
			}
		}
	}
	return counts, nil
}

func (r records) suspects() (all []suspect) {
	for _, item := range r.items {
		all = append(all, item.suspect())
	}
	for _, n := range r.notes {
		all = append(all, n.suspect())
	}
	return all
}

// takeDrawn adds the candidates that were drawn from it to o, and returns their erasure.
func (o *origin) takeDrawn(candidates records) Erasure {
	e := Erasure{Scope: o.scope}
	taken := map[string]bool{}
	suspects := candidates.suspects()
	for more := true; more; { // A host may draw one record from another.
		more = false
		for _, d := range suspects {
			if o.ids[d.id] || !o.gave(d) {
				continue
			}
			o.ids[d.id], taken[d.id] = true, true
			e.IDs = append(e.IDs, d.id)
			e.Reread = append(e.Reread, d.from...)
			more = true
		}
	}
	slices.Sort(e.Reread)
	e.Reread = slices.Compact(e.Reread)

	for _, item := range candidates.items {
		if taken[item.ID] {
			o.gone.items = append(o.gone.items, item)
		}
	}
	for _, n := range candidates.notes {
		if taken[n.ID] {
			o.gone.notes = append(o.gone.notes, n)
		}
	}
	return e
}

// gave reports whether d was drawn from o.
func (o *origin) gave(d suspect) bool {
	if slices.ContainsFunc(d.from, func(id string) bool { return o.ids[id] }) {
		return true
	}
	var has map[string]bool
	for _, t := range o.turns {
		if !d.digest || d.conversation != t.conversation || d.at.Before(t.at) {
			continue
		}
		if has == nil {
			has = wordsOf(d.text)
		}
		shared := 0
		for word, alone := range t.words {
			if _, ok := has[word]; !ok {
				continue
			}
			if alone {
				return true
			}
			shared++
		}
		// Without a list of its turns, a record that is mostly this turn's words may be of it too.
		if d.unlisted && shared > 0 && 2*shared >= len(has) {
			return true
		}
	}
	return false
}
