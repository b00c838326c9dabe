// Package store holds what every store port has in common: errors and paging.
//
// The ports themselves sit beside the packages that use them. In each, one
// method is one transaction, a call that returns success has committed, and
// no value is shared with the caller after the call.
package store

import (
	"context"
	"errors"
	"iter"
)

// Errors that stores return, wrapped with what they are about.
var (
	// ErrNotFound means that no record has the given id.
	ErrNotFound = errors.New("not found")
	// ErrConflict means that a record is not in the state that a change
	// requires. Nothing was changed.
	ErrConflict = errors.New("conflict")
)

const (
	defaultLimit = 50
	maxLimit     = 1000
)

// Paging selects one page of a listing. The zero value is the first page.
type Paging struct {
	Limit  int    // The most items on the page; zero means 50, and more than 1,000 means 1,000.
	Cursor string // The Next of the page before.
}

// Size returns the number of items that a full page holds.
func (p Paging) Size() int {
	if p.Limit <= 0 {
		return defaultLimit
	}
	return min(p.Limit, maxLimit)
}

// Page is one page of a listing.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty"` // The cursor of the next page; empty on the last.
}

// All yields every item of a listing, asking list for one page at a time. It
// ends after yielding an error.
func All[T any](ctx context.Context, list func(context.Context, Paging) (Page[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for p := (Paging{Limit: maxLimit}); ; {
			page, err := list(ctx, p)
			if err != nil {
				var zero T
				yield(zero, err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if page.Next == "" {
				return
			}
			p.Cursor = page.Next
		}
	}
}
