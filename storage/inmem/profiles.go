package inmem

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/steward/steward/analyzer"
	"github.com/steward/steward/port/store"
)

// NewProfileCache returns an empty cache, which keeps one entry for each repository.
func NewProfileCache() analyzer.Cache { return &profileCache{entries: map[string][]byte{}} }

type profileCache struct {
	mu      sync.Mutex
	entries map[string][]byte // As JSON, so that callers share nothing.
}

func (c *profileCache) Get(_ context.Context, root string) (e analyzer.CacheEntry, err error) {
	c.mu.Lock()
	data, ok := c.entries[root]
	c.mu.Unlock()
	if !ok {
		return e, fmt.Errorf("profile of %s: %w", root, store.ErrNotFound)
	}
	err = json.Unmarshal(data, &e)
	return e, err
}

func (c *profileCache) Put(_ context.Context, root string, e analyzer.CacheEntry) error {
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries[root] = data
	return nil
}
