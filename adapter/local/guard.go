package local

import "github.com/steward/steward/permission"

// Resolve makes a workspace its own [permission.Resolver].
func (*Workspace) Resolve(path string) (permission.Resolved, error) { return Resolver{}.Resolve(path) }
