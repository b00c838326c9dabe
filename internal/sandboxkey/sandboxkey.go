// Package sandboxkey reads the "sandbox" key of task, routine and workflow files.
package sandboxkey

import (
	"slices"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/yamldoc"
	"github.com/steward/steward/permission"
)

var keys = []string{"network", "write", "read", "required"}

// Read returns nil if the key is absent or false, which asks for nothing. True asks for the defaults.
func Read(v yamldoc.Value) *permission.Sandbox {
	switch {
	case !v.Exists() || string(v.JSON()) == "false":
		return nil
	case v.Kind() == jsontree.Bool:
		return &permission.Sandbox{}
	case v.Kind() != jsontree.Object:
		v.Problem(`must be true, or settings such as {network: false}`)
		return nil
	}

	v.Only(keys...)
	s := &permission.Sandbox{Write: paths(v.Get("write")), Read: paths(v.Get("read")), Required: v.Get("required").Bool()}
	switch network := v.Get("network"); {
	case saysNone(network):
		s.Network = new(false)
	case network.Exists():
		s.Network = new(network.Bool())
	}
	v.Merge(s.Validate())
	return s
}

// Known reports whether the key has the form that [Read] takes. In formats that
// other programs share, it may instead name a sandbox of theirs.
func Known(v yamldoc.Value) bool {
	if v.Kind() != jsontree.Object {
		return !v.Exists() || v.Kind() == jsontree.Bool
	}
	for key := range v.Members() {
		if !slices.Contains(keys, key) {
			return false
		}
	}
	network := v.Get("network")
	return !network.Exists() || network.Kind() == jsontree.Bool || saysNone(network)
}

func saysNone(v yamldoc.Value) bool {
	return v.Kind() == jsontree.String && slices.Contains([]string{"none", "off", "no"}, v.Text())
}

func paths(v yamldoc.Value) []string {
	if v.Kind() == jsontree.String {
		return []string{v.Text()}
	}
	return v.Strings()
}
