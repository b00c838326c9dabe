package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/internal/schema"
	"github.com/steward/steward/port/invalid"
)

// Tool is a [Spec] with its implementation, ready for a [Registry].
type Tool struct {
	Spec
	Handler Handler

	err error // Why Func could not derive the schema.
}

// Func makes a tool of a typed function.
//
// If spec has no schema, it gets that of In, a struct or a map: fields are
// required unless tagged omitempty or omitzero, and a `jsonschema` tag is a
// field's description. If In has no schema, registering the tool says why.
//
// An Out of a string type is the result as it is; any other is written as JSON.
func Func[In, Out any](spec Spec, fn func(context.Context, In) (Out, error)) Tool {
	t := Tool{Spec: spec}
	if len(spec.Schema) == 0 {
		t.Schema, t.err = inputSchema[In]()
	}
	if fn == nil {
		return t
	}
	t.Handler = func(ctx context.Context, call Call) (Result, error) {
		in, err := jsontree.Unmarshal[In](jsontree.OrEmpty(call.Input))
		if err != nil {
			return Result{}, decodeError(err)
		}
		out, err := fn(context.WithValue(ctx, callKey{}, call), in)
		if err != nil {
			return Result{}, err
		}
		return encode(out)
	}
	return t
}

type callKey struct{}

// CallFrom returns the call that a function given to [Func] is serving.
func CallFrom(ctx context.Context) (Call, bool) {
	call, ok := ctx.Value(callKey{}).(Call)
	return call, ok
}

// inputSchema leaves the schema empty, which means any object, for the types
// that take any JSON: providers refuse a tool whose input is not an object.
func inputSchema[In any]() (json.RawMessage, error) {
	if t := reflect.TypeFor[In](); t == reflect.TypeFor[any]() || t == reflect.TypeFor[json.RawMessage]() {
		return nil, nil
	}
	return schema.For[In]()
}

func decodeError(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid.Field(wrong.Field, "must fit the type %s, which %s does not", wrong.Type.Kind(), wrong.Value)
	}
	return invalid.Field("", "%v", err)
}

func encode(out any) (Result, error) {
	if v := reflect.ValueOf(out); v.Kind() == reflect.String {
		return Result{Content: v.String()}, nil
	}
	content, err := jsonx.Marshal(out)
	if err != nil {
		return Result{}, fmt.Errorf("encode result: %w", err)
	}
	return Result{Content: string(content)}, nil
}
