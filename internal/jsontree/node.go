// Package jsontree holds a JSON value as it was written: keys in order, numbers
// with all their digits, and the line of every part.
package jsontree

import (
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// Kind is the type of a value, by its name in JSON Schema.
type Kind string

// The kinds of value.
const (
	Null   Kind = "null"
	Bool   Kind = "boolean"
	Number Kind = "number"
	String Kind = "string"
	Array  Kind = "array"
	Object Kind = "object"
)

// Phrase names the kind within a sentence, such as "a list".
func (k Kind) Phrase() string {
	switch k {
	case Null:
		return "null"
	case Bool:
		return "true or false"
	case Array:
		return "a list"
	case Object, "integer":
		return "an " + string(k)
	default:
		return "a " + string(k)
	}
}

// Node is one value.
type Node struct {
	Kind     Kind
	Key      string  // Its name, if it is a member of an object.
	Text     string  // A string's content, or the JSON of any other scalar.
	Children []*Node // The items of an array or the members of an object.
	Line     int     // Where it starts, or its key does; counted from 1.
}

// Get returns the member with the given key. It returns nil if there is none,
// or if n is nil or no object.
func (n *Node) Get(key string) *Node {
	if n == nil || n.Kind != Object {
		return nil
	}
	for _, c := range n.Children {
		if c.Key == key {
			return c
		}
	}
	return nil
}

// Describe names the value within a sentence: a scalar by itself, cut short
// if long, and anything else by its kind.
func (n *Node) Describe() string {
	switch n.Kind {
	case Array, Object:
		return n.Kind.Phrase()
	case String:
		return strconv.Quote(shorten(n.Text))
	default:
		return shorten(n.Text)
	}
}

func shorten(s string) string {
	const most = 60
	if utf8.RuneCountInString(s) <= most {
		return s
	}
	return fmt.Sprintf("%.*s…", most, s)
}

// JSON returns the value as compact JSON.
func (n *Node) JSON() json.RawMessage { return n.appendJSON(nil) }

func (n *Node) appendJSON(b []byte) []byte {
	brackets := "[]"
	switch n.Kind {
	case String:
		return appendString(b, n.Text)
	case Null, Bool, Number:
		return append(b, n.Text...)
	case Object:
		brackets = "{}"
	}
	b = append(b, brackets[0])
	for i, c := range n.Children {
		if i > 0 {
			b = append(b, ',')
		}
		if n.Kind == Object {
			b = append(appendString(b, c.Key), ':')
		}
		b = c.appendJSON(b)
	}
	return append(b, brackets[1])
}

// appendString escapes only what JSON requires, since people and models read
// the result. Invalid UTF-8 is kept, for [Parse] to refuse.
func appendString(b []byte, s string) []byte {
	b = append(b, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c == '\n':
			b = append(b, `\n`...)
		case c == '\t':
			b = append(b, `\t`...)
		case c < ' ':
			b = fmt.Appendf(b, `\u%04x`, c)
		default:
			b = append(b, c)
		}
	}
	return append(b, '"')
}

// Member returns the field path of a key within the object at path. A key that
// would be ambiguous or unprintable is quoted, as in `env["a.b"]`.
func Member(path, key string) string {
	plain := key != ""
	for _, r := range key {
		plain = plain && strconv.IsPrint(r) && r != '.' && r != '[' && r != ' '
	}
	switch {
	case !plain:
		return path + "[" + strconv.Quote(shorten(key)) + "]"
	case path == "":
		return shorten(key)
	default:
		return path + "." + shorten(key)
	}
}

// Item returns the field path of an item within the array at path.
func Item(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }
