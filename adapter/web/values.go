package web

import (
	"encoding/json"
	"strings"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/secret"
)

// value is one member of a JSON object, as people read it: a string is its text, with no quotes or escapes.
type value struct{ Name, Text string }

// inputsOf lists the members of an object. Any other JSON is one value with no name.
func inputsOf(raw json.RawMessage) (values []value) {
	if len(raw) == 0 {
		return nil
	}
	tree, err := jsontree.Parse(secret.Shown(raw))
	if err != nil {
		return []value{{Text: string(raw)}}
	}
	if tree.Kind != jsontree.Object {
		return []value{{Text: textOf(tree)}}
	}
	for _, member := range tree.Children {
		values = append(values, value{member.Key, textOf(member)})
	}
	return values
}

func textOf(n *jsontree.Node) string {
	if n.Kind == jsontree.String && n.Text != "" {
		return n.Text
	}
	return string(n.JSON())
}

// inputLine is [inputsOf] for a row.
func inputLine(raw json.RawMessage) string {
	var parts []string
	for _, v := range inputsOf(raw) {
		parts = append(parts, strings.TrimPrefix(v.Name+": ", ": ")+brief(v.Text))
	}
	return brief(strings.Join(parts, " · "))
}

// plain returns a JSON value as a person would type it.
func plain(raw json.RawMessage) string {
	var s string
	if json.Unmarshal(raw, &s) != nil {
		return string(raw)
	}
	return s
}
