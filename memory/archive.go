package memory

import (
	"context"
	"fmt"

	"github.com/steward/steward/internal/field"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
)

// Add stores items in one transaction, and returns how many were new. An item
// whose id is taken changes nothing, so a call can be repeated. Injected memory
// is cut from the content, and an item with nothing else is passed over.
//
// A new turn puts off the reduction of its conversation until that has been
// idle. After a compaction, add its summary as an [Episode].
func (s *Service) Add(ctx context.Context, scope string, items ...Item) (added int, err error) {
	if err := checkScope(scope); err != nil || !s.on() {
		return 0, err
	}
	now := s.now()
	batch := Batch{ReduceAt: now.Add(s.cfg.Idle)}
	var bad invalid.Error
	for i, item := range items {
		item, err := item.prepare(scope, now)
		bad.Merge(fmt.Sprintf("items[%d]", i), err)
		if item.Content != "" {
			batch.Items = append(batch.Items, item)
		}
	}
	if err := bad.Err(); err != nil || len(batch.Items) == 0 {
		return 0, err
	}
	outcomes, err := s.cfg.Stores.Archive.Write(ctx, batch)
	if err != nil {
		return 0, fmt.Errorf("add to memory: %w", err)
	}
	for _, o := range outcomes {
		if o == Stored {
			added++
		}
	}
	return added, nil
}

// Get returns an item, or [store.ErrNotFound].
func (s *Service) Get(ctx context.Context, scope, id string) (Item, error) {
	if id == "" {
		return Item{}, invalid.Field("id", "is required")
	}
	page, err := s.List(ctx, Query{Selection{Scope: scope, ID: id}, store.Paging{Limit: 1}})
	if err != nil {
		return Item{}, err
	} else if len(page.Items) == 0 {
		return Item{}, notFound(scope, id)
	}
	return page.Items[0], nil
}

func notFound(scope, id string) error {
	return fmt.Errorf("memory %q in scope %q: %w", id, scope, store.ErrNotFound)
}

// List returns the selected items, in the order in which they were added.
func (s *Service) List(ctx context.Context, q Query) (store.Page[Item], error) {
	if err := q.check(); err != nil {
		return store.Page[Item]{}, err
	}
	return s.cfg.Stores.Items.List(ctx, q)
}

// Scopes lists the scopes that hold anything.
func (s *Service) Scopes(ctx context.Context) ([]string, error) {
	return s.cfg.Stores.Items.Scopes(ctx)
}

// Update replaces the content of an item, which is then found by its new words only.
func (s *Service) Update(ctx context.Context, scope, id, content string) (Item, error) {
	item, err := s.Get(ctx, scope, id)
	if err != nil {
		return Item{}, err
	}
	if !item.hasOwnTitle() {
		item.Title = ""
	}
	item.Content, item.UpdatedAt = content, s.now()
	if item, err = item.prepare(scope, item.UpdatedAt); err != nil {
		return Item{}, err
	} else if item.Content == "" {
		return Item{}, invalid.Field("content", "is empty: to remove the item, forget it")
	}
	if err := s.cfg.Stores.Archive.Replace(ctx, item); err != nil {
		return Item{}, err
	}
	return item, nil
}

// Forget removes an item or a note, or returns [store.ErrNotFound]. What the
// reducer drew from it stays, until its conversation is forgotten.
func (s *Service) Forget(ctx context.Context, scope, id string) error {
	if id == "" {
		return invalid.Field("id", "is required")
	}
	n, err := s.forget(ctx, Selection{Scope: scope, ID: id})
	if err == nil && n == 0 {
		return notFound(scope, id)
	}
	return err
}

// ForgetConversation removes a conversation's turns, and the items and notes
// that were drawn from them. It returns how many records that was.
func (s *Service) ForgetConversation(ctx context.Context, scope, conversationID string) (int, error) {
	if conversationID == "" {
		return 0, invalid.Field("conversation_id", "is required")
	}
	return s.forget(ctx, Selection{Scope: scope, ConversationID: conversationID})
}

// ForgetScope removes everything in a scope, and returns how many records that was.
func (s *Service) ForgetScope(ctx context.Context, scope string) (int, error) {
	return s.forget(ctx, Selection{Scope: scope})
}

func (s *Service) forget(ctx context.Context, sel Selection) (int, error) {
	if err := sel.check(); err != nil {
		return 0, err
	}
	return s.cfg.Stores.Archive.Forget(ctx, sel)
}

func (sel Selection) check() error {
	var bad invalid.Error
	bad.Merge("", checkScope(sel.Scope))
	bad.Merge("conversation_id", field.Name(sel.ConversationID))
	bad.Merge("id", field.Name(sel.ID))
	return bad.Err()
}
