package git

import (
	"io/fs"
	"os"
	"path/filepath"
)

func (*worktrees) Exists(dir string) bool {
	_, err := os.Stat(dir)
	return err == nil
}

func (*worktrees) List(parent string) (dirs []string) {
	entries, _ := os.ReadDir(parent) // There may be none yet.
	for _, entry := range entries {
		dirs = append(dirs, filepath.Join(parent, entry.Name()))
	}
	return dirs
}

func (*worktrees) RemoveIfEmpty(parent string) {
	_ = os.Remove(parent) // It fails, and should, while a worktree is kept there.
}

func (*worktrees) ReadFile(dir, path string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()

	info, err := root.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := fs.ReadFile(root.FS(), path) // Lines that cannot be read count as dropped.
	return string(text)
}
