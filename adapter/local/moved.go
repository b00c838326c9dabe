package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/steward/steward/internal/atomicfile"
)

// Former returns the paths that the workspace has had, the first first, if the
// given database file lies inside it and so moves with it. They are kept beside
// that file, in one whose name ends in "-paths", to which this one is added.
func (w *Workspace) Former(database string) ([]string, error) {
	database, err := filepath.EvalSymlinks(database)
	if err != nil {
		return nil, err
	}
	rel, err := filepath.Rel(w.Dir(), database)
	if err != nil || !filepath.IsLocal(rel) {
		return nil, nil //nolint:nilerr // It lies on another volume, and so outside.
	}

	file := database + "-paths"
	var paths []string
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &paths)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s, the list of the workspace's paths: %w", file, err)
	}
	if slices.Contains(paths, w.Dir()) {
		return paths, nil
	}

	paths = append(paths, w.Dir())
	data, err = json.Marshal(paths)
	if err != nil {
		return nil, err
	}
	// Where this cannot be written, neither can any work that would depend on it.
	_ = atomicfile.Write(w.root, rel+"-paths", data, 0o600, nil)
	return paths, nil
}
