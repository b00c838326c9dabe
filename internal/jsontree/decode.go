package jsontree

import (
	"encoding/json"
	"errors"
	"math/big"
	"strings"
)

// Unmarshal is [json.Unmarshal] for a value that a schema has admitted. JSON
// Schema counts 3.0 and 1e3 as integers, so Go's integer types take them too.
func Unmarshal[T any](data []byte) (T, error) {
	var v T
	err := json.Unmarshal(data, &v)
	if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); !mismatch {
		return v, err
	}
	root, parseErr := Parse(data)
	if parseErr != nil {
		return v, err
	}
	root.spellIntegers()
	var again T
	err = json.Unmarshal(root.JSON(), &again)
	return again, err
}

// spellIntegers writes every whole number within n as digits alone.
func (n *Node) spellIntegers() {
	if n.Kind == Number && strings.ContainsAny(n.Text, ".eE") {
		if exact, ok := new(big.Rat).SetString(n.Text); ok && exact.IsInt() {
			n.Text = exact.Num().String()
		}
	}
	for _, c := range n.Children {
		c.spellIntegers()
	}
}
