package durable

import (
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

// KindsFor returns the forms of a kind that a member of the group takes.
func KindsFor(group, kind string) []string {
	if group == "" {
		return []string{kind}
	}
	return []string{kind, KindIn(group, kind)}
}

// CheckGroup returns [store.ErrConflict] unless a member of own may take a unit of the group.
func CheckGroup(own, unit, group string) error {
	if group == "" || group == own {
		return nil
	}
	return fmt.Errorf("%s belongs to the group %q, and this process does not: %w", unit, group, store.ErrConflict)
}
