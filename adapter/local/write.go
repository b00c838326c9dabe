package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/steward/steward/port/invalid"
)

type writeInput struct {
	Path    string `json:"path" jsonschema:"The file, relative to the working directory."`
	Content string `json:"content" jsonschema:"The whole new content."`
}

func (w *Workspace) writeFile(ctx context.Context, in writeInput) (string, error) {
	if in.Path == "" || os.IsPathSeparator(in.Path[len(in.Path)-1]) {
		return "", invalid.Field("path", "must name a file, not a directory")
	}
	rel, err := w.locate(ctx, in.Path)
	if err != nil {
		return "", err
	}
	if err := w.replace(rel, in.Content); err != nil {
		return "", pathError(in.Path, err)
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(in.Content), in.Path), nil
}

// replace writes a file beside its place and renames it, so that a reader or a
// crash finds the old content or the new, whole.
func (w *Workspace) replace(rel, content string) error {
	old, err := w.writable(rel)
	if err != nil {
		return err
	}
	dir := filepath.Dir(rel)
	if err := w.root.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	mode := fs.FileMode(0o666) // Less the umask, as for any new file.
	if old != nil {
		mode = 0o600
	}
	temp := filepath.Join(dir, ".steward-"+rand.Text()+".tmp")
	f, err := w.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err = errors.Join(fill(f, content, old), f.Close()); err == nil {
		err = w.root.Rename(temp, rel)
	}
	if err != nil {
		_ = w.root.Remove(temp) // The first error is the one that matters.
		return err
	}
	// Not every system can sync a directory, and the file is in place already.
	if d, err := w.root.Open(dir); err == nil {
		_ = errors.Join(d.Sync(), d.Close())
	}
	return nil
}

// writable describes the file that is to be replaced, if there is one. A rename
// would go through even where that file is protected from writing.
func (w *Workspace) writable(rel string) (fs.FileInfo, error) {
	info, err := w.root.Lstat(rel)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err := regular(info, err); err != nil {
		return nil, err
	}
	if info.Mode().Perm()&0o222 == 0 {
		return nil, errors.New("is read-only")
	}
	f, err := w.root.OpenFile(rel, os.O_WRONLY|noBlock, 0)
	if err != nil {
		return nil, err
	}
	return info, f.Close()
}

func fill(f *os.File, content string, old fs.FileInfo) error {
	if _, err := f.WriteString(content); err != nil {
		return err
	}
	if old != nil {
		keepOwner(f, old)
		if err := f.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	return f.Sync()
}
