// Package schema checks JSON against JSON Schemas that users and models wrote.
//
// gojsonschema does the checking, but never sees a user's schema. [Compile]
// rewrites that into the part of draft 7 which gojsonschema gets right, and
// refuses by name whatever cannot be rewritten, so no constraint is dropped.
// Nothing is ever read from the network or the disk.
//
// Every error is an [*invalid.Error], with fields relative to the schema or
// document given.
package schema

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/xeipuuv/gojsonschema"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/port/invalid"
)

const (
	maxSchemaBytes = 1 << 20
	maxRules       = 10_000 // Subschemas in one schema.
)

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	root     *rule
	checker  *gojsonschema.Schema
	messages map[string]string // By marker; see [compiler.assert].
}

// Compile checks and compiles a schema of draft 4, 6, 7, 2019-09 or 2020-12.
func Compile(raw []byte) (*Schema, error) {
	if len(raw) > maxSchemaBytes {
		return nil, invalid.Field("", "is larger than the limit of %d MiB for a schema", maxSchemaBytes>>20)
	}
	tree, err := parse(raw)
	if err != nil {
		return nil, err
	}
	c := newCompiler(tree)
	root, lowered := c.compile()
	if found := c.problems.Problems; len(found) > 0 {
		return nil, &invalid.Error{Problems: slices.Clone(found[:min(len(found), maxProblems)])}
	}
	loader := gojsonschema.NewSchemaLoader()
	loader.AutoDetect, loader.Draft = false, gojsonschema.Draft7
	checker, err := loader.Compile(sealed{gojsonschema.NewRawLoader(lowered)})
	if err != nil {
		return nil, invalid.Field("", "is not a usable schema: %v", err)
	}
	return &Schema{root: root, checker: checker, messages: c.messages}, nil
}

// Validate reports every way in which doc breaks the schema, sorted by field.
func (s *Schema) Validate(doc []byte) error {
	tree, err := parse(doc)
	if err != nil {
		return err
	}
	return s.ValidateTree(tree)
}

// ValidateTree is [Schema.Validate] for a document that is parsed already.
func (s *Schema) ValidateTree(tree *jsontree.Node) error {
	if err := checkCost(s.root, tree); err != nil {
		return err
	}
	value := plain(tree)
	result, err := s.checker.Validate(gojsonschema.NewRawLoader(value))
	if err != nil {
		return invalid.Field("", "cannot be checked: %v", err)
	}
	return s.report(value, result.Errors())
}

// parse drops the line from a problem that has a field: the JSON is rarely a
// file, and a caller who made it from one finds the true line by the field.
func parse(data []byte) (*jsontree.Node, error) {
	tree, err := jsontree.Parse(data)
	if bad, ok := errors.AsType[*invalid.Error](err); ok && (bad.Problems[0].Field != "" || bad.Problems[0].Line == 1) {
		bad.Problems[0].Line = 0
	}
	return tree, err
}

// plain returns n in the form that gojsonschema reads.
func plain(n *jsontree.Node) any {
	switch n.Kind {
	case jsontree.Object:
		members := make(map[string]any, len(n.Children))
		for _, c := range n.Children {
			members[c.Key] = plain(c)
		}
		return members
	case jsontree.Array:
		items := make([]any, len(n.Children))
		for i, c := range n.Children {
			items[i] = plain(c)
		}
		return items
	case jsontree.Number:
		if strings.Trim(n.Text, "-0.") == "" {
			return json.Number("0") // Or -0 would differ from 0.
		}
		return json.Number(n.Text)
	case jsontree.String:
		return n.Text
	case jsontree.Bool:
		return n.Text == "true"
	default:
		return nil
	}
}

// sealed is a loader that follows no reference out of its document. The
// compiler emits none; this is the second lock on the same door.
type sealed struct{ gojsonschema.JSONLoader }

func (s sealed) LoaderFactory() gojsonschema.JSONLoaderFactory { return s }

func (s sealed) New(string) gojsonschema.JSONLoader { return refusal{s} }

type refusal struct{ gojsonschema.JSONLoader }

func (refusal) LoadJSON() (any, error) { return nil, errors.New("outside references are not followed") }
