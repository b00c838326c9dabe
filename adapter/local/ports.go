package local

import (
	"io/fs"

	"github.com/steward/steward/permission"
)

// Resolve makes a workspace its own [permission.Resolver].
func (*Workspace) Resolve(path string) (permission.Resolved, error) { return Resolver{}.Resolve(path) }

// FS returns the workspace's files for reading. It follows no link out of them.
func (w *Workspace) FS() fs.FS { return w.root.FS() }
