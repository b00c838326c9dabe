package schema

import (
	"encoding"
	"encoding/json"
	"math/big"
	"reflect"
	"slices"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/steward/steward/port/invalid"
)

// For derives the schema of T's JSON. A struct's properties are in the order of
// its fields, and are required unless tagged omitempty or omitzero. A
// `jsonschema` tag is the field's description. A T that is a pointer or a slice
// does not admit null.
func For[T any]() (json.RawMessage, error) {
	t := reflect.TypeFor[T]()
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	special := map[reflect.Type]*jsonschema.Schema{}
	findSpecial(t, special, map[reflect.Type]bool{})
	derived, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: special})
	if err != nil {
		return nil, invalid.Field("", "cannot be derived from the Go type: %v", err)
	}
	if slices.Equal(derived.Types, []string{"null", "array"}) {
		derived.Type, derived.Types = "array", nil
	}
	raw, err := json.Marshal(derived)
	if err != nil {
		return nil, invalid.Field("", "cannot be derived from the Go type: %v", err)
	}
	return raw, nil
}

// findSpecial records the types within t whose JSON does not follow from their
// Go structure, which is all that jsonschema-go looks at.
func findSpecial(t reflect.Type, special map[reflect.Type]*jsonschema.Schema, seen map[reflect.Type]bool) {
	if seen[t] {
		return
	}
	seen[t] = true
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[time.Time]():
		special[t] = &jsonschema.Schema{Type: "string", Format: "date-time"}
	case t == reflect.TypeFor[json.Number]():
		special[t] = &jsonschema.Schema{Type: "number"}
	case t == reflect.TypeFor[big.Int]():
		special[t] = &jsonschema.Schema{Type: "integer"}
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		// Spelt out, because a pointer to the type gets "null" added to the list.
		special[t] = &jsonschema.Schema{Types: []string{"null", "boolean", "number", "string", "array", "object"}}
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		special[t] = &jsonschema.Schema{Type: "string"}
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		special[t] = &jsonschema.Schema{Types: []string{"null", "string"}, Format: "byte"}
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			findSpecial(field.Type, special, seen)
		}
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Slice, t.Kind() == reflect.Array, t.Kind() == reflect.Map:
		findSpecial(t.Elem(), special, seen)
	}
}
