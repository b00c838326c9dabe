package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/steward/steward/internal/atomicfile"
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

	w.writing.Lock()
	defer w.writing.Unlock()
	if err := w.replace(rel, in.Content); err != nil {
		return "", pathError(in.Path, err)
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(in.Content), in.Path), nil
}

// replace writes a file, whole or not at all. One that exists keeps its owner and mode.
func (w *Workspace) replace(rel, content string) error {
	old, err := w.writable(rel)
	if err != nil {
		return err
	}
	if err := w.root.MkdirAll(filepath.Dir(rel), 0o777); err != nil {
		return err
	}
	if old == nil {
		return atomicfile.Write(w.root, rel, []byte(content), 0o666, nil)
	}
	return atomicfile.Write(w.root, rel, []byte(content), 0o600, func(f *os.File) error {
		keepOwner(f, old)
		return f.Chmod(old.Mode().Perm())
	})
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
