package file

import (
	"os"
	"path/filepath"

	"github.com/steward/steward/internal/atomicfile"
)

// replace writes a private file, whole or not at all, and makes its folder if need be.
func replace(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := atomicfile.Write(root, filepath.Base(path), data, 0o600, nil); err != nil {
		return &os.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}
