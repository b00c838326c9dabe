package expr

import (
	"fmt"
	"strings"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/port/invalid"
)

// FunctionKey is the one key of the object that stands for an entry's function.
const FunctionKey = "$function"

// Value is JSON in which strings may be references.
type Value struct {
	key      string
	literal  *jsontree.Node
	ref      *Ref
	suffix   string
	kind     jsontree.Kind
	children []*Value
}

// ParseValue finds the references in n. With suffixes, a reference ends at the
// first "/" and the rest is text to add to it. The error is an [*invalid.Error].
func ParseValue(n *jsontree.Node, suffixes bool) (*Value, error) {
	var bad invalid.Error
	return parseValue(n, "", suffixes, &bad), bad.Err()
}

func parseValue(n *jsontree.Node, field string, suffixes bool, bad *invalid.Error) *Value {
	v := &Value{key: n.Key, kind: n.Kind}
	switch kind := n.Get("kind"); {
	case n.Kind == jsontree.String && strings.HasPrefix(n.Text, "$$"):
		v.literal = String(n.Text[1:])
	case n.Kind == jsontree.String && strings.HasPrefix(n.Text, "$"):
		text := n.Text
		if i := strings.IndexByte(text, '/'); suffixes && i >= 0 {
			text, v.suffix = text[:i], text[i:]
		}
		ref, err := ParseRef(text)
		if err != nil {
			bad.Add(field, "%v", err)
			return v
		}
		v.ref = &ref
	case n.Get(FunctionKey) != nil:
		bad.Add(field, "is a function: only a transform's compute may be one")
	case kind != nil && kind.Text == "literal" && len(n.Children) == 2 && n.Get("value") != nil:
		v.literal = n.Get("value")
	case n.Kind == jsontree.Array:
		for i, child := range n.Children {
			v.children = append(v.children, parseValue(child, jsontree.Item(field, i), suffixes, bad))
		}
	case n.Kind == jsontree.Object:
		for _, child := range n.Children {
			v.children = append(v.children, parseValue(child, jsontree.Member(field, child.Key), suffixes, bad))
		}
	default:
		v.literal = n
	}
	return v
}

// Refs lists the references in v, which may be nil.
func (v *Value) Refs() (refs []Ref) {
	if v == nil {
		return nil
	} else if v.ref != nil {
		return []Ref{*v.ref}
	}
	for _, child := range v.children {
		refs = append(refs, child.Refs()...)
	}
	return refs
}

// Missing returns an error that names the first reference without a value.
func (v *Value) Missing(env Env) error {
	for _, ref := range v.Refs() {
		if ref.Get(env) == nil {
			return fmt.Errorf("%s has no value", ref)
		}
	}
	return nil
}

// MissingKeys returns the keys of an object under which a reference has no
// value. If v is one such reference, the key is "*".
func (v *Value) MissingKeys(env Env) (keys []string) {
	if v.Missing(env) == nil {
		return nil
	} else if v.ref != nil {
		return []string{"*"}
	}
	for _, child := range v.children {
		if child.Missing(env) != nil {
			keys = append(keys, child.key)
		}
	}
	return keys
}

// Eval fills the references in. One without a value is left out of an object,
// and is null in a list. A nil Value is missing.
func (v *Value) Eval(env Env) *jsontree.Node {
	switch {
	case v == nil:
		return nil
	case v.literal != nil:
		return v.literal
	case v.ref != nil:
		n := v.ref.Get(env)
		if n != nil && v.suffix != "" {
			return String(Text(n) + v.suffix)
		}
		return n
	}
	nodes := make([]*jsontree.Node, len(v.children))
	for i, child := range v.children {
		nodes[i] = Member(child.key, child.Eval(env))
	}
	if v.kind == jsontree.Array {
		return List(nodes)
	}
	return Object(nodes...)
}
