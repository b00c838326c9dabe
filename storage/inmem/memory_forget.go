package inmem

import (
	"context"

	"github.com/steward/steward/memory"
)

func (m archive) Forget(ctx context.Context, sel memory.Selection) (int, error) {
	return get(ctx, m.db, func() (int, error) {
		s := m.scope(sel.Scope)
		whole := sel == memory.Selection{Scope: sel.Scope}
		if whole {
			delete(m.scopes, sel.Scope)
		}
		return m.remove(s, !whole, func(conversationID, id string) bool { return picks(sel, conversationID, id) }), nil
	})
}

// remove deletes the picked items and notes, and the units of conversations that have no more to reduce.
func (m *memoryState) remove(s *memoryScope, unindex bool, picked func(conversationID, id string) bool) int {
	dirty := map[memory.Conversation]bool{}
	n := s.items.remove(func(a *archived) bool {
		if !picked(a.ConversationID, a.ID) {
			return false
		}
		if unindex {
			s.unlink(a)
		}
		if a.unreduced {
			dirty[a.Conversation()] = true
		}
		return true
	})
	for c := range dirty {
		if len(m.unreduced(c, 1)) == 0 {
			delete(m.work, c.Unit())
		}
	}
	return n + s.notes.remove(func(n *memory.Note) bool { return picked(n.ConversationID, n.ID) })
}

type upkeep struct{ *memoryState }

func (m upkeep) Derived(ctx context.Context, scope string) ([]memory.Item, error) {
	return get(ctx, m.db, func() (items []memory.Item, _ error) {
		for a := range m.scope(scope).items.all {
			if a.Kind != memory.Turn {
				items = append(items, a.copy())
			}
		}
		return items, nil
	})
}

func (m upkeep) Erase(ctx context.Context, e memory.Erasure) (int, error) {
	ids := map[string]bool{}
	for _, id := range e.IDs {
		ids[id] = true
	}
	return get(ctx, m.db, func() (int, error) {
		s := m.scope(e.Scope)
		n := m.remove(s, true, func(_, id string) bool { return ids[id] })
		for _, id := range e.Reread {
			if a := s.items.find(id); a != nil && a.Kind == memory.Turn {
				a.unreduced = true
				m.readyAt(a.Conversation().Unit(), memory.ReduceKind, e.ReduceAt)
			}
		}
		return n, nil
	})
}

// There are no files, and no older formats.

func (upkeep) Scrub(context.Context) error   { return nil }
func (upkeep) Reindex(context.Context) error { return nil }
