package file

import (
	"errors"
	"os"
	"path/filepath"
)

// replace writes a private file beside its place and renames it, so that a reader
// or a crash finds the old content or the new, whole.
func replace(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, ".steward-*.tmp")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name()) // The first error is the one that matters.
		return err
	}
	// Not every system can sync a directory, and the file is in place already.
	if d, err := os.Open(dir); err == nil {
		_ = errors.Join(d.Sync(), d.Close())
	}
	return nil
}
