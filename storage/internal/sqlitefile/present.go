package sqlitefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/steward/steward/port/store"
)

// presence tells whether a database's files are still those that were opened.
// SQLite goes on writing to a file that has been removed, where nobody can find it.
type presence map[string]fs.FileInfo

// note remembers the database and its log, which lasts for as long as a connection does.
func (p presence) note(path string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	for _, name := range []string{path, path + "-wal"} {
		if info, err := os.Stat(name); err == nil {
			p[name] = info
		}
	}
	return nil
}

func (p presence) check() error {
	for name, opened := range p {
		info, err := os.Stat(name)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w: %s has been removed or moved", store.ErrGone, name)
		}
		if err == nil && !os.SameFile(info, opened) {
			return fmt.Errorf("%w: %s has been replaced", store.ErrGone, name)
		}
	}
	return nil
}
