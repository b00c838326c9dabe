// Package paging narrows listings.
package paging

import (
	"context"

	"github.com/steward/steward/port/store"
)

// Where returns a page of the items that match, and reads on until it is full.
// It keeps a listing right when a host's store passes over a field of its query.
func Where[T any](ctx context.Context, p store.Paging, match func(T) bool, list func(context.Context, store.Paging) (store.Page[T], error)) (store.Page[T], error) {
	found := store.Page[T]{Items: []T{}}
	for size := p.Size(); ; {
		page, err := list(ctx, p)
		if err != nil {
			return store.Page[T]{}, err
		}
		for _, item := range page.Items {
			if match(item) {
				found.Items = append(found.Items, item)
			}
		}
		if page.Next == "" || len(found.Items) >= size {
			found.Next = page.Next
			return found, nil
		}
		p = store.Paging{Limit: size - len(found.Items), Cursor: page.Next}
	}
}
