package file

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/steward/steward/analyzer"
	"github.com/steward/steward/port/store"
)

const maxProfileBytes = 256 << 20

// NewProfileCache returns a cache that keeps one file for each repository in dir,
// which it makes when first needed. Processes may share it. Keep it outside the
// repositories: whoever can write there decides which commands a profile lists.
func NewProfileCache(dir string) analyzer.Cache { return profileCache(dir) }

type profileCache string

func (c profileCache) path(root string) string {
	return filepath.Join(string(c), fmt.Sprintf("profile-%x.json", sha256.Sum256([]byte(root))))
}

func (c profileCache) Get(_ context.Context, root string) (e analyzer.CacheEntry, err error) {
	f, err := os.Open(c.path(root))
	if errors.Is(err, fs.ErrNotExist) {
		return e, fmt.Errorf("profile of %s: %w", root, store.ErrNotFound)
	} else if err != nil {
		return e, err
	}
	defer f.Close()
	if err := json.NewDecoder(io.LimitReader(f, maxProfileBytes)).Decode(&e); err != nil {
		return analyzer.CacheEntry{}, fmt.Errorf("%s is damaged: %w", f.Name(), err)
	}
	return e, nil
}

func (c profileCache) Put(_ context.Context, root string, e analyzer.CacheEntry) error {
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return replace(c.path(root), data)
}
