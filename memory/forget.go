package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
)

// ForgetHook is for copies of what [Service.Inject] and memory_recall have returned
// from a scope. It must store each as redact returns it, which is without what is
// being forgotten. It may be called more than once for that, and its error fails the call.
type ForgetHook func(ctx context.Context, scope string, redact func(text string) string) error

// Forget removes an item or a note for good, or returns [store.ErrNotFound].
//
// What was drawn from it goes too, and the reducer reads the other turns that
// this was drawn from again. So do its index terms, and the copies that
// [Config.OnForget] knows of. On SQLite the file is then rewritten, which takes
// time in step with its size: to forget many, use [Service.ForgetIDs].
func (s *Service) Forget(ctx context.Context, scope, id string) error {
	_, err := s.ForgetIDs(ctx, scope, id)
	return err
}

// ForgetIDs is [Service.Forget] for several items and notes, and returns how many
// records it removed. If an id is unknown it removes none.
func (s *Service) ForgetIDs(ctx context.Context, scope string, ids ...string) (int, error) {
	if len(ids) == 0 || slices.Contains(ids, "") { // An empty id must never widen to the scope.
		return 0, invalid.Field("id", "is required")
	}
	gone, err := s.recordsByID(ctx, scope, ids)
	if errors.Is(err, store.ErrNotFound) {
		// This may be the repeat of a call that removed the records, and failed to scrub.
		return 0, errors.Join(err, s.scrub(ctx))
	}
	if err != nil {
		return 0, err
	}
	return s.purge(ctx, scope, gone, func() (int, error) { return s.erase(ctx, Erasure{Scope: scope, IDs: ids}) })
}

// ForgetConversation is [Service.Forget] for all of a conversation. It returns how many records that was.
func (s *Service) ForgetConversation(ctx context.Context, scope, conversationID string) (int, error) {
	if conversationID == "" {
		return 0, invalid.Field("conversation_id", "is required")
	}
	sel := Selection{Scope: scope, ConversationID: conversationID}
	var gone records
	for item, err := range s.all(ctx, sel) {
		if err != nil {
			return 0, err
		}
		gone.items = append(gone.items, item)
	}
	notes, err := s.allNotes(ctx, scope)
	if err != nil {
		return 0, err
	}
	gone.notes = slices.DeleteFunc(notes, func(n Note) bool { return n.ConversationID != conversationID })
	return s.purge(ctx, scope, gone, func() (int, error) { return s.cfg.Stores.Archive.Forget(ctx, sel) })
}

// ForgetScope is [Service.Forget] for everything in a scope. It returns how many records that was.
func (s *Service) ForgetScope(ctx context.Context, scope string) (int, error) {
	return s.ForgetScopes(ctx, scope)
}

// ForgetScopes is [Service.ForgetScope] for several, and rewrites the store's files only once.
func (s *Service) ForgetScopes(ctx context.Context, scopes ...string) (removed int, _ error) {
	for _, scope := range scopes {
		if err := checkScope(scope); err != nil {
			return removed, err
		}
		n, err := s.cfg.Stores.Archive.Forget(ctx, Selection{Scope: scope})
		if err != nil {
			return removed, err
		}
		removed += n
		if err := s.forgetCopies(ctx, scope, func(string) bool { return true }); err != nil {
			return removed, err
		}
	}
	return removed, s.scrub(ctx)
}

// Expire removes those of a scope's items, other than turns, for which old is true, and counts
// them. It is for retention: unlike [Service.Forget], it leaves their copies and rewrites no file.
func (s *Service) Expire(ctx context.Context, scope string, old func(Item) bool) (int, error) {
	found, err := s.derived(ctx, scope)
	if err != nil {
		return 0, err
	}
	erasure := Erasure{Scope: scope, Aged: true}
	for _, item := range found.items {
		if old(item) {
			erasure.IDs = append(erasure.IDs, item.ID)
		}
	}
	if len(erasure.IDs) == 0 {
		return 0, nil
	}
	return s.erase(ctx, erasure)
}

// records is some of a scope.
type records struct {
	items []Item
	notes []Note
}

func (s *Service) recordsByID(ctx context.Context, scope string, ids []string) (records, error) {
	notes, err := s.allNotes(ctx, scope)
	if err != nil {
		return records{}, err
	}
	var found records
	for _, id := range ids {
		at := slices.IndexFunc(notes, func(n Note) bool { return n.ID == id })
		if at >= 0 {
			found.notes = append(found.notes, notes[at])
		}
		item, err := s.Get(ctx, scope, id)
		if at >= 0 && errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return records{}, err
		}
		found.items = append(found.items, item)
	}
	return found, nil
}

// purge calls remove, which takes the records away or changes their text, and
// removes every other trace of them. It returns how many records went in all.
//
// The traces go first, so that a call which fails can be repeated. They go again
// afterwards, for what the reducer or a run has made of the records meanwhile.
func (s *Service) purge(ctx context.Context, scope string, gone records, remove func() (int, error)) (int, error) {
	origin, err := s.newOrigin(ctx, scope, gone)
	if err != nil {
		return 0, err
	}
	before, err := s.removeTraces(ctx, origin)
	if err != nil {
		return 0, err
	}
	n, err := remove()
	if err != nil {
		return before, err
	}
	after, err := s.removeTraces(ctx, origin)
	if err != nil {
		return before + n, err
	}
	return before + n + after, s.scrub(ctx)
}

func (s *Service) removeTraces(ctx context.Context, o *origin) (int, error) {
	candidates, err := s.derived(ctx, o.scope)
	if err != nil {
		return 0, err
	}
	erasure := o.takeDrawn(candidates)
	if err := s.forgetCopies(ctx, o.scope, o.gone.quotedBy()); err != nil {
		return 0, err
	}
	if len(erasure.IDs) == 0 {
		return 0, nil
	}
	erasure.ReduceAt = s.now().Add(s.cfg.Idle)
	return s.erase(ctx, erasure)
}

// derived returns the records of a scope that are not turns.
func (s *Service) derived(ctx context.Context, scope string) (records, error) {
	notes, err := s.allNotes(ctx, scope)
	if err != nil {
		return records{}, err
	}
	if upkeep := s.cfg.Stores.Upkeep; upkeep != nil {
		items, err := upkeep.Derived(ctx, scope)
		return records{items, notes}, err
	}
	found := records{notes: notes}
	for item, err := range s.all(ctx, Selection{Scope: scope}) {
		if err != nil {
			return records{}, err
		}
		if item.Kind != Turn {
			found.items = append(found.items, item)
		}
	}
	return found, nil
}

func (s *Service) erase(ctx context.Context, e Erasure) (int, error) {
	if upkeep := s.cfg.Stores.Upkeep; upkeep != nil {
		return upkeep.Erase(ctx, e)
	}
	removed := 0
	for _, id := range e.IDs {
		n, err := s.cfg.Stores.Archive.Forget(ctx, Selection{Scope: e.Scope, ID: id})
		if err != nil {
			return removed, err
		}
		removed += n
	}
	return removed, nil
}

func (s *Service) forgetCopies(ctx context.Context, scope string, quotes func(bullet string) bool) error {
	if s.cfg.OnForget == nil {
		return nil
	}
	redact := func(text string) string { return redactBlocks(text, quotes) }
	if err := s.cfg.OnForget(ctx, scope, redact); err != nil {
		return fmt.Errorf("forget what was recalled from scope %q: %w", scope, err)
	}
	return nil
}

func (s *Service) scrub(ctx context.Context) error {
	if s.cfg.Stores.Upkeep == nil {
		return nil
	}
	if err := s.cfg.Stores.Upkeep.Scrub(ctx); err != nil {
		return fmt.Errorf("forgotten text is still in the database's files, until the next forgetting or start: %w", err)
	}
	return nil
}
