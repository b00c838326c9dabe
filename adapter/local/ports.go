package local

import (
	"io/fs"
	"os"

	"github.com/steward/steward/internal/gitfiles"
	"github.com/steward/steward/permission"
)

var _, _ permission.Inspector = Resolver{}, (*Workspace)(nil)

// Resolve makes a workspace its own [permission.Resolver].
func (*Workspace) Resolve(path string) (permission.Resolved, error) { return Resolver{}.Resolve(path) }

// Stat implements [permission.Inspector]. The path is absolute, and may lie anywhere.
func (*Workspace) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

// Stat implements [permission.Inspector].
func (Resolver) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

// Tracked implements [permission.Inspector]. Unlike a [Resolver], a workspace
// remembers a repository's history, and reads only the commits that are new.
func (w *Workspace) Tracked(dir string, untracked bool) (top string, files []string, err error) {
	return tracked(&w.history, dir, untracked)
}

// Tracked implements [permission.Inspector].
func (Resolver) Tracked(dir string, untracked bool) (top string, files []string, err error) {
	return tracked(&gitfiles.History{}, dir, untracked)
}

func tracked(history *gitfiles.History, dir string, untracked bool) (string, []string, error) {
	top := gitfiles.Top(dir)
	if top == "" {
		return "", nil, nil
	}
	now, err := gitfiles.Indexed(top, untracked)
	if err != nil {
		return "", nil, err
	}
	before, err := history.Files(top)
	return top, append(now, before...), err
}

// FS returns the workspace's files for reading. It follows no link out of them.
func (w *Workspace) FS() fs.FS { return w.root.FS() }
