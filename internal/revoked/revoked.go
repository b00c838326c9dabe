// Package revoked is storage.Revoked for one process.
package revoked

import (
	"context"
	"maps"
	"sync"
	"time"
)

// List is empty at its zero value, and safe for concurrent use.
type List struct {
	mu    sync.Mutex
	until map[string]time.Time
}

// Add implements storage.Revoked.
func (l *List) Add(ctx context.Context, key string, now, until time.Time) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.until == nil {
		l.until = map[string]time.Time{}
	}
	maps.DeleteFunc(l.until, func(_ string, t time.Time) bool { return t.Before(now) })
	if _, listed := l.until[key]; !listed {
		l.until[key] = until
	}
	return nil
}

// Has implements storage.Revoked.
func (l *List) Has(ctx context.Context, key string) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, listed := l.until[key]
	return listed, ctx.Err()
}
