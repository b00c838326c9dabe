package durable

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/steward/steward/port/store"
)

// KindIn returns a kind of work as a group of processes has it, which others then
// do not claim. Work of the empty group is anybody's. The result is stored.
func KindIn(group, kind string) string {
	if group == "" {
		return kind
	}
	return fmt.Sprintf("%s@%.8x", kind, sha256.Sum256([]byte(group)))
}

// Ungrouped returns the kind from which [KindIn] made this one.
func Ungrouped(kind string) string {
	kind, _, _ = strings.Cut(kind, "@")
	return kind
}

// Groups are those that a process is in. Either may be empty.
type Groups struct {
	Named     string // The one that its host gave.
	Workspace string // That of the processes whose tools reach the same directory.
}

// Of returns the group of work that is made here. Only work that has tools needs the workspace.
func (g Groups) Of(hasTools bool) string {
	if !hasTools {
		return g.Named
	}
	return cmp.Or(g.Named, g.Workspace)
}

// Kinds returns the forms of a kind that the process takes.
func (g Groups) Kinds(kind string) []string {
	kinds := []string{kind}
	for _, group := range []string{g.Named, g.Workspace} {
		if group != "" {
			kinds = append(kinds, KindIn(group, kind))
		}
	}
	return kinds
}

// Check returns [store.ErrConflict] unless the process may take a unit of the group.
func (g Groups) Check(unit, group string) error {
	if group == "" || group == g.Named || group == g.Workspace {
		return nil
	}
	return fmt.Errorf("%s belongs to the group %q, and this process does not: %w", unit, group, store.ErrConflict)
}
