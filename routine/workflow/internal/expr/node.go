package expr

import (
	"strconv"

	"github.com/steward/steward/internal/jsontree"
)

// String returns s as a node.
func String(s string) *jsontree.Node { return &jsontree.Node{Kind: jsontree.String, Text: s} }

// Int returns i as a node.
func Int(i int) *jsontree.Node { return &jsontree.Node{Kind: jsontree.Number, Text: strconv.Itoa(i)} }

// Bool returns b as a node.
func Bool(b bool) *jsontree.Node {
	return &jsontree.Node{Kind: jsontree.Bool, Text: strconv.FormatBool(b)}
}

// OrNull returns n, or null if it is missing.
func OrNull(n *jsontree.Node) *jsontree.Node {
	if n == nil {
		return &jsontree.Node{Kind: jsontree.Null, Text: "null"}
	}
	return n
}

// List returns a list in which missing items are null.
func List(items []*jsontree.Node) *jsontree.Node {
	list := &jsontree.Node{Kind: jsontree.Array, Children: make([]*jsontree.Node, len(items))}
	for i, item := range items {
		list.Children[i] = OrNull(item)
	}
	return list
}

// Member returns n under a key, for [Object]. Nodes are shared, so it is a copy.
func Member(key string, n *jsontree.Node) *jsontree.Node {
	if n == nil {
		return nil
	}
	member := *n
	member.Key = key
	return &member
}

// Object returns an object of those members that are not missing.
func Object(members ...*jsontree.Node) *jsontree.Node {
	object := &jsontree.Node{Kind: jsontree.Object}
	for _, m := range members {
		if m != nil {
			object.Children = append(object.Children, m)
		}
	}
	return object
}

// Text returns a string as it is, and any other value as JSON.
func Text(n *jsontree.Node) string {
	if n.Kind == jsontree.String {
		return n.Text
	}
	return string(n.JSON())
}

// Fits reports whether n takes about size bytes or fewer as JSON. Its cost is
// bounded by size, however often n holds the same node.
func Fits(n *jsontree.Node, size int) bool { return spend(n, size) >= 0 }

func spend(n *jsontree.Node, left int) int {
	left -= len(n.Key) + len(n.Text) + 2
	for _, child := range n.Children {
		if left < 0 {
			break
		}
		left = spend(child, left)
	}
	return left
}
