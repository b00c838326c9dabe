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
	"sync"
	"time"
)

// Errors that stores return, wrapped with what they are about.
var (
	// ErrNotFound means that no record has the given id.
	ErrNotFound = errors.New("not found")
	// ErrConflict means that a record is not in the state that a change
	// requires. Nothing was changed.
	ErrConflict = errors.New("conflict")
	// ErrGone means that the database's file was removed or replaced while it was
	// open. Nothing more can be stored, and what was just written is lost.
	ErrGone = errors.New("the database is gone")
)

// Health is how a daemon looks after a database.
type Health interface {
	// Present returns [ErrGone] if the database is. It is cheap, and does not use the database.
	Present() error
	// Probe commits a write that changes nothing.
	Probe(ctx context.Context) error
	// Size returns about how many bytes the database holds.
	Size(ctx context.Context) (int64, error)
}

// Roll is a [Health] that knows which processes do the background work.
type Roll interface {
	// Attend stores d in place of any with its id, and removes all whose Until is not after now.
	Attend(ctx context.Context, d Daemon, now time.Time) error

	// Daemons returns those whose Until is after now.
	Daemons(ctx context.Context, now time.Time) ([]Daemon, error)
}

// Daemon is a process that does the background work.
type Daemon struct {
	ID        string
	Workspace string // What identifies the folder in which its tools work.
	Group     string
	Until     time.Time // When it counts as dead, unless it is heard of again.
}

// Retention says which ended records to prune.
type Retention struct {
	Before time.Time // Those that ended before this time.
}

// Watcher is a store that can tell of other processes' writes, so that they are
// seen before the next poll. Each port says what counts as a change.
type Watcher interface {
	// Watch calls changed after each change, and whenever it may have missed
	// one, until ctx ends. It returns at once if it cannot tell. changed must not block.
	Watch(ctx context.Context, changed func())
}

// Watch has port call changed, if it is a [Watcher], until stop is called.
func Watch[Port any](ctx context.Context, port Port, changed func()) (stop func()) {
	w, ok := any(port).(Watcher)
	if !ok {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() { w.Watch(ctx, changed) })
	return func() {
		cancel()
		wg.Wait()
	}
}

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
